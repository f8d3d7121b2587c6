// What the project's text says of a symbol that a link lacks.

#include <fmt/core.h>

#include "cudapack/base/path.hpp"
#include "cudapack/binary/names.hpp"
#include "cudapack/explain/symbol_search.hpp"
#include "cudapack/os/files.hpp"

namespace cudapack {

std::vector<CodePlace> SymbolSearch::definitions_in(const Strings& files, size_t most_in_each) const {
    const std::string qualified =
        demangle(symbol_).is_mangled ? demangle(symbol_).qualified : parse_source_name(printed_).qualified;
    const Strings scopes = split(qualified.substr(0, qualified.find('<')), ": ");
    auto places = find_in(files, word_, Mention::definition, most_in_each);
    if (scopes.size() > 1 && contains(qualified.substr(0, qualified.find('<')), "::"))
        std::erase_if(places, [&](const CodePlace& place) {
            return find_word(code_in(place.file), scopes[scopes.size() - 2]) == std::string::npos;
        });
    return places;
}

bool SymbolSearch::has_its_parameter_count(const CodePlace& place) const {
    const auto wanted = demangle(symbol_).parameters;
    if (!wanted || !place.tail.starts_with('(') || contains(place.tail, "...")) return true;
    Strings parameters = split_arguments(enclosed(place.tail));
    std::erase(parameters, "void");
    return parameters.size() == split_arguments(*wanted).size();
}

Diagnosis SymbolSearch::undefined_member(const CodePlace& place) const {
    return {"member-not-defined",
            fmt::format("{} only declares the static member `{}`, and no source defines it", place.text(), printed_),
            "write `inline` before it there, or define it in one source"};
}

Finding SymbolSearch::in_own_sources() {
    Strings sources;
    for (const auto& entry : inquiry_.objects) sources.push_back(entry.second);
    if (inquiry_.objects.empty()) sources = inquiry_.owner.target.sources;
    const bool has_other_form =
        std::ranges::any_of(defined_, [&](const auto& one) { return demangle(one.first.name).base() == word_; });
    for (const auto& place : definitions_in(sources)) {
        const std::string defines = fmt::format("{} defines `{}`", place.text(), word_);
        const Strings words = words_of(place.head);
        if (contains(code_in(place.file), "extern template") && place.file == user_ && has(words, "template"))
            return Diagnosis{"template-not-instantiated",
                             fmt::format("{} says with `extern template` that another file makes `{}`, and none does",
                                         user_, printed_),
                             "remove `extern` there, or repeat that line without it in one source"};
        if (place.head.starts_with("template <>") || place.head.starts_with("template<>"))
            return Diagnosis{"template-not-instantiated",
                             fmt::format("{} only for some arguments, and not as `{}`", defines, printed_),
                             "add that specialization, or define the template itself"};
        if (has(words, "template") && !contains(printed_.substr(0, printed_.find('(')), "<") &&
            match_sign(code_in(place.file), "friend..." + word_ + "("))
            return Diagnosis{
                "template-not-instantiated",
                defines + " as a template, and its `friend` declaration names a plain function, which nothing defines",
                "define the friend inside its class, or declare it as a template"};
        if ((has(words, "const") && !contains(place.head, "*")) && !has(words, "extern") &&
            !place.tail.starts_with('(') && !has(words, "static") && !place.head.ends_with("::") && !on_device_)
            return Diagnosis{"symbol-is-private", defines + " as const, which in C++ keeps it to that file",
                             "write `extern` before the definition, or include there the header that does"};
        if (has(words, "template") && contains(printed_.substr(0, printed_.find('(')), "<"))
            return Diagnosis{
                "template-not-instantiated",
                fmt::format("{} as a template, and nothing there makes the instance that {} uses", defines, user()),
                fmt::format("add `template {}{};` to {}, or move the definition to the header",
                            has(words, "__global__")   ? "__global__ "
                            : has(words, "__device__") ? "__device__ "
                                                       : "",
                            printed_, place.file)};
        if (has(words, "static") && has(words, "constexpr") && !place.tail.starts_with('(') && contains(printed_, "::"))
            return Diagnosis{"newer-standard",
                             defines + " in its class, which counts as a definition only from C++17 on",
                             "set std = \"c++17\""};
        if (has(words, "static") && !place.tail.starts_with('(') && contains(printed_, "::"))
            return undefined_member(place);
        if (has(words, "inline") || has(words, "__forceinline__") || has(words, "constexpr") || has(words, "static"))
            return Diagnosis{"symbol-is-private", defines + " as inline or static, so other files cannot link to it",
                             "remove that word, or move the definition to the header"};
        if (const std::string code = code_in(place.file);
            place.file != user_ && !has_other_form && place.conditions.empty() && !on_device_ &&
            contains(join(split(code.substr(0, start_of_line(code, place.line + 1)), " \n"), ""), "namespace{"))
            return Diagnosis{"symbol-is-private",
                             defines + " in an unnamed namespace, so other files cannot link to it",
                             "move it out of that"};
        if (on_device_ != has(words, "__device__") && !has(words, "__global__") && !has(words, "__constant__") &&
            !(has(words, "__host__") && !on_device_) && !contains(upper(place.head), "DEV"))
            return Diagnosis{"host-against-device",
                             fmt::format("{} for the {} alone", defines, on_device_ ? "host" : "device"),
                             "mark it __host__ __device__, in a .cu file"};
        const std::string qualified = parse_source_name(printed_).qualified;
        if (const size_t scope = qualified.rfind("::");
            scope != std::string::npos && (!has_other_form || on_device_) && !place.head.ends_with("::") &&
            place.tail.starts_with('(') && scope_at(place.file, place.line).empty() && place.conditions.empty())
            return Diagnosis{
                "signature-differs",
                fmt::format("{} outside `{}`, and so as another function; a `using namespace` does not change that",
                            defines, qualified.substr(0, scope)),
                "define it as `" + qualified + "`"};
        if (!place.conditions.empty() && !has_other_form)
            return Diagnosis{"condition-not-met",
                             fmt::format("{} only under `{}`", defines, join(place.conditions, "` and `")),
                             "meet that condition, with `defines` or `archs`; or put the call under it too"};
    }
    return std::nullopt;
}

std::vector<CodePlace> SymbolSearch::definitions_included_by(const Strings& sources) const {
    std::vector<CodePlace> places;
    for (const auto& place : definitions_in(inquiry_.surroundings.project_headers(), 8)) {
        const auto includes_it = [&](const auto& source) { return line_that_includes(source, place.file).has_value(); };
        if (!place.tail.starts_with('(') || match_any(place.head, {"inline", "template", "constexpr"}) ||
            !place.conditions.empty() || !scope_at(place.file, place.line).empty() ||
            std::ranges::any_of(inquiry_.owner.target.sources, includes_it))
            continue;
        if (const auto source = std::ranges::find_if(sources, includes_it); source != sources.end())
            places.push_back({*source, line_that_includes(*source, place.file).value_or(1), place.head, place.tail});
    }
    return places;
}

Finding SymbolSearch::in_left_out_source() {
    Strings files = inquiry_.surroundings.project_files();
    std::erase_if(files, [&](const auto& file) {
        return language_of(file) == Language::unknown || has(inquiry_.owner.target.sources, file) ||
               std::ranges::any_of(inquiry_.objects, [&](const auto& entry) { return entry.second == file; });
    });
    auto places = definitions_in(files, 8);
    if (places.empty()) places = definitions_included_by(files);
    for (const auto& place : places) {
        if ((has(words_of(place.head), "static") && !contains(printed_, "::")) || !has_its_parameter_count(place))
            continue;
        const std::string defines = fmt::format("{} defines `{}`", place.text(), word_);
        for (const auto& table : inquiry_.owner.target.file_settings) {
            if (table.covers(place.file) && (table.is_off || table.limits_archs()))
                return Diagnosis{"source-left-out",
                                 fmt::format("{}, and the `{}` at {} leaves it out", defines,
                                             table.is_off ? "when" : "archs", table.where),
                                 "give that entry a `provides` macro, and put the call under it"};
        }
        for (const auto& other : inquiry_.configuration.project.targets) {
            if (has(other.sources, place.file) &&
                (inquiry_.owner.target.is_final()
                     ? !other.is_final() && other.kind != TargetKind::module
                     : other.kind == TargetKind::device || other.kind == TargetKind::internal))
                return Diagnosis{"source-left-out", fmt::format("{}, and belongs to `{}`", defines, other.name),
                                 "add \"" + other.name + "\" to `deps`"};
        }
        append_new(inquiry_.sources_to_add, {place.file});
        return Diagnosis{"source-left-out", defines + ", and is not in `sources`",
                         "add \"" + place.file + "\" to `sources`"};
    }
    return std::nullopt;
}

Finding SymbolSearch::renamed_by_macro() {
    Strings files = inquiry_.surroundings.project_headers();
    if (!is_library(user_)) files.push_back(user_);
    for (const auto& file : files) {
        for (const auto& macro : macros_standing_for(file, word_)) {
            if (!find_in(inquiry_.owner.target.sources, macro, Mention::definition).empty())
                return Diagnosis{
                    "signature-differs",
                    fmt::format(
                        "a macro in {} renames `{}` to `{}`, and the file that defines it does not see that macro",
                        file, macro, word_),
                    "let both files see it, or neither"};
        }
    }
    return std::nullopt;
}

Finding SymbolSearch::in_another_language() {
    const std::string name = lower(word_.substr(0, word_.find_last_not_of('_') + 1));
    for (const auto& file : inquiry_.surroundings.project_files()) {
        if (has(Strings{".s", ".asm", ".f", ".f90", ".f95", ".cuf", ".rs", ".zig", ".ispc"},
                lower(extension_of(file))) &&
            find_word(lower(try_read_file(file).value_or("")), name) != std::string::npos)
            return Diagnosis{"source-in-another-language",
                             fmt::format("{} has `{}`, and cudapack compiles only CUDA, C++ and C", file, word_),
                             "build it into an archive with its own tool, and name that in `links`"};
    }
    return std::nullopt;
}

Diagnosis SymbolSearch::nowhere() {
    for (const auto& [symbol, where] : on_device_ ? decltype(defined_)() : defined_) {
        if (symbol.is_global && !symbol.is_vague && symbol.name != symbol_ &&
            word_for(readable_name(symbol.name)) == word_ && !contains(symbol.name, "__device_stub"))
            return {"signature-differs",
                    fmt::format("{} asks for `{}`; the nearest that the link has is `{}`, in {}", user(), printed_,
                                readable_name(symbol.name), where),
                    "if that is meant, give both one declaration, with the same macros; if not, define it or link what "
                    "does"};
    }
    Strings files = inquiry_.surroundings.project_headers();
    for (const auto& place : definitions_in(files, 8)) {
        if (!has_its_parameter_count(place)) continue;
        // Within one header, the inline one would be another overload.
        if (place.conditions.empty() && place.tail.starts_with('(') && has(words_of(place.head), "inline") &&
            !is_library(user_) && !line_that_includes(user_, place.file) &&
            find_in(files, word_, Mention::function).size() > 1)
            return {"missing-include",
                    fmt::format("{} defines `{}` as inline, and {} includes only a declaration", place.text(), word_,
                                user()),
                    fmt::format("include {} there", file_name(place.file))};
        if (!place.conditions.empty() && match_any(place.head, {"template <>", "template<>"}))
            return {"condition-not-met",
                    fmt::format("nothing defines `{}`; {} specializes it only under `{}`", printed_, place.text(),
                                place.conditions.back()),
                    "give that an #else with a specialization for the rest, or put its uses under the same condition"};
        if (!place.conditions.empty() && place.tail.starts_with('('))
            return {
                "condition-not-met",
                fmt::format("{} defines `{}` only under `{}`", place.text(), word_, join(place.conditions, "` and `")),
                "meet that condition in exactly one source, before its #include"};
    }
    if (!is_library(user_)) files.push_back(user_);
    const std::string name = printed_.substr(0, printed_.find('('));
    for (const auto& file : word_ == "operator" && !name.ends_with('>') && contains(printed_.substr(name.size()), "<")
                                ? files
                                : Strings()) {
        for (const auto& line : split(code_if_it_has(file, "friend"), "\n")) {
            if (match_sign(line, "friend..." + unqualified(name) + "(...;") && !contains(line, "{"))
                return {"template-not-instantiated",
                        fmt::format("a class template in {} declares `{}` as a plain friend, which no template defines",
                                    file, printed_),
                        "define the friend inside its class, or declare it as a template"};
        }
    }
    auto declared = find_in(files, word_, Mention::declaration, 32);
    // A class has the name of its constructors, and one of many overloads is meant.
    std::ranges::stable_sort(declared, {}, [&](const CodePlace& place) {
        return !(place.tail.starts_with('(') && has_its_parameter_count(place)) && contains(printed_, "(");
    });
    if (!declared.empty() && has(words_of(declared[0].head), "static") && !declared[0].tail.starts_with('('))
        return undefined_member(declared[0]);
    const std::string uses = fmt::format("{} uses `{}`{}", user(), printed_,
                                         declared.empty() ? "" : ", which " + declared[0].text() + " declares");
    if (!declared.empty() && has(words_of(declared[0].head), "virtual") && !contains(printed_, "::~"))
        return {"symbol-nowhere", uses + " as virtual, so its class's table needs it, and no source defines it",
                "define it, or make it pure with = 0"};
    if (const auto others = definitions_in(inquiry_.owner.target.sources); !others.empty())
        return {"signature-differs",
                fmt::format("{}; {} defines only `{}`", uses, others[0].text(), others[0].declaration(word_)),
                "if that is meant, give it the same scope, parameters and marks; if not, define the other too"};
    for (const auto& place : find_in(inquiry_.owner.target.sources, word_, Mention::declaration)) {
        if (on_device_ && has(words_of(place.head), "extern") && !place.tail.starts_with('('))
            return {"symbol-nowhere",
                    fmt::format("with `extern`, {} only declares `{}`, and no source defines it", place.text(), word_),
                    "add the source that does to `sources`; or, if there is none, give it a first value there, as with "
                    "= {}"};
    }
    if (on_device_)
        return {"symbol-nowhere", uses + ", on the GPU, and no source defines it as __device__",
                "define it so; a host library's functions cannot be called from device code"};
    Strings own_libraries = libraries_;
    std::erase_if(own_libraries, [&](const auto& path) { return path == user_ || path.starts_with("/usr/"); });
    return {"symbol-nowhere",
            uses + ", and no file in the project and no library on this machine defines it" +
                (own_libraries.empty() ? "" : ", not even " + listed(own_libraries)),
            !declared.empty() && own_libraries.empty() && inquiry_.is_others(declared[0].file)
                ? "install or build the library of those headers, and add it to `links` and `link-dirs`; or define it "
                  "in one source"
            : contains(printed_, "::~") ? "define it, as even a pure virtual destructor is called"
            : own_libraries.empty()
                ? "define it in one source, or add the library that has it to `links` and `link-dirs`; or remove its "
                  "use"
                : "link a version or a configuration of that library which has it; or define it, or remove its use"};
}

}  // namespace cudapack
