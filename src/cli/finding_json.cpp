#include "cudapack/cli/finding_json.hpp"

#include <array>

#include "cudapack/explain/failure.hpp"

namespace cudapack {
namespace {

struct StepAsJson {
    nlohmann::json operator()(const SetKey& step) const {
        nlohmann::json json = {{"do", "set"}, {"key", key_name(step.key)}, {"values", step.values}};
        if (!step.file.empty()) json["file"] = step.file;
        return json;
    }
    nlohmann::json operator()(const AddToKey& step) const {
        return {{"do", "add"}, {"key", key_name(step.key)}, {"values", step.values}};
    }
    nlohmann::json operator()(const RemoveFromKey& step) const {
        return {{"do", "remove"}, {"key", key_name(step.key)}, {"values", step.values}};
    }
    nlohmann::json operator()(const AddInclude& step) const {
        return {{"do", "include"}, {"file", step.file}, {"header", step.header}};
    }
    nlohmann::json operator()(const RunCommand& step) const { return {{"do", "run"}, {"command", step.argv}}; }
};

/// The file's first line, with the #include above it. A byte order mark must stay in front.
nlohmann::json edit_for(const AddInclude& include) {
    std::string text = line_of(include.file, 1);
    constexpr std::string_view mark = "\xEF\xBB\xBF";
    text.insert(text.starts_with(mark) ? mark.size() : 0, include.directive() + "\n");
    return {{"file", include.file}, {"line", 1}, {"text", text}};
}

}  // namespace

nlohmann::json finding_json(const Finding& finding) {
    constexpr std::array evidence_names = {"trial", "disk", "symbols", "history", "message"};
    static_assert(evidence_names.size() == std::variant_size_v<Evidence>);
    nlohmann::json json = {{"kind", finding.kind},
                           {"cause", finding.cause},
                           {"evidence", evidence_names.at(finding.evidence.index())},
                           {"fix", describe(finding.remedy)},
                           {"remedy", nlohmann::json::array()},
                           {"tried", finding.compiles_with_remedy()}};
    for (const RemedyStep& step : finding.remedy) {
        json["remedy"].push_back(std::visit(StepAsJson(), step));
        if (const auto* include = std::get_if<AddInclude>(&step)) json["edit"] = edit_for(*include);
    }
    return json;
}

}  // namespace cudapack
