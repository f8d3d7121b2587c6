#include "cudapack/model/project.hpp"

#include <functional>
#include <set>

#include "cudapack/base/path.hpp"
#include "cudapack/base/templates.hpp"

namespace cudapack {

Language language_of(std::string_view path) {
    const std::string extension = extension_of(path);
    if (extension == ".cu") return Language::cuda;
    if (extension == ".cpp" || extension == ".cc" || extension == ".cxx") return Language::cxx;
    if (extension == ".c") return Language::c;
    return extension == ".ptx" ? Language::ptx : Language::unknown;
}

std::string Target::location_of(const std::string& key) const {
    const auto found = key_locations.find(key);
    return found == key_locations.end() ? where : found->second;
}

Language Target::language_of(const std::string& source) const {
    Language language = cudapack::language_of(source);
    for (const auto& settings : file_settings) {
        if (settings.language != Language::unknown && !settings.is_off && settings.covers(source))
            language = settings.language;
    }
    return language;
}

bool Target::has_source(Language language) const {
    return std::any_of(sources.begin(), sources.end(), [&](const auto& path) { return language_of(path) == language; });
}

bool Target::is_final() const {
    return kind == TargetKind::program || kind == TargetKind::test || kind == TargetKind::extension;
}

std::string kind_name(TargetKind kind) {
    return Strings{"library", "device", "internal", "module", "program", "test", "extension"}.at(
        static_cast<size_t>(kind));
}

std::string generated_folder(const std::string& out_dir) { return path_join(out_dir, ".cudapack/generated"); }

bool is_generated(std::string_view path) { return contains(path, ".cudapack/generated"); }

const Dependency* Project::find_package(std::string_view dependency) const {
    const auto found = std::ranges::find(dependencies, dependency, &Dependency::name);
    return found == dependencies.end() ? nullptr : &*found;
}

const Target* Project::find(std::string_view target) const {
    const auto found = std::find_if(targets.begin(), targets.end(), [&](const Target& t) { return t.name == target; });
    return found == targets.end() ? nullptr : &*found;
}

std::vector<const Target*> Project::dependencies_of(const Target& target) const {
    std::vector<const Target*> reached = {&target};
    std::set<std::string_view> seen = {target.name};
    for (size_t next = 0; next < reached.size(); ++next) {
        for (const auto& dependency : reached[next]->deps) {
            if (seen.insert(dependency).second) reached.push_back(find(dependency));
        }
    }
    reached.erase(reached.begin());
    return reached;
}

Archs FileSettings::select(const Archs& wanted) const {
    Archs chosen;
    for (const auto& arch : wanted) {
        if (archs.empty()) {
            if (meets_requirement({arch.number}, arch_requirement).value_or(false)) chosen.push_back(arch);
            continue;
        }
        // The newest that runs on that GPU, and of two the more specific. PTX is for later GPUs, so it must be plain.
        Archs fitting = archs;
        std::erase_if(fitting, [&](const Arch& own) {
            return arch.ptx ? own.number != arch.number || own.suffix != arch.suffix : !own.runs_on(arch.number);
        });
        if (fitting.empty()) continue;
        const Arch best = std::ranges::max(fitting, {}, [](const Arch& own) {
            return std::tuple(!own.ptx, own.number, own.suffix == 'a', own.suffix);
        });
        chosen.push_back(arch.ptx ? best.as_ptx() : best);
    }
    sort_unique(chosen);
    return chosen;
}

std::vector<Target> Project::targets_with_bindings() const {
    std::vector<Target> found = targets;
    append(found, left_out);
    std::erase_if(found, std::not_fn(&Target::has_bindings));
    return found;
}

std::string Target::header_name() const {
    static const Strings systems = split(template_text("reserved/c-headers.txt"), " \n");
    return !group.empty() && has(systems, name) ? group + "_" + name + ".h" : name + ".h";
}

std::string Target::python_file_name() const {
    static const Strings pythons = split(template_text("reserved/python-modules.txt"), " \n");
    return !group.empty() && has(pythons, name) ? group + "_" + name + ".py" : name + ".py";
}

bool hides_system_library(const std::string& name) {
    return has(Strings{"c", "m", "dl", "rt", "pthread", "util", "gcc", "gomp", "cuda", "cudart"}, name);
}

std::optional<bool> meets_requirement(const std::vector<int>& version, std::string_view requirement) {
    bool met = true;
    for (const auto& clause : split(requirement, ",")) {
        const size_t digit = std::min(clause.find_first_of("0123456789"), clause.size());
        const std::string_view relation = trim(std::string_view(clause).substr(0, digit));
        std::string_view number = trim(std::string_view(clause).substr(digit));
        if (number.ends_with(".*") || number.ends_with(".x")) number.remove_suffix(2);
        if (number.empty() || number.find_first_not_of("0123456789.") != std::string_view::npos) return std::nullopt;

        // Only as many parts count as the requirement gives, so "<=12.4" takes 12.4.131.
        const std::vector<int> wanted = parse_version(number);
        std::vector<int> actual = version;
        actual.resize(wanted.size());
        const std::map<std::string_view, bool> results = {
            {"", actual == wanted}, {"=", actual == wanted},  {"==", actual == wanted}, {"!=", actual != wanted},
            {">", actual > wanted}, {">=", actual >= wanted}, {"<", actual < wanted},   {"<=", actual <= wanted}};
        if (!results.contains(relation)) return std::nullopt;
        met = met && results.at(relation);
    }
    return met;
}

Target Target::as_seen_by(const std::string& source) const {
    Target seen = *this;
    for (const FileSettings& table : file_settings) {
        if (table.is_off || !table.covers(source)) continue;
        if (!table.compile.standard.empty()) seen.compile.standard = table.compile.standard;
        // Before the target's, so that a file can have its own version of a header.
        seen.compile.include_dirs.insert(seen.compile.include_dirs.begin(), table.compile.include_dirs.begin(),
                                         table.compile.include_dirs.end());
        std::erase_if(seen.compile.defines, [&](const auto& define) {
            return has(table.compile.redefined, define.substr(0, define.find('=')));
        });
        append(seen.compile.defines, table.compile.defines);
        append(seen.compile.redefined, table.compile.redefined);
        append(seen.compile.nvcc_flags, table.compile.nvcc_flags);
        append(seen.compile.host_flags, table.compile.host_flags);
        for (const char* key : {"include-dirs", "nvcc-flags", "host-flags"}) seen.key_locations[key] = table.where;
    }
    return seen;
}

}  // namespace cudapack
