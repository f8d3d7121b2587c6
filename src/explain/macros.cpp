// Where the macros of a condition get their values, and what would change them.

#include <fmt/core.h>

#include "cudapack/base/path.hpp"
#include "cudapack/explain/inquiry.hpp"

namespace cudapack {
namespace {

bool asks_if_defined(const std::string& condition, const std::string& macro) {
    return match_any(replace_all(condition, " ", ""), {"def" + macro, "defined(" + macro, "defined" + macro})
        .has_value();
}

MacroFacts of_the_manifest(Inquiry& inquiry, const std::string& condition, const std::string& macro,
                           const std::string& value) {
    const std::string fact = fmt::format("the manifest sets {} to {}", macro, value.empty() ? "nothing" : value);
    if (asks_if_defined(condition, macro))
        return {fact + (value == "0" ? ", which still counts as defined" : ""), "take " + macro + " out of `defines`"};
    if (is_identifier(value) && condition.starts_with('#') && value != "true" &&
        find_in(inquiry.read, value, Mention::macro).empty())
        return {fact + ", a word that #if takes for 0",
                find_word(condition, value) == std::string::npos
                    ? "set " + macro + " = 1 in `defines`"
                    : "make " + value + " and its kin macros, each with a number of its own"};
    return {fact, "give " + macro + " another value in `defines`"};
}

MacroFacts of_a_file(const Inquiry& inquiry, const CodePlace& place, const std::string& condition,
                     const std::string& macro, const CodePlace& definition) {
    const std::string value = definition.tail.empty() ? "" : " as " + definition.tail.substr(0, 80);
    if (definition.file.starts_with('<')) {
        const bool is_nvccs = contains(macro, "CUDA") || contains(macro, "NVCC");
        const bool is_cuda = inquiry.unit->language == Language::cuda;
        return {fmt::format("{} defines {}{}",
                            is_nvccs  ? "nvcc"
                            : is_cuda ? "the host compiler, even under nvcc,"
                                      : "the compiler",
                            macro, value),
                ""};
    }
    const std::string fact = fmt::format("{} defines {}{}", definition.text(), macro, value);
    if (inquiry.is_toolkits(definition.file)) return {fact, ""};
    if (match_any(macro, {"VER", "MAJOR", "MINOR"}))
        return {fact, fmt::format("build with a version of {} that passes that test, or with a version of this code "
                                  "that accepts this one",
                                  file_name(definition.file))};
    if (inquiry.is_others(definition.file)) return {fact, "use a build of that library which is configured otherwise"};
    if (!asks_if_defined(condition, macro)) return {fact, "change that definition"};
    if (definition.file == normalized(place.file) || !is_header_name(place.file) || inquiry.is_foreign(place.file))
        return {fact, "remove the #define at " + definition.text()};
    return {fact, fmt::format("include {} before {}, or only one of the two; or remove that definition",
                              file_name(place.file), file_name(definition.file))};
}

std::optional<MacroFacts> of_an_undefined_one(Inquiry& inquiry, const CodePlace& place, const std::string& condition,
                                              const std::string& macro) {
    const std::string zero = asks_if_defined(condition, macro) ? "" : ", so it counts as 0";
    const auto later = inquiry.preprocessed().first_definition(macro);
    if (later && later->file != normalized(place.file))
        return MacroFacts{fmt::format("{} is not defined there{}, although {} defines it", macro, zero, later->text()),
                          fmt::format("include {} before {}", file_name(later->file), place.text())};
    for (const auto& other : find_in(inquiry.surroundings.project_headers(), macro, Mention::macro)) {
        if (other.conditions.empty() && !inquiry.was_read(other.file))
            return MacroFacts{fmt::format("{} would define {}, and is not included{}", other.text(), macro, zero),
                              fmt::format("include {} first, or in place of {}", other.file, file_name(place.file))};
    }
    for (const auto& other : find_in(inquiry.read, macro, Mention::macro)) {
        if (const auto guard = guard_taken_from(inquiry, other))
            return MacroFacts{fmt::format("{} would define {}, and is skipped, since {} defines its guard, {}",
                                          other.text(), macro, guard->second.text(), guard->first),
                              fmt::format("if {} stands in for that header, define {} there too; if not, give it "
                                          "another guard",
                                          guard->second.file, macro)};
    }
    if (const std::string header = header_with_version(macro); !header.empty() && !inquiry.preprocessed().is_empty())
        return MacroFacts{fmt::format("only <{}> defines {}, and is not included{}", header, macro, zero),
                          fmt::format("include <{}> above it", header)};
    const std::string kin = "#define " + macro.substr(0, macro.rfind('_') + 1);
    for (const auto& file : macro.starts_with("HAVE_") ? inquiry.own_files_read() : Strings()) {
        if (contains(code_if_it_has(file, kin), kin))
            return MacroFacts{
                fmt::format("{} lists the parts that were configured, and {} is not among them", file, macro),
                "configure it with that part, and add the part's headers and sources; or leave out what needs it"};
    }
    if (zero.empty() || !condition.starts_with('#') || inquiry.preprocessed().is_empty()) return std::nullopt;
    return MacroFacts{"nothing defines " + macro + zero, ""};
}

/// What is known of one macro, and the way out that follows from it.
std::optional<MacroFacts> facts_of(Inquiry& inquiry, const CodePlace& place, const std::string& condition,
                                   const std::string& macro) {
    const auto definition = inquiry.preprocessed().macro_at(macro, place.file, place.line);
    const auto value = inquiry.value_in_flags(macro);
    if (value && (!definition || definition->file.starts_with('<')))
        return of_the_manifest(inquiry, condition, macro, *value);
    if (!definition) return of_an_undefined_one(inquiry, place, condition, macro);
    if (definition->tail.starts_with('(') && contains(condition, macro + "(")) return std::nullopt;
    return of_a_file(inquiry, place, condition, macro, *definition);
}

}  // namespace

std::string header_with_version(const std::string& macro) {
    static const std::map<std::string, std::string> headers = {{"CUDA_VERSION", "cuda.h"},
                                                               {"CUDART_VERSION", "cuda_runtime_api.h"},
                                                               {"THRUST_VERSION", "thrust/version.h"},
                                                               {"CUB_VERSION", "cub/version.cuh"},
                                                               {"CUDNN_MAJOR", "cudnn.h"},
                                                               {"CUDNN_VERSION", "cudnn.h"}};
    return headers.contains(macro) ? headers.at(macro) : "";
}

MacroFacts macros_behind(Inquiry& inquiry, const CodePlace& place, const std::string& condition) {
    constexpr size_t most = 3;
    Strings facts;
    MacroFacts all;
    for (const auto& word : words_of(condition)) {
        const bool is_macro_name = (word == upper(word) || word.starts_with("__") || inquiry.value_in_flags(word)) &&
                                   !word.starts_with("__has_");
        const auto one =
            facts.size() < most && is_macro_name ? facts_of(inquiry, place, condition, word) : std::nullopt;
        if (!one) continue;
        facts.push_back(one->text);
        // Where either of two macros meets the condition, both must go.
        const std::string joint =
            asks_if_defined(condition, word) && contains(condition, "||") && !contains(condition, "!defined(" + word)
                ? ", and "
                : "; or ";
        if (!contains(all.fix, one->fix)) all.fix += (all.fix.empty() ? "" : joint) + one->fix;
    }
    all.text = facts.empty() ? "" : "; " + listed(facts);
    return all;
}

}  // namespace cudapack
