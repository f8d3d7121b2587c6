// Warnings that a flag or a #pragma has made errors.

#include <fmt/core.h>

#include "cudapack/explain/flags.hpp"

namespace cudapack {

Finding explain_promoted_warning(Inquiry& inquiry, const Message& error) {
    const auto gccs = match_any(error.lines[0], {"[-Werror={name}]", "[-Werror,-W{name}]"});
    const auto nvccs = match_sign(error.lines[0], "error #{name}-D");
    if ((!gccs && !nvccs) || contains(error.text, "style of line directive")) return std::nullopt;
    Flags flags = suspect_flags(*inquiry.unit->flags);
    std::erase_if(flags, [](const Strings& flag) { return !contains(join(flag, ""), "error"); });
    const std::string name = split((gccs ? *gccs : *nvccs).at("name"), "=").at(0);
    const std::string relief = gccs ? "-Wno-error=" + name : "-diag-suppress=" + name;
    const bool is_by_pragma = gccs && flags.empty() && !inquiry.is_others(error.file);
    if (!is_by_pragma && !helps(inquiry.trials.run(gccs ? SettingsChange{.host_flags = {relief}}
                                                        : SettingsChange{.nvcc_flags = {relief}})))
        return std::nullopt;
    const std::vector<std::pair<Strings, std::string>> mends = {
        {{"unused", "never referenced", "never used"}, "remove it, or mark it [[maybe_unused]]"},
        {{"sign", "conversion", "narrowing", "truncat"}, "give both sides one type, or cast"},
        {{"deprecated"}, "use what its declaration offers in its place"},
        {{"uninitialized", "before its value is set"}, "give it a first value"},
        {{"missing return", "reaches end of non-void", "no return statement"}, "return a value on every path"},
        {{"format"}, "give a literal format that fits the arguments' types"},
        {{"reorder", "initialized after"}, "list the initializers in the order of the members"},
        {{"is not defined, evaluates"}, "test it with defined() first"},
        {{"alignment...is different"},
         "`extern __shared__` arrays of one name are one variable, so give them different names or one alignment"},
        {{"missing initializer"}, "give every member a value"},
        {{"shadow"}, "rename the inner one"},
        {{"ignored", "does not apply"}, "remove the word that it names"}};
    const auto mend =
        std::ranges::find_if(mends, [&](const auto& one) { return match_any(error.text, one.first).has_value(); });
    const std::string mended = mend == mends.end() ? "change the code that it warns of" : mend->second;
    const std::string warning = error.text.substr(0, std::min<size_t>(200, error.text.rfind(" [-W")));
    if (is_by_pragma)
        return Diagnosis{
            "warning-as-error",
            fmt::format("the warning at {} is made an error by a #pragma GCC diagnostic: {}", error.place(), warning),
            mended};
    if (flags.empty()) return std::nullopt;
    const std::string pass = fmt::format("add \"{}\" to `{}`, which lets this warning alone pass", relief,
                                         gccs ? "host-flags" : "nvcc-flags");
    return Diagnosis{
        "warning-as-error",
        fmt::format("the warning at {1} is made an error by {0}: {2}", spelt(flags), error.place(), warning),
        inquiry.is_others(error.file) ? pass : mended + "; or " + pass};
}

}  // namespace cudapack
