// The order in which a failed link is looked into.

#include <fmt/core.h>

#include "cudapack/explain/binaries.hpp"

namespace cudapack {
namespace {

/// One file often accounts for dozens of errors, and this is far quicker to find out than a search of the project.
bool is_accounted_for(const Inquiry& inquiry, const Message& error) {
    const auto undefined =
        match_any(error.text, {"undefined reference to `{name}'", "Undefined reference to '{name}'"});
    return undefined && !find_in(inquiry.sources_to_add, word_for(undefined->at("name")), Mention::definition).empty();
}

void name_the_other_sources(const Strings& sources, Diagnosis& first) {
    const Strings others(sources.begin() + 1, sources.end());
    first.cause += fmt::format("; more of what is missing is in {}", listed(others));
    first.fix = fmt::format("add {} to `sources`", between(quoted_list(sources), "[", "]"));
}

}  // namespace

Diagnoses explain_link(Inquiry& inquiry) {
    // This reads every listed library, and says the same of each error.
    if (const Finding odd = contains(inquiry.errors[0].text, "there is no library")
                                ? std::nullopt
                                : explain_odd_file(inquiry, inquiry.errors[0]))
        return {*odd};
    constexpr size_t most_searches = 12;
    size_t searches = 0;
    Diagnoses diagnoses;
    size_t of_sources = 0;
    for (const auto& error : inquiry.errors) {
        if (searches == most_searches) break;
        if (is_accounted_for(inquiry, error)) continue;
        const size_t sources = inquiry.sources_to_add.size();
        const Finding finding =
            first_finding(inquiry, error,
                          {explain_known_message, explain_missing_library, explain_undefined_symbol,
                           explain_duplicate_symbol, explain_relocation, explain_link_flag, explain_common_message});
        const bool adds_source = inquiry.sources_to_add.size() > sources;
        if (adds_source && sources > 0) continue;
        if (adds_source) of_sources = diagnoses.size();
        ++searches;
        if (finding &&
            std::ranges::none_of(diagnoses, [&](const Diagnosis& known) { return known.fix == finding->fix; }))
            diagnoses.push_back(*finding);
        if (diagnoses.size() == most_diagnoses) break;
    }
    if (inquiry.sources_to_add.size() > 1) name_the_other_sources(inquiry.sources_to_add, diagnoses.at(of_sources));
    return diagnoses;
}

}  // namespace cudapack
