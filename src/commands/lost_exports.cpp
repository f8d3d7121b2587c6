#include "cudapack/commands/lost_exports.hpp"

#include <fmt/core.h>

#include <set>
#include "cudapack/base/path.hpp"
#include "cudapack/explain/libraries.hpp"
#include "cudapack/model/description.hpp"
#include "cudapack/os/files.hpp"

namespace cudapack {
namespace {

std::string description_in(const std::string& out_dir, const std::string& target) {
    return try_read_file(path_join(out_dir, target + ".json")).value_or("");
}

/// Each one's symbol, by name. None if the description is damaged.
std::map<std::string, std::string> exports_in(const std::string& description) {
    std::map<std::string, std::string> exports;
    try {
        for (const auto& function : parse_artifact(description).api.functions) exports[function.name] = function.symbol;
    } catch (const std::exception&) {
        exports.clear();
    }
    return exports;
}

std::set<std::string> symbols_defined_in(const Strings& objects) {
    std::set<std::string> names;
    for (const auto& object : objects) {
        for (const Symbol& symbol : symbols_in(object, "")) {
            if (symbol.is_defined && symbol.is_global) names.insert(symbol.name);
        }
    }
    return names;
}

}  // namespace

EarlierExports::EarlierExports(const Configuration& configuration, std::string out_dir)
    : configuration_(configuration), out_dir_(std::move(out_dir)) {
    for (const auto& target : configuration.selected) descriptions_[target] = description_in(out_dir_, target);
}

void EarlierExports::report_lost(const Explainer& explainer, Observer& observer) const {
    for (const auto& [name, before] : descriptions_) {
        const std::string after = description_in(out_dir_, name);
        if (before.empty() || after.empty() || before == after) continue;
        const Target& target = configuration_.targets.at(name).target;
        const auto now = exports_in(after);
        Strings hidden;
        Strings gone;
        bool hides_cxx = false;
        std::optional<std::set<std::string>> defined;
        for (const auto& [function, symbol] : exports_in(before)) {
            if (now.contains(function)) continue;
            if (!defined) defined = symbols_defined_in(explainer.objects_of(name));
            if (defined->contains(symbol)) {
                hidden.push_back("`" + function + "`");
                hides_cxx = hides_cxx || symbol != function;
            } else {
                gone.push_back("`" + function + "`");
            }
        }
        const bool has_c_rule = hides_cxx && !target.exports &&
                                std::ranges::any_of(now, [](const auto& one) { return one.first == one.second; });
        if (!gone.empty()) observer.inform(fmt::format("`{}` no longer exports {}", name, listed(gone)));
        if (!hidden.empty())
            observer.warn(fmt::format("`{}` no longer exports {}, which its sources still define{}", name,
                                      listed(hidden),
                                      has_c_rule ? "\n  help: once there is an extern \"C\" function, only those are "
                                                   "exported; set exports = [\"*\"] to keep both"
                                                 : ""));
    }
}

}  // namespace cudapack
