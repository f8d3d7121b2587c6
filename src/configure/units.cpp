#include "cudapack/configure/units.hpp"

#include <fmt/core.h>

#include "cudapack/base/quote.hpp"
#include "cudapack/configure/archs.hpp"
#include "cudapack/configure/includes.hpp"
#include "cudapack/driver/user_flags.hpp"
#include "cudapack/manifest/checks.hpp"

namespace cudapack {
namespace {

using Tables = std::vector<const FileSettings*>;

FlagFiles flag_files(FileTable& files) {
    const auto words_in = [&files](const std::string& path, bool is_nvccs) {
        if (is_generated(path))
            throw usage_error({},
                              "flags cannot come from " + path + ", since they are read before anything is generated",
                              "generate a header instead");
        files.observe(path);
        const std::string text = read_file(path);
        Strings words = shell_split(join(split(text, "\r\n"), " ")).value_or(split(text, " \t\r\n"));
        if (is_nvccs) check_flags_have_no_key(words, path);
        return words;
    };
    return {[](const std::string& path) { return is_generated(path) || stamp_of(path).is_file(); }, words_in};
}

std::shared_ptr<const UserFlags> flags_for(const Configured& configured, const std::string& source,
                                           const Tables& tables, FileTable& files) {
    const Target seen = configured.target.as_seen_by(source);
    UserFlags flags = read_flags(seen, files);
    const auto of_the_link = [](const UserFlags& one) {
        return std::tie(one.toolchain, one.link.merge, one.link.libraries, one.link.folders, one.link.link_only,
                        one.effects.per_thread_stream);
    };
    if (of_the_link(flags) != of_the_link(configured.flags)) {
        throw usage_error(seen.location_of("host-flags"),
                          "flags for the link, the toolchain or the default stream cannot differ by file",
                          "move them to the target");
    }
    for (const FileSettings* table : tables)
        flags.variant += fmt::format("-{}", table - configured.target.file_settings.data());
    check_toolkit_headers(seen, flags, configured.chain, files);
    return std::make_shared<const UserFlags>(std::move(flags));
}

}  // namespace

UserFlags read_flags(const Target& target, FileTable& files) { return read_user_flags(target, flag_files(files)); }

void make_units(Configured& configured, FileTable& files, Strings& notes) {
    Target& target = configured.target;
    Strings left_out;
    std::vector<Tables> tables_of_units;
    for (const auto& source : target.sources) {
        Unit unit{source, target.language_of(source), configured.archs};
        Tables tables;
        for (const auto& table : target.file_settings) {
            if (table.is_off || !table.covers(source)) continue;
            tables.push_back(&table);
            if (!table.limits_archs()) continue;
            unit.archs = table.select(unit.archs);
            for (const auto& arch : unit.archs) check_arch(arch, table.where, configured.chain.toolkit);
        }
        if (unit.archs.empty()) {
            left_out.push_back(source);
            continue;
        }
        for (const FileSettings* table : tables) {
            if (!table->provides.empty() && !std::exchange(target.provides[table->provides], true))
                target.compile.defines.push_back(table->provides + "=1");
        }
        unit.stands_alone = unit.has_device_code() && unit.archs != configured.archs;
        configured.units.push_back(std::move(unit));
        tables_of_units.push_back(std::move(tables));
    }
    configured.flags.defines = target.compile.defines;
    std::map<Tables, std::shared_ptr<const UserFlags>> flags;
    for (size_t i = 0; i < tables_of_units.size(); ++i) {
        auto& shared = flags[tables_of_units[i]];
        if (shared == nullptr) shared = flags_for(configured, configured.units[i].source, tables_of_units[i], files);
        configured.units[i].flags = shared;
    }
    if (left_out.empty()) return;
    const std::string archs = join(arch_names(configured.archs), ", ");
    if (configured.units.empty())
        throw usage_error(target.location_of("sources"), "no source of `" + target.name + "` can be built for " + archs,
                          "add an architecture that its files allow");
    std::erase_if(target.sources, [&](const auto& source) { return std::ranges::binary_search(left_out, source); });
    const std::string others = left_out.size() > 1 ? fmt::format(" and {} more", left_out.size() - 1) : "";
    notes.push_back(
        fmt::format("`{}` leaves out {}{}, which cannot be built for {}", target.name, left_out[0], others, archs));
}

}  // namespace cudapack
