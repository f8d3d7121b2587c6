#include "cudapack/driver/link_flags.hpp"

#include "cudapack/base/error.hpp"
#include "cudapack/model/platform.hpp"

namespace cudapack {
namespace {

/// People wrap the compiler's flags as well, which ld would refuse or, like -fopenmp, take for another of its own.
bool is_compilers_own(const std::string& word) {
    return word.starts_with("-fsanitize=") ||
           has(Strings{"-pthread", "-fopenmp", "-fPIC", "-static-libstdc++", "-static-libgcc", "-rdynamic"}, word);
}

void check_can_apply(const Flag& flag, bool is_sealed, const std::string& where) {
    const std::string option = "the linker's `" + flag.words[0] + "`";
    if (flag.lacks_value) throw usage_error(where, option + " has no value", "give it one, or remove it");
    if (flag.role != Role::archive_mode && !(is_sealed && flag.role == Role::symbol_script)) return;
    const char* why =
        is_sealed ? " cannot apply to a sealed library" : " cannot apply, since cudapack orders the libraries";
    throw usage_error(where, option + why,
                      "`exports` chooses the symbols; `deps` takes whole objects; and `links` takes an archive from a "
                      "folder that has no shared library of its name");
}

/// As `-l` would name it, or nothing.
std::string library_named_by(const Flag& flag) {
    if (flag.role == Role::library) return flag.value;
    if (flag.role != Role::input || !is_library_name(flag.value)) return {};
    // Without a slash, the linker's folders would be searched for it.
    return contains(flag.value, "/") ? ":" + flag.value : ":./" + flag.value;
}

void sort_linker_flags(const Invocation& flags, bool is_sealed, const std::string& where, LinkFlags& link) {
    bool keeps_unused = false;
    for (const Flag& flag : flags) {
        check_can_apply(flag, is_sealed, where);
        if (flag.role == Role::as_needed || flag.role == Role::no_as_needed)
            keeps_unused = flag.role == Role::no_as_needed;
        const bool changes_symbols = flag.role == Role::symbol_change || (flag.name == "-z" && flag.value == "muldefs");
        if (const std::string library = library_named_by(flag); !library.empty()) {
            append_new(link.libraries, {library});
            if (keeps_unused) append_new(link.always_loaded, {library});
        } else if (flag.role == Role::library_dir) {
            append_new(link.folders, {flag.value});
        } else if (is_sealed && changes_symbols) {
            append(link.merge, flag.words);
        } else {
            for (const auto& word : flag.words) append(link.for_driver, {"-Xlinker", word});
            append(link.link_only, flag.words);
        }
    }
}

}  // namespace

bool is_for_link_alone(const Flag& flag) { return flag.has(Trait::only_links) || !linker_words_of(flag).empty(); }

Strings linker_words_of(const Flag& flag) {
    Strings words;
    if (flag.role == Role::input && is_library_name(flag.value)) words.push_back(flag.value);
    if (flag.role == Role::library || flag.role == Role::library_dir) {
        for (const auto& value : flag.values()) words.push_back(flag.name + value);
    }
    if (flag.role != Role::for_linker) return words;
    if (flag.name == "-z" || flag.name == "-u") return {flag.name, flag.value};
    // One wrapper may stand inside another.
    if (flag.value.starts_with("-Wl,")) return split(flag.value.substr(4), ",");
    return flag.values();
}

LinkFlags read_link_flags(const Invocation& flags, bool is_sealed, const std::string& where) {
    LinkFlags link;
    // An option and its value may stand in two flags, so the linker's words are read together.
    Strings for_linker;
    for (const Flag& flag : flags) {
        if (flag.has(Trait::chooses_tools | Trait::changes_code | Trait::also_links | Trait::only_links))
            append(link.for_driver, flag.words);
        if (flag.has(Trait::only_links)) append(link.link_only, flag.words);
        if (flag.name == "-stdlib=" && flag.value == "libc++") link.cxx_runtime = "c++";
        for (const auto& word : linker_words_of(flag)) {
            if (is_compilers_own(word)) {
                link.for_driver.push_back(word);
            } else {
                for_linker.push_back(word);
            }
        }
    }
    sort_linker_flags(parse_flags(Tool::linker, for_linker), is_sealed, where, link);
    return link;
}

}  // namespace cudapack
