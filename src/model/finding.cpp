#include "cudapack/model/finding.hpp"

#include <fmt/core.h>

#include <array>

#include "cudapack/base/quote.hpp"

namespace cudapack {
namespace {

/// As the manifest has them.
std::string entries_text(Key key, const Strings& values) {
    Strings entries;
    for (const auto& value : values) {
        const size_t equals = value.find('=');
        if (key == Key::defines) {
            entries.push_back(value.substr(0, equals) + " = " + string_literal(value.substr(equals + 1)));
        } else {
            entries.push_back(string_literal(value));
        }
    }
    return join(entries, ", ");
}

struct StepInWords {
    std::string operator()(const SetKey& step) const {
        const std::string entries = entries_text(step.key, step.values);
        const std::string assignment =
            key_name(step.key) + " = " + (step.key == Key::archs ? "[" + entries + "]" : entries);
        if (step.file.empty()) return "set " + assignment;
        return fmt::format("add {{ files = {}, {} }} to `sources`", string_literal(step.file), assignment);
    }
    std::string operator()(const AddToKey& step) const {
        return fmt::format("add {} to `{}`", entries_text(step.key, step.values), key_name(step.key));
    }
    std::string operator()(const RemoveFromKey& step) const {
        return fmt::format("remove {} from `{}`", entries_text(step.key, step.values), key_name(step.key));
    }
    std::string operator()(const AddInclude& step) const {
        return fmt::format("add {} at the top of {}", step.directive(), step.file);
    }
    std::string operator()(const RunCommand& step) const { return "run `" + shell_join(step.argv) + "`"; }
};

}  // namespace

std::string key_name(Key key) {
    constexpr std::array names = {"archs",         "std",       "language",     "cuda",    "cudart",     "rdc",
                                  "host-compiler", "sources",   "include-dirs", "defines", "nvcc-flags", "host-flags",
                                  "links",         "link-dirs", "deps",         "imports"};
    return names.at(static_cast<size_t>(key));
}

std::string describe(const Remedy& remedy) {
    Strings steps;
    for (const RemedyStep& step : remedy) steps.push_back(std::visit(StepInWords(), step));
    return join(steps, ", and ");
}

}  // namespace cudapack
