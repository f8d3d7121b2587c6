#include "cudapack/commands/requirements.hpp"

#include <fmt/core.h>

#include <set>

#include "cudapack/base/path.hpp"
#include "cudapack/base/quote.hpp"
#include "cudapack/binary/elf.hpp"
#include "cudapack/configure/includes.hpp"
#include "cudapack/driver/lexer.hpp"
#include "cudapack/seal/libraries.hpp"

namespace cudapack {
namespace {

bool calls_cxx_of(const std::string& library, const std::string& user) {
    std::set<std::string> wanted;
    visit_elf_file(user, [&](const ElfImage& image) {
        for (const auto& symbol : image.symbols()) {
            if (!symbol.is_defined && symbol.name.starts_with("_Z")) wanted.insert(symbol.name);
        }
    });
    bool calls = false;
    visit_elf_file(library, [&](const ElfImage& image) {
        calls = std::ranges::any_of(image.symbols(),
                                    [&](const Symbol& one) { return one.is_defined && wanted.contains(one.name); });
    });
    return calls;
}

/// A C++ interface changes with every release, and a C one only grows.
std::string requirement_text(const std::string& name, const std::string& installed, bool uses_cxx) {
    const std::string version = installed.substr(0, installed.find('+'));
    std::vector<int> series = parse_version(version);
    series.resize(2);
    // A pre-release comes before its own series, and installers pass over it unless a requirement names one.
    const bool is_early =
        std::ranges::any_of(std::array{"a", "b", "rc", "dev"}, [&](auto mark) { return contains(version, mark); });
    Strings clauses;
    if (is_early || !uses_cxx) clauses.push_back(">=" + (is_early ? version : version_text(series)));
    if (uses_cxx) clauses.push_back("==" + version_text(series) + ".*");
    return name + join(clauses, ",");
}

std::string requirement_for_file(const std::string& path, const std::function<bool()>& uses_cxx) {
    const std::string below = below_site_packages(path);
    if (below.empty()) return {};
    const std::string site_packages = path.substr(0, path.size() - below.size());
    for (const auto& entry : list_folder(site_packages)) {
        const Strings name_and_version = split(stem_of(entry.name), "-");
        if (!entry.name.ends_with(".dist-info") || name_and_version.size() != 2) continue;
        const bool has_it = is_within(below, name_and_version[0]) ||
                            contains(try_read_file(site_packages + entry.name + "/RECORD").value_or(""), below + ",");
        if (has_it) return requirement_text(name_and_version[0], name_and_version[1], uses_cxx());
    }
    return {};
}

/// Where the version decides whether the artifacts load at all, the user's must be as narrow.
bool covers(const std::string& given, const std::string& needed) {
    if (required_name(given) != required_name(needed)) return false;
    const std::string_view series = between(needed, "==", "*");
    return series.empty() || contains(replace_all(given, " ", ""), "==" + std::string(series));
}

Strings folders_of_headers(const Target& target) {
    Strings folders = target.compile.include_dirs;
    for (const auto& settings : target.file_settings) append(folders, settings.compile.include_dirs);
    return folders;
}

/// False if it links anything whose needs its text does not show.
bool foresee_links(const Configured& configured, PackageInput& foreseen) {
    const Target& target = configured.target;
    FileTable files;
    for (const auto& name : target.link.links) {
        for (const auto& folder : target.link.link_dirs) {
            const std::string path = path_join(folder, Platform::shared_name(name));
            if (find_nvidia_library(name) != nullptr || below_site_packages(path).empty()) return false;
            if (!stamp_of(path).exists()) continue;
            // PyTorch has a stable interface beside its C++ one, and other packages may have either.
            const bool is_torchs = below_site_packages(path).starts_with("torch/");
            if (!is_torchs || sources_mention(target, folders_of_headers(target), {"/stable/", "aoti_torch"}, files))
                return false;
            foreseen.hosts_sonames.push_back(file_name(path));
            append_new(foreseen.hosts_requirements, {requirement_for_file(path, [] { return true; })});
        }
    }
    return target.prebuilt.empty() && configured.flags.link.libraries.empty();
}

Artifact foreseen_artifact(const Configured& configured) {
    const Toolkit& toolkit = configured.chain.toolkit;
    Artifact artifact{.cuda = version_text(toolkit.version)};
    Strings names = nvidia_libraries_named_by(configured.target);
    if (configured.target.link.shared_cudart && configured.target.has_source(Language::cuda))
        names.emplace_back("cudart");
    Strings header_dirs = folders_of_headers(configured.target);
    append(header_dirs, configured.target.system_include_dirs);
    append(header_dirs, toolkit.extra_include_dirs);
    append(header_dirs, toolkit.include_dirs);
    for (const auto& name : names) {
        Strings looked_at;
        const std::string version =
            nvidia_library_version(*find_nvidia_library(name), artifact.cuda, header_dirs, looked_at);
        // A library whose header is not installed is called only in a branch that this build leaves out.
        if (!version.empty()) artifact.link.libraries.push_back({.name = name, .version = version});
    }
    return artifact;
}

void check_is_promised(const PackageInput& input, const Strings& promised) {
    // NVIDIA's wheels require one another, and PyTorch requires them.
    if (std::ranges::count(promised, "torch", required_name) != 0) return;
    PackageInput direct{.artifacts = input.artifacts,
                        .hosts_sonames = input.hosts_sonames,
                        .hosts_requirements = input.hosts_requirements};
    append(direct.artifacts, input.extensions);
    for (auto& artifact : direct.artifacts)
        std::erase_if(artifact.link.libraries,
                      [&](const auto& library) { return !has(input.needed_sonames, library.soname); });
    for (const auto& needed : needed_requirements(direct)) {
        if (std::ranges::count(promised, required_name(needed), required_name) != 0) continue;
        throw usage_error({}, "the wheel needs " + needed + ", which its sources did not show when the installer asked",
                          "name that library in `links`");
    }
}

}  // namespace

std::string required_name(const std::string& requirement) {
    const std::string_view text = trim(requirement);
    return lower(join(split(text.substr(0, text.find_first_of(" <>=!~;[(@")), "-_."), "-"));
}

bool belongs_to_host(const NeededLibrary& library) {
    const Strings frameworks = {"python3", "torch", "c10", "tensorflow"};  // conda puts them among the system's
    return !below_site_packages(library.path).empty() ||
           std::ranges::any_of(frameworks, [&](const auto& name) { return library.name.starts_with(name); });
}

std::string requirement_for(const NeededLibrary& library, const std::string& user) {
    return requirement_for_file(library.path, [&] { return calls_cxx_of(library.path, user); });
}

Strings nvidia_libraries_named_by(const Target& target) {
    Strings names = target.link.links;
    FileTable files;
    for (const auto& path : with_included_files(target.sources, folders_of_headers(target), files)) {
        const std::string text = try_read_file(path).value_or("");
        const Tokens tokens = code_tokens(text, false);
        for (size_t i = 0; i + 1 < tokens.size(); ++i) {
            if (tokens[i].is_word() && tokens[i + 1].is("("))
                append_new(names, {library_of_function(std::string(tokens[i].text))});
        }
    }
    std::erase_if(names, [](const auto& name) { return find_nvidia_library(name) == nullptr; });
    return names;
}

std::optional<Strings> foresee_requirements(const Configuration& configuration) {
    if (!configuration.generators.empty()) return std::nullopt;
    PackageInput foreseen;
    for (const auto& [name, configured] : configuration.targets) {
        if (configured.target.kind == TargetKind::module) continue;
        if (!foresee_links(configured, foreseen)) return std::nullopt;
        foreseen.artifacts.push_back(foreseen_artifact(configured));
    }
    return needed_requirements(foreseen);
}

std::optional<Error> unlisted_requirements(const PackageInput& input, const PythonLayout& layout) {
    if (!layout.fixed_requirements) return std::nullopt;
    const Strings& listed = *layout.fixed_requirements;
    Strings missing;
    for (const auto& requirement : needed_requirements(input)) {
        const auto is_it = [&](const std::string& given) { return covers(given, requirement); };
        if (std::ranges::none_of(listed, is_it)) missing.push_back(string_literal(requirement));
    }
    if (missing.empty()) return std::nullopt;
    std::string help = R"(add dynamic = ["dependencies"] to [project])";
    if (!listed.empty()) help += ", and move its `dependencies` to [tool.cudapack]";
    return usage_error(layout.where,
                       "the wheel needs " + join(missing, ", ") + ", which the `dependencies` of [project] do not say",
                       help + "; or list what it needs there");
}

Strings requirements_to_state(const PackageInput& input, const PythonLayout& layout,
                              const std::optional<Strings>& promised, bool is_editable) {
    if (layout.fixed_requirements) return {};
    // An editable install uses the libraries that it was linked with, where they are.
    if (promised && !is_editable) check_is_promised(input, *promised);
    Strings stated = layout.own_requirements;
    append_new(stated, promised.value_or(needed_requirements(input)));
    return stated;
}

}  // namespace cudapack
