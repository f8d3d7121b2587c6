#include "cudapack/tools/user_flags.hpp"

#include "cudapack/base/error.hpp"

namespace cudapack {
namespace {

bool matches_any(const std::string& word, std::string_view patterns) {
    return std::ranges::any_of(split(patterns, " "), [&](const auto& pattern) { return matches_glob(pattern, word); });
}

/// Of the host compiler's, whose value may be the next word.
constexpr std::string_view options_with_values =
    "-D -U -I -L -l -B -z -u -isystem -iquote -idirafter -include -imacros -isysroot --sysroot -target -Xlinker";

/// People write "-Xptxas -v", "-Wall -Wextra" and "-isystem my folder" as one entry.
Strings as_words(const Strings& flags, std::string_view separator) {
    Strings words;
    for (const auto& flag : flags) {
        const size_t space = flag.find(' ');
        if (!flag.starts_with("-D") && !flag.starts_with("-I") && contains(flag, separator)) {
            append(words, split(flag, " "));
        } else if (space != std::string::npos && matches_any(flag.substr(0, space), options_with_values)) {
            append(words, {flag.substr(0, space), std::string(trim(flag.substr(space)))});
        } else {
            words.push_back(flag);
        }
    }
    return words;
}

/// Lines from pkg-config and from MPI's wrappers are pasted among nvcc's flags, and nvcc would refuse them.
Strings with_host_flags_passed_on(Strings words) {
    constexpr std::string_view the_hosts =
        "-f* -W* -m* -pthread -pedantic* -pipe -rdynamic -static-lib* -g[0-3] -ggdb* -gdwarf* -Ofast -Os -Og";
    constexpr std::string_view nvccs_own =
        "-fatbin -fmad* -ftz* -force-* -forward-* -fdevice-* -ftemplate-* -frandom-seed* -m -m=* -m[36][24] "
        "-maxrregcount* "
        "-Werror -Werror=all-* -Werror=cross-* -Werror=*default-stream-* -Werror=*launch-* -Werror=ext-* "
        "-Werror=reorder* "
        "-Werror=deprecated-* -Wreorder -Wdefault-stream-* -Wmissing-launch-* -Wext-* -Wno-deprecated-*";
    for (size_t i = 0; i < words.size(); ++i) {
        std::string& word = words[i];
        if ((word.starts_with("-X") || word.ends_with("-options")) && !contains(word, "=")) {
            ++i;
        } else if (word.starts_with("-Wl,")) {
            word = "-Xlinker=" + word.substr(4);
        } else if (matches_any(word, "-Wp,-[DU]*") && !contains(word.substr(4), ",-")) {
            word.erase(0, 4);
        } else if (word == "-Werror" && (i + 1 == words.size() || words[i + 1].starts_with('-'))) {
            word = "-Xcompiler=-Werror";
        } else if (matches_any(word, the_hosts) && !matches_any(word, nvccs_own) && !matches_any(word, "-W[ap],*")) {
            // nvcc splits at commas, and `-fa=b,c` means `-fa=b -fa=c`.
            word = "-Xcompiler=" + replace_all(word, ",", "," + word.substr(0, word.find('=') + 1));
        }
    }
    return words;
}

/// nvcc splits a list for the host compiler at every comma, and so tears `-Wp,-DX` and `-Wa,--noexecstack` apart.
Strings with_wrapped_flags_whole(Strings words) {
    for (size_t i = 0; i < words.size(); ++i) {
        const bool follows = i > 0 && matches_any(words[i - 1], "-Xcompiler --compiler-options");
        if (!follows && !matches_any(words[i], "-Xcompiler=* --compiler-options=*")) continue;
        const size_t start = follows ? 0 : words[i].find('=') + 1;
        std::string list = "," + words[i].substr(start);
        for (const char* flag : {"-D", "-U", "-I"})
            list = replace_all(list, std::string(",-Wp,") + flag, std::string(",") + flag);
        words[i].replace(start, std::string::npos, replace_all(list, ",-Wa,", ",-Xassembler,").substr(1));
    }
    return words;
}

/// The values that nvcc's words give an option, as `NAME=A,B` or as `NAME A,B`.
Strings values_of(const Strings& words, const Strings& names) {
    Strings values;
    for (size_t i = 0; i < words.size(); ++i) {
        const size_t equals = words[i].find('=');
        if (!has(names, words[i].substr(0, equals))) continue;
        if (equals == std::string::npos && i + 1 == words.size()) break;
        const std::string value = equals == std::string::npos ? words[++i] : words[i].substr(equals + 1);
        append(values, value.starts_with("-Wl,") ? Strings{value} : split(value, ","));
    }
    return values;
}

class FlagSorter {
  public:
    explicit FlagSorter(UserFlags& flags) : flags_(flags) {}

    /// Returns those that a compile needs.
    Strings add_host_words(const Strings& words) {
        // Without the compiler's own headers, the glue needs those that the user gives instead.
        const bool brings_headers = has(words, "-nostdinc++") || has(words, "-nostdinc");
        Strings for_compile;
        for (size_t i = 0; i < words.size(); ++i) {
            Strings flag = {words[i]};
            if (matches_any(words[i], options_with_values) && i + 1 < words.size()) flag.push_back(words[++i]);
            const std::string joined = join(flag, "");
            if (add_link_flag(flag, joined)) continue;
            append(for_compile, flag);
            if (joined.starts_with("-fvisibility=")) flags_.hides_symbols = joined != "-fvisibility=default";
            if (joined.starts_with("-DCUDA_API_PER_THREAD_DEFAULT_STREAM")) flags_.per_thread_stream = true;
            const bool chooses_tools = matches_any(joined,
                                                   "--sysroot* -isysroot* -stdlib=* --gcc-* -B* -specs=* -rtlib=* "
                                                   "-unwindlib=* --target=* -target* -nostdinc*");
            const bool changes_code = matches_any(
                joined, "-m* -fsanitize* -fno-sanitize* -fcf-protection* -fstack-* -pthread -D_GLIBCXX* -D_LIBCPP*");
            if (chooses_tools) append(flags_.toolchain, flag);
            if (chooses_tools || changes_code || (brings_headers && joined.starts_with("-isystem")))
                append(flags_.glue, flag);
            if (chooses_tools || changes_code ||
                matches_any(joined, "--coverage -fprofile-arcs -fprofile-*generate* -pg"))
                append(flags_.link, flag);
        }
        return for_compile;
    }

    /// People wrap the compiler's flags as well, which ld would refuse or, like -fopenmp, take for another of its own.
    void add_linker_words(const Strings& words) {
        for (const auto& word : words) {
            if (word.starts_with("-Wl,")) {
                add_linker_words(split(word.substr(4), ","));
            } else if (matches_any(word,
                                   "-pthread -fopenmp -fPIC -fsanitize=* -static-libstdc++ -static-libgcc -rdynamic")) {
                flags_.link.push_back(word);
            } else {
                linker_words_.push_back(word);
            }
        }
    }

    /// An option and its value may stand in two flags, so the linker's words are read together.
    void sort_linker_words(bool is_sealed, const std::string& where) {
        if (!linker_words_.empty() && matches_any(linker_words_.back(), "-l -L -z -rpath --rpath -rpath-link -soname"))
            throw usage_error(where, "the linker's `" + linker_words_.back() + "` has no value",
                              "give it one, or remove it");
        for (size_t i = 0; i < linker_words_.size(); ++i) {
            Strings flag = {linker_words_[i]};
            if (matches_any(flag[0], "-l -L -u -z -T *-wrap *-defsym *-undefined *-rpath") &&
                flag[0] != "--no-undefined" && i + 1 < linker_words_.size())
                flag.push_back(linker_words_[++i]);
            const std::string joined = join(flag, "");
            const bool changes_archives = matches_any(joined, "*-whole-archive -Bstatic") && !contains(joined, "-no-");
            if (changes_archives ||
                (is_sealed && matches_any(joined, "-T* --script* --version-script* --dynamic-list*"))) {
                throw usage_error(
                    where,
                    "the linker's `" + flag[0] +
                        (is_sealed ? "` cannot apply to a sealed library"
                                   : "` cannot apply, since cudapack orders the libraries"),
                    "`exports` chooses the symbols; `deps` takes whole objects; and `links` takes an archive "
                    "from a folder that has no shared library of its name");
            }
            if (add_library(joined)) continue;
            if (is_sealed &&
                matches_any(
                    joined,
                    "-wrap* --wrap* -defsym* --defsym* -u* --undefined* --allow-multiple-definition -zmuldefs")) {
                append(flags_.merge, flag);
                continue;
            }
            for (const auto& word : flag) append(flags_.link, {"-Xlinker", word});
            append(flags_.for_linker, flag);
        }
    }

  private:
    bool add_library(const std::string& joined) {
        if (joined.starts_with("-l")) append_new(flags_.links, {joined.substr(2)});
        if (joined.starts_with("-L")) append_new(flags_.link_dirs, {joined.substr(2)});
        return joined.starts_with("-l") || joined.starts_with("-L");
    }

    /// False for one that a compile needs too.
    bool add_link_flag(const Strings& flag, const std::string& joined) {
        if (joined.starts_with("-Wl,")) {
            add_linker_words(split(joined.substr(4), ","));
        } else if (flag[0] == "-Xlinker") {
            add_linker_words({flag.back()});
        } else if (flag[0] == "-z" || flag[0] == "-u") {
            add_linker_words(flag);
        } else if (matches_any(joined,
                               "-fuse-ld=* -static-lib* -shared-lib* -rdynamic -s -nostdlib++ -nodefaultlibs")) {
            append(flags_.link, flag);
            append(flags_.for_linker, flag);
        } else {
            return add_library(joined);
        }
        return true;
    }

    UserFlags& flags_;
    Strings linker_words_;
};

/// Any part of a flag that names a file may change what the tools do.
Strings files_named_in(const Strings& flags, const FlagFiles& files) {
    Strings named;
    for (const auto& flag : flags) {
        Strings parts = split(flag, " ,=@");
        parts.push_back(flag.substr(flag.find_first_of("=@") + 1));
        for (const auto& part : parts) {
            if (!part.starts_with('-') && !flag.starts_with("-D") && files.is_file(part)) append_new(named, {part});
        }
    }
    return named;
}

/// Follows the files of options that the flags name, and those that these name in turn.
void read_option_files(Strings written, const FlagFiles& files, UserFlags& flags) {
    flags.files = files_named_in(written, files);
    for (size_t next = 0; next < flags.files.size(); ++next) {
        const std::string path = flags.files[next];
        const std::string all = join(written, " ");
        // Even among nvcc's flags, `@` names the host compiler's.
        const bool is_hosts = contains(all, "@" + path);
        if (!is_hosts && !contains(all, "-optf") && !contains(all, "-options-file")) continue;
        const Strings words = files.words_in(path, !is_hosts);
        for (const auto& word : words) append(flags.in_files, is_hosts ? Strings{"-Xcompiler", word} : Strings{word});
        append(written, words);
        append_new(flags.files, files_named_in(words, files));
    }
}

/// What the rest of cudapack asks of the flags, so that it need not know how they are spelt.
void note_meanings(UserFlags& flags) {
    flags.asks_for_debug_info = has_flag(flags, {"-g", "-g[123]", "-ggdb*", "-gdwarf*", "-G", "--debug",
                                                 "--device-debug", "-lineinfo", "--generate-line-info"});
    flags.uses_profile_files = has_flag(flags, {"--coverage", "-ftest-coverage", "-fprofile-*", "-fauto-profile*"});
    flags.asks_for_this_processor =
        has_flag(flags, {"native", "-fast"}) || (has_flag(flags, {"-tp"}) && has_flag(flags, {"host"}));
    flags.rules_out_lto = has_flag(flags, {"-G", "--device-debug", "-ewp", "-Ofc", "--Ofast-compile"});
    flags.allows_any_compiler = has_flag(flags, {"*-allow-unsupported-compiler"});
    flags.asks_for_managed_memory = std::ranges::any_of(flags.host, [](const std::string& flag) {
        const auto has_word = [&](const char* word) { return find_word(flag, word) != std::string::npos; };
        return flag.starts_with("-stdpar") ||
               (flag.starts_with("-gpu=") && (has_word("managed") || has_word("unified")));
    });
    if (has(flags.toolchain, "-stdlib=libc++")) flags.cxx_runtime = "c++";
}

}  // namespace

bool has_flag(const UserFlags& flags, const Strings& patterns) {
    return std::ranges::any_of(flags.words, [&](const auto& word) {
        return std::ranges::any_of(patterns, [&](const auto& pattern) { return matches_glob(pattern, word); });
    });
}

UserFlags read_user_flags(const Target& target, const FlagFiles& files) {
    UserFlags flags{target.standard, target.include_dirs, target.defines,
                    with_wrapped_flags_whole(with_host_flags_passed_on(as_words(target.nvcc_flags, " ")))};
    Strings written = target.nvcc_flags;
    append(written, target.host_flags);
    read_option_files(written, files, flags);
    flags.words = split(join(written, " ") + " " + join(flags.in_files, " "), " ,=");
    if (target.is_final() && target.kind != TargetKind::extension && has_flag(flags, {"-static", "-static-pie"}))
        throw usage_error(
            target.location_of(target.host_flags.empty() ? "nvcc-flags" : "host-flags"),
            "-static cannot apply: CUDA loads its driver when it runs, which needs the shared C library",
            "remove it; the CUDA runtime is static already, and \"-static-libstdc++\" does that for C++'s");
    FlagSorter sorter(flags);
    flags.host = sorter.add_host_words(as_words(target.host_flags, " -"));
    flags.system_include_dirs = target.system_include_dirs;
    for (const auto& folder : target.system_include_dirs) append(flags.host, {"-isystem", folder});

    // nvcc would hand these to its link, which never runs.
    Strings nvcc = flags.nvcc;
    append(nvcc, flags.in_files);
    sorter.add_host_words(values_of(nvcc, {"-Xcompiler", "--compiler-options"}));
    sorter.add_linker_words(values_of(nvcc, {"-Xlinker", "--linker-options"}));
    append_new(flags.links, values_of(nvcc, {"-l", "--library"}));
    append_new(flags.link_dirs, values_of(nvcc, {"-L", "--library-path"}));
    for (const auto& word : nvcc) {
        if (word.starts_with("-DCUDA_API_PER_THREAD_DEFAULT_STREAM")) flags.per_thread_stream = true;
        if (!matches_any(word, "-[lL][!=]*") || matches_any(word, "-lineinfo -link -lto* -ldir* -lib -list-*"))
            continue;
        append_new(word[1] == 'l' ? flags.links : flags.link_dirs, split(word.substr(2), ","));
    }
    sorter.sort_linker_words(!target.is_final(),
                             target.location_of(target.host_flags.empty() ? "nvcc-flags" : "host-flags"));

    if (const Strings streams = values_of(nvcc, {"-default-stream", "--default-stream"}); !streams.empty())
        flags.per_thread_stream = flags.per_thread_stream || streams.back() == "per-thread";
    for (const auto& define : target.defines)
        flags.per_thread_stream = flags.per_thread_stream || define.starts_with("CUDA_API_PER_THREAD_DEFAULT_STREAM=");
    note_meanings(flags);
    flags.is_hurried = target.is_hurried;
    return flags;
}

Strings first_include_folders_in(const Strings& arguments) {
    Strings folders;
    for (size_t i = 0; i < arguments.size(); ++i) {
        if (!contains(arguments[i], "-I") && !arguments[i].starts_with("--include-path")) continue;
        const bool has_value = i + 1 < arguments.size() && !arguments[i + 1].starts_with('-');
        append(folders, include_folders_in({arguments[i], has_value ? arguments[i + 1] : ""}));
    }
    return folders;
}

Strings include_folders_in(const Strings& arguments) {
    Strings words = arguments;
    append(words, values_of(arguments, {"-Xcompiler", "--compiler-options"}));
    for (const auto& word : Strings(words)) {
        if (word.starts_with("-Wp,")) append(words, split(word.substr(4), ","));
    }
    Strings folders;
    for (size_t i = 0; i < words.size(); ++i) {
        for (const std::string option : {"-I", "-isystem", "-iquote", "-idirafter", "--include-path",
                                         "--system-include", "--include-directory-after", "--include-directory"}) {
            if (!words[i].starts_with(option)) continue;
            std::string value =
                words[i] == option && i + 1 < words.size() ? words[i + 1] : words[i].substr(option.size());
            if (value.starts_with('=')) value.erase(0, 1);
            // To nvcc a comma separates folders, and to the host compiler it is part of one's name.
            Strings named = split(value, ",");
            append_new(named, {value});
            for (auto& folder : named) {
                if (folder.starts_with("./") && folder.size() > 2) folder.erase(0, 2);
                if (folder.size() > 1 && folder.ends_with('/')) folder.pop_back();
                append_new(folders, {folder});
            }
            break;
        }
    }
    return folders;
}

}  // namespace cudapack
