#include "cudapack/explain/trials.hpp"

#include "cudapack/base/path.hpp"
#include "cudapack/base/quote.hpp"
#include "cudapack/driver/options.hpp"
#include "cudapack/driver/user_flags.hpp"
#include "cudapack/os/environment.hpp"
#include "cudapack/os/files.hpp"
#include "cudapack/tools/gnu.hpp"
#include "cudapack/tools/nvcc.hpp"

namespace cudapack {
namespace {

/// All that decides a compile's command.
struct TrialSettings {
    Target target;
    Toolchain chain;
    Archs archs;
    Language language;

    Strings* list_for(Key key) {
        if (key == Key::include_dirs) return &target.compile.include_dirs;
        if (key == Key::defines) return &target.compile.defines;
        if (key == Key::nvcc_flags) return &target.compile.nvcc_flags;
        return key == Key::host_flags ? &target.compile.host_flags : nullptr;
    }

    void operator()(const AddToKey& step) {
        if (Strings* list = list_for(step.key)) append(*list, step.values);
    }
    void operator()(const RemoveFromKey& step) {
        if (Strings* list = list_for(step.key))
            std::erase_if(*list, [&](const auto& entry) { return has(step.values, entry); });
    }
    void operator()(const AddInclude& step) {
        append(language == Language::cuda ? target.compile.nvcc_flags : target.compile.host_flags,
               {"-include", step.header});
    }
    void operator()(const RunCommand& /*step*/) {}
    void operator()(const SetKey& step) {
        const std::string& value = step.values.at(0);
        if (step.key == Key::standard) target.compile.standard = value;
        if (step.key == Key::language) language = value == "cuda" ? Language::cuda : Language::cxx;
        if (step.key == Key::host_compiler) {
            chain.host.cxx = find_program(value, env("PATH"));
            chain.host.is_clang = contains(value, "clang");
        }
        if (step.key == Key::archs) {
            archs.clear();
            for (const auto& name : step.values) archs.push_back(parse_arch(name).value_or(Arch()));
        }
        if (step.key == Key::cuda) choose_toolkit(value);
    }

    void choose_toolkit(const std::string& requirement) {
        for (const OtherToolkit& other : other_toolkits(chain.toolkit)) {
            if (!meets_requirement(other.version, requirement).value_or(false)) continue;
            chain.toolkit = {.nvcc = other.nvcc, .version = other.version, .include_dirs = other.include_dirs};
            return;
        }
    }
};

TrialSettings settings_for(const Failure& failure, const std::string& source) {
    const Target& target = failure.owner.target;
    TrialSettings settings{target.as_seen_by(source), failure.owner.chain, failure.owner.archs,
                           target.language_of(source)};
    if (failure.unit != nullptr) settings.archs = failure.unit->archs;
    // One architecture that meets the failure is enough, and much quicker than all.
    Arch arch = failure.failed_archs.empty() ? settings.archs.at(0) : failure.failed_archs[0];
    arch.ptx = false;
    settings.archs = {arch};
    if (failure.unit == nullptr) return settings;
    // The plan has added the folders of the libraries below the target, and of generated files.
    Strings of_flags = include_folders_in(parse_flags(Tool::nvcc, failure.unit->flags->nvcc));
    append(of_flags, include_folders_in(parse_flags(Tool::compiler, failure.unit->flags->host)));
    for (const auto& folder : failure.action.discovery.search_dirs) {
        if (!has(of_flags, folder)) append_new(settings.target.compile.include_dirs, {folder});
    }
    return settings;
}

bool uses_separate_compilation(const Failure& failure) {
    return failure.unit == nullptr ||
           std::ranges::any_of(parse_flags(Tool::nvcc, failure.action.argv),
                               [](const Flag& flag) { return flag.role == Role::rdc && flag.value != "false"; });
}

Strings command_for(const TrialSettings& settings, bool rdc, const std::string& folder) {
    const UserFlags flags = read_user_flags(settings.target, {[](const auto& /*path*/) { return false; }, {}});
    CompileJob job{settings.chain, flags, settings.archs, flags.include_dirs, settings.target.offload};
    job.rdc = rdc;
    job.folder = folder;
    job.needs_types = false;
    if (settings.language != Language::cuda) return host_compile(job, settings.language);
    const NvccCall call = settings.target.kind == TargetKind::module ? nvcc_ptx_bundle(job) : nvcc_object(job);
    if (!call.indirect.empty()) write_file(call.response_path, response_file(call.indirect));
    return call.argv;
}

bool is_among(const Message& error, const std::vector<Message>& errors) {
    return std::ranges::any_of(errors, [&](const Message& other) { return other.identity() == error.identity(); });
}

}  // namespace

std::optional<ProcessResult> Trials::compile(const std::string& source, const Remedy& remedy,
                                             const std::string& output) {
    const double seconds = std::chrono::duration<double>(deadline_ - std::chrono::steady_clock::now()).count();
    TrialSettings settings = settings_for(failure_, source);
    if (seconds <= 0 || settings.language == Language::ptx) return std::nullopt;
    for (const RemedyStep& step : remedy) std::visit(settings, step);
    const TemporaryFolder folder;
    Command command{command_for(settings, uses_separate_compilation(failure_), folder.path()), tool_environment()};
    append(command.argv, language_arguments(settings.language, source));
    append(command.argv, output_arguments(output.empty() ? folder.path() + "/trial" : output));
    command.argv.push_back(source);
    append(command.environment, failure_.action.environment);
    command.environment.push_back("TMPDIR=" + folder.path());
    command.most_seconds = seconds;
    log_("trying " + shell_join(command.argv));
    ProcessResult result = run_process(command);
    constexpr int was_killed = 128 + 9;
    if (result.status == was_killed) return std::nullopt;
    return result;
}

std::optional<Tried> Trials::judge(const Remedy& remedy) {
    const auto result = compile(failure_.unit->source, remedy, {});
    if (!result) return std::nullopt;
    if (result->ok()) return Tried{.compiles = true};
    const Message& first = failure_.errors[0];
    const std::vector<Message> now = errors_in(readable(result->output, {}));
    if (now.empty() || is_among(first, now) || (!first.file.empty() && now[0].place() == first.place()))
        return std::nullopt;
    // A missing header hid all that follows it, and the build would answer a verdict itself.
    const bool was_hidden = contains(first.lines[0], "fatal error");
    const bool is_verdict =
        std::ranges::any_of(failure_.action.verdicts, [&](const auto& sign) { return contains(now[0].text, sign); });
    if (was_hidden || is_verdict || is_among(now[0], failure_.errors)) return Tried{.compiles = false};
    return std::nullopt;
}

std::optional<Tried> Trials::helps(const Remedy& remedy) {
    if (failure_.unit == nullptr) return std::nullopt;
    const auto tried = judge(remedy);
    // A trial leaves out cudapack's checks and the code that it adds. If the fault is there, anything would seem to
    // help.
    if (tried && !fails_unchanged_) {
        const auto unchanged = compile(failure_.unit->source, {}, {});
        fails_unchanged_ = unchanged && !unchanged->ok();
    }
    return fails_unchanged_.value_or(false) ? tried : std::nullopt;
}

bool Trials::compiles(const Remedy& remedy) { return helps(remedy).value_or(Tried{false}).compiles; }

std::pair<std::string, std::string> Trials::assemble_with_lines() {
    const TemporaryFolder kept;
    const AddToKey keeping{Key::nvcc_flags, {"-lineinfo", "--keep", "--keep-dir=" + kept.path()}};
    const auto result = compile(failure_.unit->source, {keeping}, {});
    for (const auto& file : files_below(kept.path())) {
        if (result && file.ends_with(".ptx") && contains(result->output, file))
            return {result->output, read_file(file)};
    }
    return {};
}

bool Trials::compile_other(const std::string& source, const std::string& object) {
    const auto result = compile(source, {}, object);
    return result && result->ok();
}

}  // namespace cudapack
