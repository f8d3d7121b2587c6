// Symbols that a link has twice.

#include <fmt/core.h>

#include "cudapack/base/path.hpp"
#include "cudapack/explain/binaries.hpp"
#include "cudapack/explain/code_search.hpp"
#include "cudapack/os/files.hpp"

namespace cudapack {
namespace {

Finding in_included_file(Inquiry& inquiry, const std::string& name, const Strings& sources) {
    Strings files = inquiry.surroundings.project_files();
    std::erase_if(files, [&](const std::string& file) {
        const auto includes_it = [&](const auto& source) { return line_that_includes(source, file).has_value(); };
        return !is_header_name(file) &&
               (language_of(file) == Language::unknown || !std::ranges::all_of(sources, includes_it));
    });
    auto places = find_in(files, word_for(name), Mention::definition, 8);
    // Its overloads may be templates or inline, and those clash with nothing.
    std::ranges::stable_sort(places, {}, [](const CodePlace& place) {
        return match_any(place.head, {"inline", "static", "constexpr", "template <...typename", "template <...class"})
            .has_value();
    });
    if (places.empty()) return std::nullopt;
    const CodePlace& place = places[0];
    const std::string cause =
        fmt::format("{} defines `{}`, so each source that includes it does: {}", place.text(), name, listed(sources));
    if (!is_header_name(place.file))
        return Diagnosis{"defined-in-header", cause,
                         "if those are variants, give each its own names, by a macro or a namespace, or make each a "
                         "[module.NAME] to load by itself; if not, include it only once"};
    return Diagnosis{"defined-in-header", cause,
                     !place.tail.starts_with('(') || !place.tail.ends_with('{')
                         ? "declare it `extern` there, and define it in one source"
                     : contains(place.head, "__global__") ? "mark it `static`, or move it to one source"
                                                          : "mark it `inline`, or move it to one source"};
}

/// What is indented is an assignment in a function.
bool gives_first_value(const std::string& source, const std::string& name) {
    return std::ranges::any_of(lines_of_code(source), [&](const std::string& line) {
        const size_t at = find_word(line, name);
        const size_t next = at == std::string::npos ? at : line.find_first_of("=,;", at);
        return is_word_char(line[0]) && next != std::string::npos && line[next] == '=';
    });
}

bool has_c_variable(const Inquiry& inquiry, const std::string& source, const std::string& name) {
    return source.ends_with(".c") && std::ranges::any_of(inquiry.objects, [&](const auto& entry) {
               return entry.second == source &&
                      std::ranges::any_of(symbols_in(entry.first, name),
                                          [&](const Symbol& one) { return one.name == name && !one.is_function; });
           });
}

/// As with a library of one header, whose code a macro switches on.
Finding in_header_and_library(Inquiry& inquiry, const Message& error, const std::string& name,
                              const std::string& source) {
    const Strings libraries = listed_libraries(inquiry);
    const auto library =
        std::ranges::find_if(libraries, [&](const auto& path) { return contains(error.whole(), path); });
    const auto places = find_in(inquiry.surroundings.project_headers(), word_for(name), Mention::definition);
    if (library == libraries.end() || places.empty()) return std::nullopt;
    const Strings& conditions = places[0].conditions;
    return Diagnosis{"defined-twice",
                     fmt::format("{} defines `{}`, and so does {}, through {}{}", *library, name, source,
                                 places[0].text(), conditions.empty() ? "" : " under `" + conditions.back() + "`"),
                     conditions.empty() ? "only declare it in that header, or do without the library"
                                        : "keep that condition from holding in " + source};
}

}  // namespace

Finding explain_duplicate_symbol(Inquiry& inquiry, const Message& error) {
    const auto captures =
        match_any(error.text, {"multiple definition of `{name}'", "Multiple definition of '{name}' in"});
    // A kernel's launch code only repeats what is said of the kernel.
    if (!captures || captures->at("name").starts_with("__device_stub_")) return std::nullopt;
    const std::string& name = captures->at("name");
    const std::string word = word_for(name);
    Strings sources;
    Strings all;
    for (const auto& [object, source] : inquiry.objects) {
        all.push_back(source);
        if (contains(error.whole(), source)) sources.push_back(source);
    }
    for (const auto& source : sources) {
        for (const auto& other : all) {
            if (other != source && line_that_includes(source, other) &&
                !find_in({other}, word, Mention::definition).empty())
                return Diagnosis{"source-included",
                                 fmt::format("{} includes {}, which is also compiled by itself", source, other),
                                 fmt::format("add \"!{}\" to `sources`", other)};
        }
    }
    const auto in_sources = find_in(sources, word, Mention::definition);
    if (Finding finding = in_sources.empty() && sources.size() == 1
                              ? in_header_and_library(inquiry, error, name, sources[0])
                              : std::nullopt)
        return finding;
    if (Finding finding =
            in_sources.size() < 2 && sources.size() > 1 ? in_included_file(inquiry, name, sources) : std::nullopt)
        return finding;
    const auto is_variable = [&](const auto& source) { return has_c_variable(inquiry, source, name); };
    const auto has_value = [&](const auto& source) { return gives_first_value(source, name); };
    if (sources.size() > 1 && std::ranges::all_of(sources, is_variable) &&
        std::ranges::count_if(sources, has_value) < 2)
        return Diagnosis{
            "variable-once-common",
            fmt::format(
                "{} each define `{}`; before GCC 10, C made one variable of those, if at most one gave it a value",
                listed(sources), name),
            "add \"-fcommon\" to `host-flags`; or declare it `extern` in all files but one"};
    Strings places;
    for (const auto& place : in_sources) places.push_back(place.text());
    for (const auto& library : listed_libraries(inquiry)) {
        if (contains(error.whole(), library)) places.push_back(library);
    }
    // The linker names the CUDA runtime's archive too, which nothing lists.
    for (const auto& part : in_sources.empty() ? split(error.whole(), " :;\n") : Strings()) {
        if (contains(part, ".a(")) append_new(places, {part.substr(0, part.find(".a(") + 2)});
    }
    if (in_sources.empty() && places.size() == 2 &&
        std::ranges::all_of(places, [](const auto& path) { return contains(path, "cudart"); }))
        return Diagnosis{
            "defined-twice", "the link has two static CUDA runtimes, " + listed(places),
            "take the one that is not this toolkit's out of `deps`, and rebuild what needed it with this toolkit"};
    if (in_sources.empty() && places.size() == 2)
        return Diagnosis{
            "defined-twice",
            fmt::format("`{}` is defined in both {}{}", name, listed(places),
                        file_name(places[0]) == file_name(places[1]) ? ", which are two copies of one library" : ""),
            "name only one of them in `deps` or `links`; if both are needed, rebuild one without that definition"};
    if (places.size() < 2) places = sources;
    if (places.empty()) return std::nullopt;
    const auto names = std::ranges::count_if(inquiry.errors, [](const Message& one) {
        return contains(one.text, "ultiple definition") && !contains(one.text, "__device_stub_");
    });
    if (names > 2 && name != "main")
        return Diagnosis{
            "defined-twice",
            fmt::format("`{}` is defined in {}, and the link has {} such clashes", name, listed(places), names),
            "if those files are alternatives, keep one with \"!FILE\" in `sources`, or give each a library "
            "of its own; if not, keep one definition of each name, or make them `static`"};
    return Diagnosis{"defined-twice", fmt::format("`{}` is defined in {}", name, listed(places)),
                     name == "main"
                         ? "a program has one; leave the other's file out, with \"!FILE\" in `sources`"
                         : "keep one definition, or make each `static`; \"!FILE\" in `sources` leaves a file out"};
}

}  // namespace cudapack
