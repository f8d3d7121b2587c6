#include "cudapack/import/command.hpp"

#include "cudapack/base/path.hpp"
#include "cudapack/base/quote.hpp"
#include "cudapack/driver/link_flags.hpp"
#include "cudapack/driver/options.hpp"
#include "cudapack/os/files.hpp"

namespace cudapack {
namespace {

/// nvcc does not keep the order of its flags. This is the order in which the host compiler gets them.
int place_in_nvccs_order(const Flag& flag) {
    if (flag.role == Role::language) return 0;
    if (flag.tool == Tool::nvcc && flag.role == Role::standard) return 1;
    return flag.tool == Tool::compiler ? 2 : 3;
}

bool is_toolkits_folder(const std::string& folder) {
    return folder.starts_with('/') &&
           (stamp_of(folder + "/cuda_runtime.h").exists() || folder.ends_with("/include/cccl"));
}

class CommandReader {
  public:
    CommandReader(const std::string& folder, ImportedFile& file, Dropped& dropped)
        : folder_(folder), file_(file), dropped_(dropped) {}

    void read(Tool tool, const Strings& words) {
        Invocation flags = unwrapped(with_files_of_options(parse_flags(tool, words)));
        // Only now do the files show that -Xcompiler names.
        flags = with_files_of_options(flags);
        if (tool == Tool::nvcc) std::ranges::stable_sort(flags, {}, place_in_nvccs_order);
        for (const Flag& flag : flags) read_flag(flag);
    }

  private:
    void drop(const std::string& why, const std::string& what) { append_new(dropped_[why], {what}); }
    Strings& host_flags() { return file_.settings["host-flags"]; }

    Invocation with_files_of_options(const Invocation& flags) {
        constexpr int most_files = 20;
        Invocation all;
        for (const Flag& flag : flags) {
            if (flag.role != Role::options_file) {
                all.push_back(flag);
                continue;
            }
            for (const auto& path : flag.values()) {
                const auto text = ++files_read_ < most_files ? try_read_file(path_join(folder_, path)) : std::nullopt;
                const auto words = text ? shell_split(join(split(*text, "\r\n"), " ")) : std::nullopt;
                if (words) {
                    append(all, with_files_of_options(parse_flags(flag.tool, *words)));
                } else {
                    drop("these files of flags could not be read", place_in_project(folder_, path));
                }
            }
        }
        return all;
    }

    void read_flag(const Flag& flag) {
        switch (flag.role) {
            case Role::input:
            case Role::compile_only:
            case Role::output:
            case Role::depfile:
            case Role::housekeeping: break;
            case Role::define:
            case Role::undefine:
                for (const auto& value : flag.values()) read_macro(flag.role, value);
                break;
            case Role::include_dir:
            case Role::other_include_dir:
                for (const auto& value : flag.values()) read_folder(flag, place_in_project(folder_, value));
                break;
            case Role::first_header:
                for (const auto& value : flag.values()) read_first_header(flag, value);
                break;
            case Role::standard: read_standard(flag); break;
            case Role::language: read_language(flag); break;
            case Role::archs: read_archs(flag); break;
            case Role::optimization: read_optimization(flag); break;
            case Role::rdc:
                if (flag.value != "false") file_.settings["rdc"] = {"true"};
                break;
            case Role::lto: file_.settings["lto"] = {"true"}; break;
            case Role::cudart:
                if (flag.value == "shared") file_.settings["cudart"] = {"\"shared\""};
                break;
            case Role::host_compiler:
                if (!has(Strings{"g++", "gcc", "c++", "cc"}, file_name(flag.value)))
                    drop("cudapack chooses the host compiler, unless `host-compiler` names one", flag.value);
                break;
            case Role::warning:
            case Role::no_warnings: drop("warnings are left at the compiler's defaults", flag.text()); break;
            case Role::linked_product:
            case Role::module_format:
                drop("cudapack links by itself, and a [module] makes PTX, cubins and fatbins", flag.text());
                break;
            default: read_other(flag);
        }
    }

    /// The last word on a macro counts, so each erases what came before it.
    void read_macro(Role role, const std::string& value) {
        const std::string macro = macro_named_by(value);
        std::erase_if(file_.settings["defines"], [&](const auto& define) { return define.starts_with(macro + "="); });
        std::erase_if(host_flags(),
                      [&](const auto& flag) { return flag == "-U" + macro || flag.starts_with("-D" + macro + "("); });
        if (role == Role::undefine) {
            if (may_be_predefined(macro)) host_flags().push_back("-U" + macro);
        } else if (macro == "CUDA_API_PER_THREAD_DEFAULT_STREAM") {
            append_new(file_.for_all_files["host-flags"], {"-D" + value});
        } else if (!is_identifier(value.substr(0, value.find('=')))) {
            host_flags().push_back("-D" + value);
        } else if (macro == replace_all(file_.owner, "-", "_") + "_EXPORTS") {
            drop("CMake defines these for the exports of Windows", macro);
        } else {
            file_.settings["defines"].push_back(macro == value ? macro + "=1" : value);
        }
    }

    void read_folder(const Flag& flag, const std::string& folder) {
        if (!stamp_of(folder).is_folder() || is_toolkits_folder(folder)) return;
        if (flag.role == Role::include_dir) {
            append_new(file_.settings["include-dirs"], {folder});
        } else {
            append_new(host_flags(), {flag.name + "\n" + folder});
        }
    }

    void read_first_header(const Flag& flag, const std::string& header) {
        const std::string path =
            stamp_of(path_join(folder_, header)).exists() ? place_in_project(folder_, header) : header;
        // nvcc's own comes after CUDA's headers, and the host compiler's before them.
        if (flag.tool == Tool::nvcc && file_.language == Language::cuda) return add_nvcc_flag(flag.name + "=" + path);
        host_flags().push_back(flag.name + "\n" + path);
    }

    void read_standard(const Flag& flag) {
        if (!contains(flag.value, "++")) {
            if (file_.language == Language::c) host_flags().push_back(flag.text());
            return;
        }
        const std::map<std::string, std::string> years = {
            {"0x", "11"}, {"1y", "14"}, {"1z", "17"}, {"2a", "20"}, {"2b", "23"}};
        const std::string written = year_of(flag.value);
        std::string year = years.contains(written) ? years.at(written) : written;
        if (!has(Strings{"11", "14", "17", "20", "23"}, year)) {
            year = year == "98" || year == "03" ? "11" : "23";
            drop("`std` has the nearest standard that cudapack knows", flag.text());
        }
        file_.settings["std"] = {replace_all(flag.value, written, year)};
    }

    void read_language(const Flag& flag) {
        if (flag.value == "cu" || flag.value == "cuda") {
            file_.language = Language::cuda;
        } else if (flag.value == "c++") {
            file_.language = Language::cxx;
        } else if (flag.value == "c" && language_of(file_.path) == Language::c) {
            file_.language = Language::c;
        } else {
            drop("`language` has no such value", flag.text());
        }
    }

    void read_archs(const Flag& flag) {
        const size_t code = flag.value.find("code=");
        for (const auto& word : split(code == std::string::npos ? flag.value : flag.value.substr(code + 5), "[]\",")) {
            if (word.starts_with("lto_")) {
                file_.settings["lto"] = {"true"};
                append_new(file_.settings["archs"], {"sm_" + word.substr(4)});
            } else if (parse_arch(word) || word == "native") {
                append_new(file_.settings["archs"], {word});
            } else {
                drop("the default architectures stand for these", flag.name + "=" + word);
            }
        }
    }

    /// -Ofast also changes arithmetic, until a later level takes its place.
    void read_optimization(const Flag& flag) {
        std::erase(host_flags(), "-Ofast");
        if (flag.text() == "-Ofast") {
            host_flags().emplace_back("-Ofast");
        } else if (flag.text() != "-O3") {
            drop("`--profile` chooses how much to optimise", flag.text());
        }
    }

    void read_other(const Flag& flag) {
        if (flag.name == "-G") return drop("`--profile debug` does this", flag.text());
        if (is_for_link_alone(flag) || flag.name.starts_with("-static"))
            return drop("these are for a link, and the database shows only compiles", flag.text());
        if (flag.role == Role::default_stream)
            return append_new(file_.for_all_files["nvcc-flags"], {flag.name + "=" + flag.value});
        if (flag.tool == Tool::nvcc) {
            // nvcc splits a value at commas too.
            return add_nvcc_flag(flag.value.empty() ? flag.text()
                                                    : flag.name + "=" + join(split(flag.value, " \""), ","));
        }
        Strings words = flag.words;
        if (flag.has(Trait::names_path) && stamp_of(path_join(folder_, flag.value)).exists())
            words.back().replace(words.back().size() - flag.value.size(), flag.value.size(),
                                 place_in_project(folder_, flag.value));
        if (flag.has(Trait::chooses_tools)) return append_new(file_.for_all_files["host-flags"], {join(words, "\n")});
        host_flags().push_back(join(words, "\n"));
    }

    void add_nvcc_flag(const std::string& flag) {
        if (flag.find_first_of(" $`;&|<>()*?\\'") != std::string::npos)
            return drop("nvcc would pass these to a shell", flag);
        file_.settings["nvcc-flags"].push_back(flag);
    }

    const std::string& folder_;
    ImportedFile& file_;
    Dropped& dropped_;
    int files_read_ = 0;
};

}  // namespace

std::string place_in_project(const std::string& folder, const std::string& path) {
    std::string whole = normalized(path_join(folder, path));
    for (const auto& form : {whole, real_path(whole)}) {
        if (is_within(form, current_folder())) return relative_to(form, current_folder());
    }
    return whole;
}

void read_command(const Strings& words, const std::string& folder, ImportedFile& file, Dropped& dropped) {
    // The compiler may follow a launcher, such as ccache.
    const auto first_flag =
        std::ranges::find_if(words, [](const auto& word) { return word.starts_with('-') || word.starts_with('@'); });
    Tool tool = Tool::compiler;
    file.language = language_of(file.path);
    for (auto program = words.begin(); program != first_flag; ++program) {
        if (file_name(*program) == "nvcc") tool = Tool::nvcc;
        if (contains(file_name(*program), "++") && file.language == Language::c) file.language = Language::cxx;
    }
    // This is what today's compilers take when a command names no standard.
    file.settings["std"] = {"gnu++17"};
    CommandReader(folder, file, dropped).read(tool, Strings(first_flag, words.end()));
}

}  // namespace cudapack
