#include "cudapack/driver/stages.hpp"

#include <fmt/core.h>

#include <map>
#include <set>

#include "cudapack/base/path.hpp"
#include "cudapack/base/quote.hpp"
#include "cudapack/driver/neutral_run.hpp"

namespace cudapack {
namespace {

class Lowering {
  public:
    Lowering(const Action& call, const FindProgram& find_program)
        : call_(call), find_program_(find_program), produced_(call.inputs.begin(), call.inputs.end()) {
        stages_.ignores_lines = call.sharing == Sharing::everybody;
        for (const auto& entry : call.environment) add_line("#$ " + entry);
    }

    /// False if the line is not understood.
    bool add_line(const std::string& line) {
        if (!line.starts_with("#$ ")) {
            if (contains(line, "nvcc warning")) stages_.warnings += line + "\n";
            return !contains(line, "nvcc fatal");  // so that the user sees it
        }
        std::string text = line.substr(3);
        if (const size_t equals = text.find('=');
            equals != std::string::npos && is_identifier(text.substr(0, equals))) {
            variables_[text.substr(0, equals)] = text.substr(equals + 1);
            return true;
        }
        if (text.starts_with("-- Filter Dependencies") || text.starts_with("rm ")) return true;
        if (text.starts_with("\"$CICC_PATH/")) text = "\"" + variables_["CICC_PATH"] + text.substr(11);
        auto argv = shell_split(text);
        if (!argv || argv->empty()) return false;
        const std::string tool = file_name(argv->front());
        argv->front() = find_program_(argv->front(), variables_["PATH"]);
        if (argv->front().empty()) return false;

        Action stage = blank_stage(tool, std::move(*argv));
        // Clang also names a lambda by its line.
        if (std::ranges::any_of(stage.argv, [&](const std::string& word) {
                return word.starts_with("-fsanitize") || word.starts_with("--clang") ||
                       (tool == "cicc" && (word == "-g" || word == "-generate-line-info"));
            }))
            stages_.ignores_lines = false;
        if (tool == file_name(option_value(call_.argv, "-ccbin")))
            return has(stage.argv, "-E") ? add_preprocess(stage) : add_host_compile(stage);
        if (tool == "cudafe++") return add_front_end(stage, StageTool::cudafe);
        if (tool == "cicc") return add_front_end(stage, StageTool::cicc);
        if (tool == "ptxas") return add_assembler(stage);
        if (tool == "fatbinary") return add_bundle(stage);
        return tool == "nvlink" && add_link(stage);
    }

    std::optional<Stages> finish() {
        const bool complete = std::all_of(call_.outputs.begin(), call_.outputs.end(),
                                          [&](const auto& output) { return produced_.contains(output); });
        // Asked for a depfile, nvcc preprocesses for the host even where no host code is made, and that may fail.
        std::erase_if(stages_.preprocess, [&](const Stage& one) {
            const Action& stage = one.action;
            return !stage.writes_file() && !stage.outputs.empty() && !has(call_.outputs, stage.outputs[0]) &&
                   std::ranges::none_of(stages_.rest,
                                        [&](const Stage& later) { return has(later.action.inputs, stage.outputs[0]); });
        });
        if (!complete || (!call_.discovery.depfile.empty() && stages_.preprocess.empty())) return std::nullopt;
        return std::move(stages_);
    }

  private:
    Action blank_stage(const std::string& tool, Strings argv) {
        Action stage{.verb = tool,
                     .subject = call_.subject,
                     .argv = std::move(argv),
                     .tools = call_.tools,
                     .sharing = call_.sharing};
        for (const char* name : {"PATH", "LD_LIBRARY_PATH", "NVVMIR_LIBRARY_DIR"}) {
            if (variables_.contains(name)) stage.environment.push_back(fmt::format("{}={}", name, variables_[name]));
        }
        return stage;
    }

    /// The part of an argument that names a file in the scratch folder, or an input of the whole call.
    [[nodiscard]] std::string file_in(const std::string& argument) const {
        const size_t at = argument.find(call_.split.scratch + "/");
        if (at != std::string::npos) return argument.substr(at, argument.find('"', at) - at);
        const std::string tail = argument.substr(argument.find_last_of("=@") + 1);
        return has(call_.inputs, argument) ? argument : has(call_.inputs, tail) ? tail : "";
    }

    /// Finds its files, and gives it an id. False if it reads one that nothing makes, or writes one twice.
    bool connect(Action& stage, const Strings& output_options, const Strings& ignored_options) {
        for (const auto& option : output_options) {
            if (const std::string path = option_value(stage.argv, option); !path.empty()) stage.outputs.push_back(path);
        }
        Strings not_inputs = stage.outputs;
        not_inputs.push_back(stage.discovery.depfile);
        for (const auto& option : ignored_options) not_inputs.push_back(option_value(stage.argv, option));
        for (const auto& argument : stage.argv) {
            if (const std::string path = file_in(argument); !path.empty() && !has(not_inputs, path))
                append_new(stage.inputs, {path});
        }
        if (!std::all_of(stage.inputs.begin(), stage.inputs.end(),
                         [&](const auto& input) { return produced_.contains(input); }))
            return false;
        for (const auto& output : stage.outputs) {
            if (!produced_.insert(output).second) return false;
        }
        stage.id = fmt::format("{} stage {}", call_.id, stages_.preprocess.size() + stages_.rest.size());
        return true;
    }

    bool add(StageTool tool, Action& stage, const Strings& output_options, const Strings& ignored_options = {}) {
        if (!connect(stage, output_options, ignored_options)) return false;
        stages_.rest.push_back({tool, std::move(stage)});
        return true;
    }

    /// Takes it from the option by which the tool is told.
    static void set_architecture(Action& stage, const std::string& option) {
        const std::string name = option_value(stage.argv, option);
        stage.subject += " " + name;
        if (const auto arch = parse_arch(name)) stage.origin.arch = Arch{arch->number, arch->suffix};
    }

    /// The preprocessed file among a front end's inputs. That pass of the preprocessor is then known to be the same's.
    void note_text_of(Stage& front_end) {
        for (Stage& pass : stages_.preprocess) {
            if (pass.tool != StageTool::preprocessor || pass.action.outputs.empty()) continue;
            if (!has(front_end.action.inputs, pass.action.outputs[0])) continue;
            front_end.preprocessed = pass.action.outputs[0];
            const bool is_cicc = front_end.tool == StageTool::cicc;
            front_end.action.parsing = {is_cicc ? Parsing::By::cicc : Parsing::By::cudafe, front_end.preprocessed};
            pass.action.origin = front_end.action.origin;
        }
    }

    void track_headers(Action& stage) const {
        stage.discovery.depfile =
            fmt::format("{}/{}.d", call_.split.scratch, stages_.preprocess.size() + stages_.rest.size());
        append(stage.argv, {"-MD", "-MF", stage.discovery.depfile});
        stage.discovery.search_dirs = call_.discovery.search_dirs;
        stage.discovery.system_dirs = call_.discovery.system_dirs;
    }

    bool add_preprocess(Action& stage) {
        stage.verb = "preprocess";
        stage.sharing = Sharing::nobody;
        stage.cost = before_all_else;
        if (!call_.discovery.depfile.empty()) track_headers(stage);
        if (!connect(stage, {"-o"}, {})) return false;
        stages_.preprocess.push_back({StageTool::preprocessor, std::move(stage)});
        return true;
    }

    /// nvcc's own id comes from the source's absolute path, may be random, and makes cicc wait for cudafe++.
    [[nodiscard]] std::string module_id() const { return module_id_of(call_.split.unit_name); }

    bool add_front_end(Action& stage, StageTool tool) {
        const std::string id_file = option_value(stage.argv, "--module_id_file_name");
        if (id_file.empty() || call_.split.unit_name.empty()) return false;
        std::erase(stage.argv, "--gen_module_id_file");
        if (produced_.insert(id_file).second)
            stages_.preprocess.push_back({StageTool::write, write_action(id_file, module_id())});
        if (call_.sharing != Sharing::this_folder)
            set_option(stage.argv, "--orig_src_path_name", "/" + call_.split.unit_name);
        if (tool == StageTool::cudafe) {
            included_by_host_.push_back(path_join(call_.split.scratch, option_value(stage.argv, "--stub_file_name")));
            stages_.stub = included_by_host_.back();
            stages_.host_text = option_value(stage.argv, "--gen_c_file_name");
            stages_.is_separate = has(stage.argv, "--device-c");
            stage.origin.is_host_pass = true;
        }
        const bool is_added = tool == StageTool::cudafe
                                  ? add(tool, stage, {"--gen_c_file_name"}, {"--orig_src_file_name"})
                                  : add_cicc(stage);
        if (is_added) note_text_of(stages_.rest.back());
        return is_added;
    }

    bool add_cicc(Action& stage) {
        stage.may_launch_remotely = true;
        set_architecture(stage, "-arch");
        // The code for link-time optimisation names the current folder, and cicc takes any name that leads there.
        if (call_.sharing == Sharing::everybody) stage.environment.emplace_back("PWD=/proc/self/cwd");
        // When it fails, cicc leaves a temporary file behind.
        stage.environment.push_back("TMPDIR=" + call_.split.scratch);
        const std::string embedded = option_value(stage.argv, "--include_file_name");
        if (!embedded.empty()) append_new(included_by_host_, {path_join(call_.split.scratch, embedded)});
        if (has(stage.argv, "--show-src")) stage.sharing = Sharing::nobody;  // it copies from the original files
        const std::string device_program = option_value(stage.argv, "--gen_device_file_name");
        if (!add(StageTool::cicc, stage, {"-o", "-olto", "--stub_file_name", "--gen_device_file_name"},
                 {"--gen_c_file_name", "--orig_src_file_name"}))
            return false;
        stages_.rest.back().device_program = device_program;
        return true;
    }

    bool add_assembler(Action& stage) {
        stage.may_launch_remotely = true;
        set_architecture(stage, "-arch");
        const bool is_chosen =
            std::ranges::any_of(stage.argv, [](const auto& word) { return contains(word, "split-compile"); });
        if (call_.split.ptxas_has_threads && stages_.ignores_lines && !is_chosen && has(stage.argv, "-o"))
            stage.argv.emplace_back(one_thread);
        return add(StageTool::ptxas, stage, {"-o"});  // with no -o it only checks the PTX
    }

    /// The host compiler embeds the fatbin as data. Given an empty one, it need not wait for the device code, or run
    /// again when only that changes; objcopy puts the real one in afterwards.
    bool add_bundle(Action& stage) {
        const std::string as_source = "--embedded-fatbin=" + option_value(stage.argv, "--embedded-fatbin");
        if (!has(stage.argv, as_source) || option_value(stage.argv, "--create").empty() || call_.split.objcopy.empty())
            return add(StageTool::fatbinary, stage, {"--create", "--embedded-fatbin"});
        Action placeholder = stage;
        placeholder.verb = "placeholder";
        std::erase_if(placeholder.argv, [](const std::string& word) {
            return word.starts_with("--image") || word.starts_with("--create");
        });
        std::erase(stage.argv, as_source);
        fatbin_ = option_value(stage.argv, "--create");
        fatbin_section_ = has(stage.argv, "--device-c") ? "__nv_relfatbin" : ".nv_fatbin";
        return add(StageTool::fatbinary, placeholder, {"--embedded-fatbin"}) &&
               add(StageTool::fatbinary, stage, {"--create"});
    }

    bool add_link(Action& stage) {
        // Every architecture's run would write the one list; each gets its own, so that they can run together.
        const std::string option = "--register-link-binaries";
        std::string list = option_value(stage.argv, option);
        if (!list.empty() && !stages_.must_agree.empty())
            set_option(stage.argv, option, list += std::to_string(stages_.must_agree.size()));
        if (!list.empty()) stages_.must_agree.push_back(list);
        set_architecture(stage, "--arch");
        stage.inputs = call_.inputs;
        stage.fatal_warnings = call_.fatal_warnings;
        stage.cost = call_.cost;
        stage.memory = call_.memory;
        return add(StageTool::nvlink, stage, {"-o", option});
    }

    bool add_host_compile(Action& stage) {
        if (!has(stage.argv, "-c")) return false;
        stage.verb = "host-compile";
        stage.origin.is_host_pass = true;
        stage.inputs = included_by_host_;
        for (const auto& word : stage.argv) {
            if (word.starts_with("-fmacro-prefix-map=") || word.starts_with("-ffile-prefix-map="))
                stages_.mapped_paths.emplace_back(between(word, "=", "="));
        }
        if (call_.split.may_precompile && !stages_.host_text.empty())
            stage.parsing = {Parsing::By::gcc_after_cudafe, stages_.host_text, call_.origin.source};
        set_option(stage.argv, "-D__NV_MODULE_ID", module_id());  // of a PTX source
        if (!call_.discovery.depfile.empty()) track_headers(stage);
        if (fatbin_.empty()) stages_.ignores_lines = false;  // nothing could add the true lines
        if (fatbin_.empty()) return add(StageTool::host_compiler, stage, {"-o"});
        const std::string object = option_value(stage.argv, "-o");
        const std::string without_code = call_.split.scratch + "/host.o";
        set_option(stage.argv, "-o", without_code);
        Action embed = blank_stage(
            "embed", {call_.split.objcopy, "--update-section", fatbin_section_ + "=" + fatbin_, without_code, object});
        embed.outputs = {object};
        embed.sharing = Sharing::nobody;
        return add(StageTool::host_compiler, stage, {"-o"}) && add(StageTool::embed, embed, {});
    }

    const Action& call_;
    const FindProgram& find_program_;
    std::map<std::string, std::string> variables_;
    std::set<std::string> produced_;
    Strings included_by_host_;
    std::string fatbin_;  // that is still to be embedded
    std::string fatbin_section_;
    Stages stages_;
};

}  // namespace

std::string option_value(const Strings& argv, const std::string& name) {
    for (size_t i = 1; i < argv.size(); ++i) {
        if (argv[i] == name && i + 1 < argv.size()) return argv[i + 1];
        if (argv[i].starts_with(name + "=")) return argv[i].substr(name.size() + 1);
    }
    return {};
}

void set_option(Strings& argv, const std::string& name, const std::string& value) {
    for (size_t i = 1; i < argv.size(); ++i) {
        if (argv[i] == name && i + 1 < argv.size()) argv[i + 1] = value;
        if (argv[i].starts_with(name + "=")) argv[i] = fmt::format("{}={}", name, value);
    }
}

Actions actions_of(const std::vector<Stage>& stages) {
    Actions actions;
    for (const Stage& stage : stages) actions.push_back(stage.action);
    return actions;
}

const Stage& Stages::stage_of(const Action& action) const {
    return *std::ranges::find_if(rest, [&](const Stage& stage) { return stage.action.id == action.id; });
}

Action whole_call(const Action& call) {
    Action whole = call;
    whole.verb = "nvcc";
    append(whole.argv, {"--keep", "--keep-dir", call.split.scratch});
    // The call's result is cached, and its verdict taken, once the checks have passed.
    whole.sharing = Sharing::nobody;
    whole.verdicts.clear();
    whole.split = {};
    return whole;
}

Action dryrun_action(const Action& call) {
    Strings argv = call.argv;
    append(argv, {"--dryrun", "--keep", "--keep-dir", call.split.scratch});
    return {.verb = "list-stages",
            .subject = call.subject,
            .argv = std::move(argv),
            .environment = call.environment,
            .cost = before_all_else};
}

std::optional<Stages> lower_to_stages(const Action& call, std::string_view dryrun, const FindProgram& find_program,
                                      std::string& unknown) {
    Lowering lowering(call, find_program);
    for (const auto& line : split(dryrun, "\n")) {
        if (lowering.add_line(line)) continue;
        unknown = line;
        return std::nullopt;
    }
    unknown = "its stages do not make its output";
    return lowering.finish();
}

}  // namespace cudapack
