#include "cudapack/manifest/source_list.hpp"

#include "cudapack/base/path.hpp"
#include "cudapack/manifest/checks.hpp"
#include "cudapack/manifest/manifest.hpp"
#include "cudapack/manifest/sources.hpp"

namespace cudapack {
namespace {

void read_file_archs(const FieldReader& fields, const Value& value, FileSettings& settings) {
    if (value.kind != Value::Kind::string) {
        for (const auto& arch : fields.archs(value)) {
            const auto parsed = parse_arch(arch.text);
            if (!parsed)
                fields.fail(value, "a file cannot be built for `" + arch.text + "` alone", "name its architectures");
            settings.archs.push_back(*parsed);
        }
        return;
    }
    // Each clause's architecture may be spelt in any way, and becomes its number.
    Strings clauses;
    for (const auto& clause : split(value.text, ",")) {
        const size_t start = std::min(clause.find_first_not_of("<>=! "), clause.size());
        const auto arch = parse_arch(clause.substr(start));
        clauses.push_back(arch && arch->suffix == 0 ? clause.substr(0, start) + std::to_string(arch->number) : "?");
    }
    settings.arch_requirement = join(clauses, ",");
    if (clauses.empty() || !meets_requirement({}, settings.arch_requirement))
        fields.fail(value, describe(value) + " is no requirement on architectures",
                    R"(write ">=89", ">=80, <100" or ["sm_90a"])");
}

/// Whether the pattern leads into something that is not installed. Any other that matches nothing is a mistake.
bool is_absent(const FieldReader& fields, const Value& item) {
    const std::string pattern = fields.pattern(item, "files");
    if (pattern.starts_with('!'))
        return fields.matches(pattern.substr(1)).empty() && fields.matches(path_join(pattern.substr(1), "**")).empty();
    const auto is_empty = [](const auto& path) { return stamp_of(path).is_folder() && list_folder(path).empty(); };
    // An sdist holds no empty folder.
    const bool may_be_absent = !item.inserted.empty() || fields.files().exists("PKG-INFO") ||
                               std::ranges::any_of(upwards_from(pattern), is_empty);
    return may_be_absent && fields.matches(pattern).empty();
}

FileSettings read_file_settings(const FieldReader& fields, const Value& table, const Options& options) {
    const Strings keys = {"files", "when",         "archs",   "provides",   "language",
                          "std",   "include-dirs", "defines", "nvcc-flags", "host-flags"};
    for (const auto& item : table.items) {
        if (!has(keys, item.key) && has(manifest_keys("library"), item.key))
            fields.fail(item, "`" + item.key + "` cannot differ by file", "set it on the target");
    }
    fields.check_keys(table, keys);
    const Value* files = table.find("files");
    if (files == nullptr)
        fields.fail(table, "this entry has no `files`", R"(write { files = "src/hopper/*.cu", archs = ["sm_90a"] })");
    FileSettings settings{.where = fields.where(table), .has_condition = table.find("when") != nullptr};
    settings.is_off = settings.has_condition && !options.holds(*table.find("when"));
    std::vector<SourceEntry> patterns;
    for (const auto& item : files->kind == Value::Kind::list ? files->items : std::vector{*files}) {
        if (!settings.is_off || !is_absent(fields, item))
            patterns.push_back({{fields.pattern(item, "files"), fields.where(item)}});
    }
    settings.files = expand_sources(patterns, settings.where, fields);
    if (settings.files.empty() && !settings.is_off) fields.fail(*files, "`files` names no file", "remove the entry");
    for (const auto& value : table.items) {
        if (value.key == "archs") read_file_archs(fields, value, settings);
        if (value.key == "provides" && !is_identifier(settings.provides = fields.text(value, value.key)))
            fields.fail(value, "`" + value.text + "` is not a macro's name", R"(write provides = "HAS_FP8")");
        if (value.key == "std") settings.compile.standard = fields.standard(value);
        if (value.key == "nvcc-flags") settings.compile.nvcc_flags = fields.flags(value);
        if (value.key == "host-flags") settings.compile.host_flags = fields.flags(value);
        if (value.key == "defines") fields.add_defines(settings.compile.defines, settings.compile.redefined, value);
        if (value.key != "language") continue;
        const std::string language = fields.choice(value, value.key, {"cuda", "c++"});
        settings.language = language == "cuda" ? Language::cuda : Language::cxx;
        for (const auto& path : language == "cuda" ? settings.files : Strings())
            check_nvcc_can_take(path, true, settings.where);
    }
    // What only these files need does not have to be installed when they are left out.
    if (const Value* folders = table.find("include-dirs"); folders != nullptr && !settings.is_off)
        settings.compile.include_dirs = fields.folders(*folders);
    return settings;
}

}  // namespace

void read_sources(const FieldReader& fields, const Value& list, const Options& options, Target& target) {
    std::vector<SourceEntry> entries;
    for (const auto& item : fields.list(list)) {
        if (item.kind != Value::Kind::table) {
            entries.push_back({{fields.pattern(item, list.key), fields.where(item)}});
            continue;
        }
        const FileSettings& settings = target.file_settings.emplace_back(read_file_settings(fields, item, options));
        if (!settings.files.empty()) entries.push_back({{{}, settings.where}, settings.files});
    }
    target.sources = expand_sources(entries, fields.where(list), fields);
    // With `when = "x"` in one table and `when = "!x"` in another, a file is built either way.
    std::erase_if(target.sources, [&](const std::string& source) {
        bool is_off = false;
        bool is_switched_on = false;
        for (const auto& settings : target.file_settings) {
            if (!settings.covers(source)) continue;
            is_off = is_off || settings.is_off;
            is_switched_on = is_switched_on || (settings.has_condition && !settings.is_off);
        }
        return is_off && !is_switched_on;
    });
}

}  // namespace cudapack
