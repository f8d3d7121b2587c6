#include "cudapack/driver/user_flags.hpp"

#include "cudapack/base/error.hpp"
#include "cudapack/driver/checks.hpp"
#include "cudapack/driver/link_flags.hpp"
#include "cudapack/driver/options.hpp"

namespace cudapack {
namespace {

/// nvcc splits a list for the host compiler at every comma, and so tears `-Wp,-DX` and `-Wa,--noexecstack` apart.
std::string with_wrapped_flags_whole(const std::string& list) {
    std::string whole = "," + list;
    for (const std::string flag : {"-D", "-U", "-I"}) whole = replace_all(whole, ",-Wp," + flag, "," + flag);
    return replace_all(replace_all(whole, ",-Wa,", ",-Xassembler,"), ",-Wp,", ",-Xpreprocessor,").substr(1);
}

/// How nvcc takes a flag that was written among its own, and is its own or the host compiler's.
Strings as_nvcc_takes_it(const Flag& flag) {
    if (flag.role == Role::for_compiler) {
        Strings words = flag.words;
        words.back().replace(words.back().size() - flag.value.size(), flag.value.size(),
                             with_wrapped_flags_whole(flag.value));
        return words;
    }
    // No compile needs a library, and nvcc would take it for a second input.
    if (flag.role == Role::input && is_for_link_alone(flag)) return {};
    if (flag.tool == Tool::nvcc) return flag.words;
    if (flag.role == Role::for_linker) return {"-Xlinker=" + join(linker_words_of(flag), ",")};
    if (flag.role == Role::for_preprocessor || flag.role == Role::for_assembler)
        return {"-Xcompiler=" + with_wrapped_flags_whole(join(flag.words, ","))};
    // nvcc splits at commas, and `-fa=b,c` means `-fa=b -fa=c`.
    Strings words;
    for (const auto& word : flag.words)
        words.push_back(replace_all(word, ",", "," + word.substr(0, word.find('=') + 1)));
    return {"-Xcompiler=" + join(words, ",")};
}

/// With what the linker's files of options hold. Libraries that stand by themselves are left out.
Invocation linker_flags_in(const Invocation& flags, const FlagFiles& files) {
    Strings words;
    for (const Flag& flag : flags) {
        for (const auto& word : flag.role == Role::for_linker ? linker_words_of(flag) : Strings()) {
            const bool is_file = word.starts_with('@') && files.is_file(word.substr(1));
            append(words, is_file ? files.words_in(word.substr(1), false) : Strings{word});
        }
    }
    return parse_flags(Tool::linker, words);
}

/// Any part of a flag that names a file may change what the tools do, unless the file is one that they write.
Strings files_named_in(const Invocation& flags, const FlagFiles& files) {
    Strings named;
    Strings written;
    for (const Flag& flag : linker_flags_in(flags, files)) {
        if (flag.role == Role::output) {
            written.push_back(flag.value);
        } else if (flag.role != Role::library && files.is_file(flag.value)) {
            append_new(named, {flag.value});
        }
    }
    for (const Flag& flag : flags) {
        const bool is_library = flag.role == Role::input && is_for_link_alone(flag);
        if (flag.role == Role::define || flag.has(Trait::writes_report) || is_library) continue;
        Strings parts = split(flag.text(), " ,=@");
        parts.push_back(flag.value);
        for (const auto& part : parts) {
            if (!part.starts_with('-') && !has(written, part) && files.is_file(part)) append_new(named, {part});
        }
    }
    return named;
}

/// Adds what the files of options hold, and what the files that those name hold in turn.
void read_option_files(Invocation& all, const FlagFiles& files, UserFlags& flags) {
    Strings read;
    for (size_t next = 0; next < all.size(); ++next) {
        if (all[next].role != Role::options_file) continue;
        const Tool tool = all[next].tool;
        for (const auto& path : all[next].values()) {
            if (has(read, path) || !files.is_file(path)) continue;
            read.push_back(path);
            const Strings words = files.words_in(path, tool == Tool::nvcc);
            append(all, unwrapped(parse_flags(tool, words)));
            for (const auto& word : words) {
                if (tool == Tool::compiler) flags.in_files.emplace_back("-Xcompiler");
                flags.in_files.push_back(tool == Tool::compiler ? replace_all(word, ",", "\\,") : word);
            }
        }
    }
}

bool chooses_library_abi(const Flag& flag) {
    return flag.tool == Tool::compiler && flag.role == Role::define &&
           (flag.value.starts_with("_GLIBCXX") || flag.value.starts_with("_LIBCPP"));
}

void sort_host_flags(const Invocation& all, UserFlags& flags) {
    // Without the compiler's own headers, the glue needs those that the user gives instead.
    const bool brings_headers = std::ranges::count(all, "-nostdinc", &Flag::name) > 0;
    for (const Flag& flag : all) {
        if (flag.tool != Tool::compiler) continue;
        if (flag.has(Trait::chooses_tools)) append(flags.toolchain, flag.words);
        if (flag.has(Trait::chooses_tools | Trait::changes_code) || chooses_library_abi(flag) ||
            (brings_headers && flag.name == "-isystem"))
            append(flags.glue, flag.words);
    }
}

/// The flag that lets cudapack read types and files' names in spite of this one, if that needs one.
Strings keeping_types_readable(const Flag& flag) {
    const std::string text = flag.text();
    if (text.starts_with("-gz")) return {"-gz=none"};
    if (text == "-fdebug-types-section") return {"-fno-debug-types-section"};
    if (flag.role == Role::for_assembler && flag.value.starts_with("--compress-debug-sections"))
        return {"-Xassembler", "--nocompress-debug-sections"};
    return {};
}

void note_effects(const Flag& flag, FlagEffects& effects) {
    if (flag.has(Trait::debug_info)) effects.asks_for_debug_info = true;
    if (flag.has(Trait::profile_files)) effects.uses_profile_files = true;
    if (flag.has(Trait::rules_out_lto)) effects.rules_out_lto = true;
    if (flag.role == Role::visibility) effects.hides_symbols = flag.value != "default";
    if (flag.role == Role::default_stream) effects.per_thread_stream = flag.value == "per-thread";
    if (flag.role == Role::processor) effects.names_a_processor = true;
    if (flag.name == "-allow-unsupported-compiler") effects.allows_any_compiler = true;
    if (flag.text() == "-gsplit-dwarf") effects.splits_debug_info = true;
    if (flag.name.starts_with("-flto")) effects.uses_host_lto = true;
    const bool is_about_processor = flag.role == Role::processor || flag.name == "-mtune=";
    if (flag.name == "-fast" || (is_about_processor && (flag.value.starts_with("native") || flag.value == "host")))
        effects.asks_for_this_processor = true;
    const auto has_word = [&](std::string_view word) { return find_word(flag.value, word) != std::string::npos; };
    if (flag.name == "-stdpar" || (flag.name == "-gpu" && (has_word("managed") || has_word("unified"))))
        effects.asks_for_managed_memory = true;
    const bool may_suppress = flag.role == Role::suppressed_warnings || flag.role == Role::for_device_tool;
    if (may_suppress && has_word(lost_call_warning)) effects.allows_lost_calls = true;
    append(effects.keeping_types_readable, keeping_types_readable(flag));
}

FlagEffects effects_of(const Invocation& all, Strings defines) {
    FlagEffects effects;
    for (const Flag& flag : all) {
        note_effects(flag, effects);
        if (flag.role == Role::define) defines.push_back(flag.value);
    }
    for (const auto& define : defines) {
        if (define.starts_with("CUDA_API_PER_THREAD_DEFAULT_STREAM")) effects.per_thread_stream = true;
    }
    return effects;
}

bool chooses_optimization(const UserFlags& flags) {
    Invocation all = unwrapped(parse_flags(Tool::nvcc, flags.nvcc));
    append(all, unwrapped(parse_flags(Tool::nvcc, flags.in_files)));
    append(all, parse_flags(Tool::compiler, flags.host_for(Language::cuda)));
    return std::ranges::count(all, Role::optimization, &Flag::role) > 0;
}

/// cudapack asks for the depfiles itself.
Invocation without_depfiles(Tool tool, const Strings& words) {
    Invocation flags = parse_flags(tool, words);
    std::erase_if(flags, [](const Flag& flag) { return flag.role == Role::depfile; });
    return flags;
}

void check_is_not_static(const Invocation& all, const std::string& where) {
    for (const Flag& flag : all) {
        const Strings words = flag.role == Role::for_linker ? linker_words_of(flag) : flag.words;
        if (!has(words, "-static") && !has(words, "-static-pie")) continue;
        throw usage_error(
            where, "-static cannot apply: CUDA loads its driver when it runs, which needs the shared C library",
            "remove it; the CUDA runtime is static already, and \"-static-libstdc++\" does that for C++'s");
    }
}

/// A flag such as -MMD would hide headers from the keys. Where it stands by itself, it has been left out already.
void check_has_no_depfile(const Invocation& all, const std::string& where) {
    const auto flag = std::ranges::find(all, Role::depfile, &Flag::role);
    if (flag == all.end()) return;
    throw usage_error(where, "`" + flag->words[0] + "` would keep cudapack from learning which headers a source reads",
                      "remove it from the -Xcompiler, -Wp, or file of options that has it");
}

bool is_sealed(const Target& target) { return !target.is_final() && target.link.is_sealed; }

/// Returns all that the target takes. The manifest has the last word on a macro.
Invocation take_outside_flags(const Target& target, UserFlags& flags) {
    Invocation all = parse_flags(Tool::compiler, target.outside_flags.link);
    for (const auto& [language, words] : target.outside_flags.compile) {
        for (const Flag& flag : unwrapped(parse_flags(Tool::compiler, words))) {
            const bool is_macro = flag.role == Role::define || flag.role == Role::undefine;
            if (is_macro && has(target.compile.redefined, macro_named_by(flag.value))) continue;
            // The host compiler would read the header again, before the text that nvcc has preprocessed.
            if (language == Language::cuda && flag.name == "-include") {
                append(flags.nvcc, {"-include", flag.value});
                continue;
            }
            append(flags.from_outside[language], flag.words);
            if (std::ranges::count(all, flag.words, &Flag::words) == 0) all.push_back(flag);
        }
    }
    return all;
}

}  // namespace

OutsideFlags read_host_variables(const HostVariables& variables, const Target& target, bool is_optimised) {
    OutsideFlags flags{.link = render_flags(without_depfiles(Tool::compiler, variables.link))};
    const auto take = [&](const Strings& words, Language language) {
        for (const Flag& flag : without_depfiles(Tool::compiler, words)) {
            if (flag.role == Role::optimization && !is_optimised) continue;
            // `std` chooses the standard of C++, since nvcc must agree with the host compiler on it.
            if (flag.role == Role::standard && language != Language::c) continue;
            // They are meant for code that people write, and the host compiler gets what nvcc has written.
            if (flag.role == Role::warning && language == Language::cuda) continue;
            if (!is_for_link_alone(flag)) append(flags.compile[language], flag.words);
            if (is_for_link_alone(flag) && language != Language::cuda) append(flags.link, flag.words);
        }
    };
    take(variables.cxx, Language::cxx);
    take(variables.cxx, Language::cuda);
    if (target.has_source(Language::c)) take(variables.c, Language::c);
    // A flag that cannot apply is refused here, where the message can say whose it is.
    for (const auto& [language, words] : flags.compile)
        check_has_no_depfile(unwrapped(parse_flags(Tool::compiler, words)),
                             language == Language::c ? "CFLAGS" : "CXXFLAGS");
    read_link_flags(parse_flags(Tool::compiler, flags.link), is_sealed(target), "LDFLAGS or CXXFLAGS");
    return flags;
}

UserFlags read_user_flags(const Target& target, const FlagFiles& files) {
    UserFlags flags{.standard = target.compile.standard,
                    .include_dirs = target.compile.include_dirs,
                    .defines = target.compile.defines,
                    .system_include_dirs = target.system_include_dirs,
                    .is_hurried = target.is_hurried};
    const Invocation host =
        without_depfiles(Tool::compiler, words_of_entries(Tool::compiler, target.compile.host_flags));
    for (const Flag& flag : host) {
        if (!is_for_link_alone(flag)) append(flags.host, flag.words);
    }
    for (const auto& folder : target.system_include_dirs) append(flags.host, {"-isystem", folder});

    Invocation all = take_outside_flags(target, flags);
    append(all, unwrapped(host));
    for (const Flag& flag : without_depfiles(Tool::nvcc, words_of_entries(Tool::nvcc, target.compile.nvcc_flags))) {
        append(flags.nvcc, as_nvcc_takes_it(flag));
        if (flag.role == Role::input) all.push_back(flag);
    }
    append(all, unwrapped(parse_flags(Tool::nvcc, flags.nvcc)));
    read_option_files(all, files, flags);
    flags.files = files_named_in(all, files);

    const std::string where = target.location_of(target.compile.host_flags.empty() ? "nvcc-flags" : "host-flags");
    if (target.is_final() && target.kind != TargetKind::extension) check_is_not_static(all, where);
    check_has_no_depfile(all, where);
    sort_host_flags(all, flags);
    flags.link = read_link_flags(all, is_sealed(target), where);
    flags.effects = effects_of(all, target.compile.defines);
    flags.effects.chooses_optimization = chooses_optimization(flags);
    return flags;
}

}  // namespace cudapack
