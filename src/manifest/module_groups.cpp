#include "cudapack/manifest/module_groups.hpp"

#include <fmt/format.h>

#include "cudapack/base/error.hpp"
#include "cudapack/base/path.hpp"

namespace cudapack {
namespace {

/// A name must start with a letter, which the table's own name then provides.
std::string member_name(const Target& table, const std::string& source) {
    const std::string stem = stem_of(source);
    const bool starts_with_letter = !stem.empty() && std::isalpha(static_cast<unsigned char>(stem[0])) != 0;
    return to_identifier(starts_with_letter ? stem : table.name + "_" + stem);
}

}  // namespace

void split_module_groups(Project& project) {
    std::map<std::string, std::string>
        owners;  // in words; Rust's constants and Cargo's variables have the names in capitals
    for (const auto& target : project.targets) owners[upper(target.name)] = "the target at " + target.where;

    std::vector<Target> targets;
    for (const Target& table : project.targets) {
        if (table.group.empty()) {
            targets.push_back(table);
            continue;
        }
        if (table.exports) {
            throw usage_error(table.location_of("kernels"), "`kernels` cannot go with `each = true`",
                              "give the file that needs it a [module.NAME] of its own");
        }
        Target member = table;
        member.sources.clear();
        // One of the table's own files may have its name.
        owners.erase(upper(table.name));
        for (const auto& source : table.sources) {
            member.name = member_name(table, source);
            member.sources = {source};
            if (const auto [owner, is_new] = owners.emplace(upper(member.name), source); !is_new) {
                throw usage_error(table.location_of("sources"),
                                  fmt::format("{} would be the module `{}`, and {} has that name already", source,
                                              member.name, owner->second),
                                  fmt::format("rename one of them; or leave the file out with \"!{}\", and give it a "
                                              "[module.NAME] of its own",
                                              source));
            }
            targets.push_back(member);
        }
        owners.emplace(upper(table.name), "the target at " + table.where);
    }
    std::ranges::sort(targets, {}, &Target::name);
    project.targets = std::move(targets);
}

}  // namespace cudapack
