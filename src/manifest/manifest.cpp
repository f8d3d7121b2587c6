#include "cudapack/manifest/manifest.hpp"

#include <fmt/core.h>

#include <set>

#include "cudapack/base/path.hpp"
#include "cudapack/manifest/checks.hpp"
#include "cudapack/manifest/document.hpp"
#include "cudapack/manifest/inputs.hpp"
#include "cudapack/manifest/module_groups.hpp"
#include "cudapack/manifest/source_list.hpp"
#include "cudapack/manifest/sources.hpp"
#include "cudapack/model/arch.hpp"
#include "cudapack/model/platform.hpp"

namespace cudapack {
namespace {

class Reader : FieldReader {
  public:
    Reader(const std::string& file, FileTable& files, const OutsideSettings& settings)
        : FieldReader(file, files), root_(read_root(file)), options_(*this, root_.find("options"), settings) {}

    Project read_outline() {
        project_ = read_package(root_);
        project_.variables = options_.variables();
        project_.has_options_from_variables = !project_.variables.empty();
        project_.switches = options_.switches();
        if (const Value* table = substituted("dependencies"))
            project_.dependencies = read_dependencies(*this, *table, options_);
        if (const Value* defaults = root_.find("build")) check_section(*defaults, "build");
        for (const auto& section : target_sections()) {
            const Value* targets = root_.find(section);
            if (targets == nullptr) continue;
            expect(*targets, Kind::table, "`" + section + "`", "a table, as in [" + section + ".NAME]");
            for (const auto& table : targets->items) {
                Target target = outline_target(section, table);
                (options_.allows(table) ? project_.targets : project_.left_out).push_back(std::move(target));
            }
        }
        if (sections_.empty())
            fail(root_, "the manifest has no target", "add [library.NAME] with sources = [\"src/**/*.cu\"]");
        std::ranges::sort(project_.targets, {}, &Target::name);
        return project_;
    }

    Project read(const ManifestContext& context) {
        read_outline();
        const std::string out = generated_folder(context.out_dir);
        options_.add_place("out", [&] { return generated_folder(context.out_dir); });
        std::set<std::string> located;
        bool may_fetch = true;
        for (const auto& dependency : project_.dependencies) {
            if (!dependency.is_folder()) continue;
            options_.add_place(dependency.name, [&] {
                if (may_fetch || !dependency.is_fetched()) located.insert(dependency.name);
                return located.contains(dependency.name) ? context.locate(dependency) : "/nonexistent";
            });
        }
        if (const Value* list = substituted("generate")) project_.generators = read_generators(*this, *list, out);
        substituted("build");
        std::vector<Value*> switched_off;
        for (const auto& target : project_.targets) options_.substitute_in(table_of(target.name), &switched_off);
        // A table that is off can only take away files that another entry has named.
        may_fetch = false;
        for (Value* table : switched_off) options_.substitute_in(*table);
        for (auto& target : project_.targets) read_target(target);
        leave_out_targets_without_sources();
        split_module_groups(project_);
        check_project(project_);
        return std::move(project_);
    }

  private:
    [[nodiscard]] Value read_root(const std::string& file) const {
        if (static_cast<size_t>(stamp_of(file).size) > largest_manifest)
            throw usage_error(file, "the manifest is larger than " + format_size(largest_manifest),
                              "list sources by glob");
        files().observe(file);
        Value root = parse_document(read_file(file), file);
        expect(root, Kind::table, "the manifest", "a table");
        Strings keys = {"package", "options", "dependencies", "generate", "build", "release", "$schema"};
        append(keys, target_sections());
        check_keys(root, keys);
        return root;
    }

    /// Null if the manifest has no such section.
    const Value* substituted(const std::string& key) {
        const auto section = std::ranges::find(root_.items, key, &Value::key);
        if (section == root_.items.end()) return nullptr;
        options_.substitute_in(*section);
        return &*section;
    }

    void check_section(const Value& table, const std::string& section) const {
        expect(table, Kind::table, "`" + table.key + "`",
               section == "build" ? "a table" : "a table, as in [" + section + ".NAME]");
        const Strings known = manifest_keys(section);
        for (const auto& item : table.items) {
            for (const auto& other : target_sections()) {
                if (has(known, item.key) || !has(manifest_keys(other), item.key)) continue;
                fail(item, "`" + item.key + "` does not apply to [" + section + "]",
                     "it belongs in [" + other + ".NAME]");
            }
        }
        check_keys(table, known);
    }

    [[nodiscard]] Project read_package(const Value& root) const {
        const Value* package = root.find("package");
        if (package == nullptr) fail(root, "the manifest has no [package]", "add [package] with name = \"NAME\"");
        expect(*package, Kind::table, "`package`", "a table");
        check_keys(*package, {"name", "version", "description", "license"});
        const Value* name = package->find("name");
        if (name == nullptr) fail(*package, "[package] has no `name`", "add name = \"NAME\"");
        Project project;
        project.name = text(*name, "name");
        check_name(*name, project.name, replace_all(project.name, "-", "_"), "a package");
        if (const Value* version = package->find("version")) {
            project.version = text(*version, "version");
            project.has_version = true;
            if (parse_version(project.version).size() != 3 || version_of(project.version) != project.version) {
                fail(*version, "`" + project.version + "` is not a version that pip, Cargo and Julia all take",
                     "write three numbers, such as \"0.3.0\"");
            }
        }
        if (const Value* value = package->find("description")) project.description = text(*value, "description");
        if (const Value* value = package->find("license")) project.license = text(*value, "license");
        return project;
    }

    static std::string version_of(const std::string& text) {
        const auto parts = parse_version(text);
        return fmt::format("{}.{}.{}", parts[0], parts[1], parts[2]);
    }

    void check_name(const Value& value, const std::string& name, const std::string& symbol,
                    const std::string& what) const {
        if (is_identifier(symbol) && !symbol.starts_with('_') && symbol.size() <= 100) return;
        const std::string valid = to_identifier(name.substr(0, 100));
        fail(value, "`" + name + "` cannot name " + what + ", because it becomes part of file names and C symbols",
             "start with a letter and use letters, digits and _, as in `" +
                 (valid.starts_with('_') ? "lib" + valid : valid) + "`");
    }

    /// Whatever depends on a target that is left out goes on without it.
    void leave_out_targets_without_sources() {
        const auto has_none = [](const Target& target) { return target.sources.empty(); };
        std::ranges::copy_if(project_.targets, std::back_inserter(project_.left_out), has_none);
        std::erase_if(project_.targets, has_none);
        for (auto& target : project_.targets) {
            for (const auto& absent : project_.left_out) std::erase(target.deps, absent.name);
        }
    }

    Target outline_target(const std::string& section, const Value& table) {
        check_section(table, section);
        static const std::map<std::string, TargetKind> kinds = {{"library", TargetKind::library},
                                                                {"module", TargetKind::module},
                                                                {"program", TargetKind::program},
                                                                {"test", TargetKind::test},
                                                                {"extension", TargetKind::extension}};
        Target target{.name = table.key, .where = where(table), .kind = kinds.at(section)};
        const bool is_extension = target.kind == TargetKind::extension;
        const std::string symbol = is_extension        ? "PyInit_" + table.key
                                   : target.is_final() ? replace_all(table.key, "-", "_")
                                                       : table.key;
        check_name(table, table.key, is_extension && !is_identifier(table.key) ? "" : symbol, "a target");
        if (hides_system_library(table.key) && section == "library")
            fail(table, "lib" + table.key + " would hide the system's library of that name from the linker",
                 "choose another name");
        if (sections_.contains(table.key))
            fail(table, fmt::format("a {} and a {} are both named `{}`", sections_.at(table.key), section, table.key),
                 "rename one of them");
        if (project_.find_package(table.key) != nullptr)
            fail(table, "a dependency and a target are both named `" + table.key + "`", "rename one of them");
        sections_[table.key] = section;
        for (const auto& entry :
             table.find("sources") == nullptr ? std::vector<Value>() : table.find("sources")->items) {
            if (const Value* name = entry.find("provides"); name != nullptr && is_identifier(name->text))
                target.provides[name->text] = false;
        }
        if (const Value* kind = table.find("kind")) {
            Value resolved = *kind;
            options_.substitute_in(resolved);
            set_kind(target, resolved);
        }
        if (const Value* each = table.find("each")) {
            Value resolved = *each;
            options_.substitute_in(resolved);
            if (flag(resolved)) target.group = target.name;
        }
        return target;
    }

    void set_kind(Target& target, const Value& value) const {
        const Strings kinds = choices(value, {"static", "shared", "device", "internal"});
        target.makes_static = has(kinds, "static");
        target.makes_shared = has(kinds, "shared");
        if (!has(kinds, "device") && !has(kinds, "internal")) return;
        if (kinds.size() > 1)
            fail(value, "a device library, or an internal one, cannot also be of another kind",
                 "add a second library that names this one in `deps`");
        target.kind = kinds[0] == "device" ? TargetKind::device : TargetKind::internal;
    }

    Value& table_of(const std::string& target) {
        Value& section = *std::ranges::find(root_.items, sections_.at(target), &Value::key);
        return *std::ranges::find(section.items, target, &Value::key);
    }

    void apply(Target& target, const Value* table, const Strings& keys) {
        if (table == nullptr) return;
        for (const auto& value : table->items) {
            if (!has(keys, value.key)) continue;
            target.key_locations[value.key] = where(value);
            set_content(target, value);
            set_compile_option(target, value);
            set_link_option(target, value);
        }
    }

    /// From all the libraries below the table, as their headers come. The last of its own `deps` has the last word.
    void inherit_defines(Target& target, const Value& table, std::set<std::string>& seen) {
        const Value* deps = table.find("deps");
        for (const auto& name : deps == nullptr ? Strings() : texts(*deps)) {
            if (project_.find(name) == nullptr) continue;
            if (seen.insert(name).second) inherit_defines(target, table_of(name), seen);
            apply(target, &table_of(name), {"defines"});
        }
    }

    void read_target(Target& target) {
        const Value& table = table_of(target.name);
        Strings keys = manifest_keys(sections_.at(target.name));
        apply(target, root_.find("build"), keys);
        apply(target, &table, {"deps"});
        // Code that includes a library's headers must be compiled as that library is.
        std::set<std::string> seen = {target.name};
        inherit_defines(target, table, seen);
        for (const auto& name : target.is_final() ? target.deps : Strings()) {
            if (project_.find(name) == nullptr) continue;
            apply(target, &table_of(name),
                  {"archs", "std", "include-dirs", "nvcc-flags", "host-flags", "cuda", "host-compiler", "cudart",
                   "glibc"});
        }
        apply(target, &table, keys);
        if (target.sources.empty() && std::ranges::none_of(target.file_settings, &FileSettings::is_off))
            fail(table, "`" + target.name + "` has no sources", "add sources = [\"src/**/*.cu\"]");
    }

    void set_content(Target& target, const Value& value) {
        const std::string& key = value.key;
        if (key == "sources") read_sources(*this, value, options_, target);
        if (key == "formats") target.formats = choices(value, {"ptx", "cubin", "fatbin"});
        if (key == "exports" || key == "kernels") target.exports = export_rules(value);
        if (key == "import-name") {
            target.import_name = text(value, key);
            const Strings parts = split(target.import_name, ".");
            if (parts.empty() || join(parts, ".") != target.import_name || !std::ranges::all_of(parts, is_identifier))
                fail(value, "Python cannot import `" + target.import_name + "`", R"(write it as in "package.ops._C")");
        }
        if (key != "deps") return;
        for (const auto& name : texts(value)) {
            const bool is_file = name.ends_with(".a") || name.ends_with(".o");
            if (is_file && matches(escape_glob(name)).empty())
                fail(value, "the file " + name + " does not exist", path_help(name));
            if (is_file) check_nvcc_can_take(name, true, where(value));
            append_new(is_file                                  ? target.prebuilt
                       : project_.find_package(name) != nullptr ? target.packages
                                                                : target.deps,
                       {name});
        }
    }

    void set_compile_option(Target& target, const Value& value) {
        const std::string& key = value.key;
        if (key == "archs") target.archs = archs(value);
        if (key == "std") target.compile.standard = standard(value);
        if (key == "include-dirs") append_new(target.compile.include_dirs, folders(value));
        if (key == "defines") add_defines(target.compile.defines, target.compile.redefined, value);
        if (key == "nvcc-flags") append(target.compile.nvcc_flags, flags(value));
        if (key == "host-flags") append(target.compile.host_flags, flags(value));
        if (key == "host-compiler") target.toolchain.host_compiler = text(value, key);
        if (key == "allow-managed") target.allow_managed = flag(value);
        if (key == "offload") {
            const std::string model = choice(value, key, {"openacc", "openmp", "none"});
            target.offload = model == "none" ? Offload::none : model == "openacc" ? Offload::openacc : Offload::openmp;
        }
        if (key == "cuda") {
            target.toolchain.cuda = text(value, key);
            if (!meets_requirement({}, target.toolchain.cuda)) {
                fail(value, "`" + target.toolchain.cuda + "` is not a version requirement",
                     R"(write ">=12.4", "12.8" or ">=12.4, <13")");
            }
        }
    }

    void set_link_option(Target& target, const Value& value) {
        const std::string& key = value.key;
        if (key == "lto") target.link.lto = three_way(value);
        if (key == "rdc") target.link.rdc = three_way(value);
        if (key == "late-link") target.link.late_link = flag(value);
        if (key == "seal") target.link.is_sealed = flag(value);
        if (key == "imports") target.link.imports = import_patterns(value);
        if (key == "cudart") target.link.shared_cudart = choice(value, key, {"static", "shared"}) == "shared";
        if (key == "glibc") {
            target.toolchain.glibc = text(value, key);
            if (!is_glibc_version(target.toolchain.glibc))
                fail(value, "`" + target.toolchain.glibc + "` is not a glibc that CUDA runs on",
                     R"(write "2.28" for RHEL 8; the oldest is "2.17")");
        }
        if (key == "link-dirs") target.link.link_dirs = folders(value);
        if (key == "links") {
            target.link.links = texts(value);
            for (const auto& name : target.link.links) {
                if (name.starts_with('-') || !is_identifier("_" + join(split(name, "+-."), "_"))) {
                    const std::string file = file_name(name.substr(name.starts_with("-l") ? 2 : 0));
                    std::string bare = file.substr(file.rfind(':') + 1);  // as in -l:libz.so, or CMake's CUDA::cublas
                    if (bare.starts_with("lib")) bare = library_name(bare);
                    if (bare.ends_with(".lib")) bare = stem_of(bare);  // as Windows names it
                    if (bare.starts_with("cudart"))
                        fail(value, "`" + name + "` is not a library's name",
                             "remove it; the CUDA runtime is linked by itself");
                    fail(value, "`" + name + "` is not a library's name",
                         "write \"" + (is_identifier(bare) ? bare : "z") + "\" for lib" +
                             (is_identifier(bare) ? bare : "z") +
                             ", and put its folder in `link-dirs`; a file with a version in its name is found too");
                }
            }
        }
    }

    [[nodiscard]] Strings import_patterns(const Value& value) const {
        Strings patterns = texts(value);
        for (const auto& pattern : patterns) {
            if (is_identifier("_" + join(split(pattern, ":*?[]-"), "_"))) continue;
            fail(value, "`" + pattern + "` is not a symbol's name",
                 R"(write the name alone, as in "on_progress", "host_*" or "pool::count")");
        }
        return patterns;
    }

    [[nodiscard]] ExportRule export_rule(const Value& item, const std::string& key) const {
        ExportRule rule{.where = where(item)};
        if (item.kind == Kind::table) {
            check_keys(item, {"name", "from", "checked", "arrays"});
            if (item.find("name") == nullptr)
                fail(item, "this entry has no `name`", R"(write { name = "plain_name", from = "ns::function" })");
            rule.name = text(*item.find("name"), "name");
            if (const Value* from = item.find("from")) rule.from = trim(text(*from, "from"));
            if (const Value* checked = item.find("checked")) rule.checked = flag(*checked);
            if (const Value* arrays = item.find("arrays")) {
                expect(*arrays, Kind::table, "`arrays`", R"(a table, as in { x = "in[n]", y = "out[n]" })");
                for (const auto& array : arrays->items)
                    rule.arrays.push_back(parse_array_rule(array.key, text(array, array.key), where(array)));
            }
        } else {
            rule.name = text(item, key);
        }
        if (rule.name.starts_with('!'))
            fail(item, "`" + key + "` has no exclusions",
                 "list those that you want; a pattern such as \"demo_*\" names many");
        const bool is_pattern =
            rule.from.empty() && is_glob(rule.name) && rule.name.find_first_of(":<(") == std::string::npos;
        if (!is_pattern && !is_identifier(rule.name)) {
            fail(item, "`" + rule.name + "` is not a C name",
                 fmt::format(R"(write {{ name = "{}", from = "{}" }})", to_identifier(rule.name),
                             rule.from.empty() ? rule.name : rule.from));
        }
        // `from` goes into generated C++, where it must stay one name.
        if (!is_identifier("_" + join(split(rule.from, " :<>(),*&-[]"), "_"))) {
            fail(item, "`" + rule.from + "` is not a function's name", "write `ns::f`, `f(float*, int)` or `f<float>`");
        }
        return rule;
    }

    [[nodiscard]] std::vector<ExportRule> export_rules(const Value& value) const {
        std::vector<ExportRule> rules;
        std::set<std::string> names;
        for (const auto& item : list(value)) {
            rules.push_back(export_rule(item, value.key));
            if (!names.insert(rules.back().name).second)
                fail(item, "`" + rules.back().name + "` is listed twice", "give each function a name of its own");
        }
        if (rules.empty()) fail(value, "`" + value.key + "` is empty", "remove it to get the default");
        return rules;
    }

    Value root_;
    Options options_;
    Project project_;
    std::map<std::string, std::string> sections_;  // of each target
};

}  // namespace

const Strings& target_sections() {
    static const Strings sections = {"library", "module", "program", "test", "extension"};
    return sections;
}

Strings manifest_keys(std::string_view section) {
    Strings keys = {"archs",      "std", "include-dirs", "defines", "nvcc-flags",
                    "host-flags", "rdc", "lto",          "cuda",    "host-compiler"};
    if (section != "module") append(keys, {"links", "link-dirs", "cudart", "glibc"});
    if (section == "build" || section == "library") append(keys, {"offload", "allow-managed", "late-link"});
    if (section != "build") append(keys, {"sources", "deps", "when"});
    if (section == "library") append(keys, {"kind", "exports", "imports", "seal"});
    if (section == "module") append(keys, {"formats", "kernels", "each"});
    if (section == "extension") keys.emplace_back("import-name");
    return keys;
}

std::string find_manifest(const std::string& folder) {
    for (const auto& here : upwards_from(folder)) {
        const std::string toml = path_join(here, "cudapack.toml");
        const std::string json = path_join(here, "cudapack.json");
        const bool has_toml = stamp_of(toml).exists();
        const bool has_json = stamp_of(json).exists();
        if (has_toml && has_json)
            throw usage_error(here, "this folder has both cudapack.toml and cudapack.json", "remove one of them");
        if (has_toml || has_json) return has_toml ? toml : json;
    }
    throw usage_error({}, "there is no cudapack.toml in " + folder + " or above it",
                      "`cudapack init` writes one, and --manifest names one");
}

Project read_manifest(const std::string& file, FileTable& files, const ManifestContext& context) {
    return Reader(file, files, context.settings).read(context);
}

Strings option_names(const std::string& file) {
    const Value root = parse_document(read_file(file), file);
    Strings names;
    if (const Value* options = root.find("options")) {
        for (const auto& option : options->items) names.push_back(option.key);
    }
    return names;
}

Project read_outline(const std::string& file, FileTable& files, const OutsideSettings& settings) {
    return Reader(file, files, settings).read_outline();
}

}  // namespace cudapack
