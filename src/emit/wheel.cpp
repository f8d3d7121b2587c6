#include <fmt/core.h>
#include <nettle/base64.h>

#include "cudapack/base/embedded.hpp"
#include "cudapack/base/error.hpp"
#include "cudapack/base/hash.hpp"
#include "cudapack/base/path.hpp"
#include "cudapack/base/quote.hpp"
#include "cudapack/emit/bindings.hpp"
#include "cudapack/emit/language.hpp"
#include "cudapack/emit/packages.hpp"
#include "cudapack/emit/snippets.hpp"
#include "cudapack/model/nvidia.hpp"

namespace cudapack {
namespace {

std::string distribution_stem(const Project& project) { return lower(import_name(project)) + "-" + project.version; }

std::string record_hash(std::string_view content) {
    const std::string digest = sha256(content);
    std::string text(BASE64_ENCODE_LENGTH(digest.size()) + BASE64_ENCODE_FINAL_LENGTH, '\0');
    base64_encode_ctx encoder{};
    base64url_encode_init(&encoder);
    const size_t size =
        base64_encode_update(&encoder, text.data(), digest.size(), reinterpret_cast<const uint8_t*>(digest.data()));
    text.resize(size + base64_encode_final(&encoder, text.data() + size));
    return "sha256=" + text.substr(0, text.find('='));
}

/// NVIDIA's wheel for a library, or nothing. An older one may lack symbols: nvJitLink's carry the minor version.
std::string nvidia_requirement(const NeededLibrary& library, int cuda_major) {
    const NvidiaLibrary* known = find_nvidia_library(library.name);
    if (known == nullptr) return {};
    const std::string wheel = known->wheel_for(cuda_major);
    if (!library.version.empty())
        return fmt::format("{}>={},<{}", wheel, library.version, parse_version(library.version).at(0) + 1);
    // Without its header, only the soname says anything, and cuFile's does not follow its version.
    const auto soname_version = parse_version(library.soname.substr(library.soname.rfind(".so.") + 4));
    return soname_version.empty() || library.name.starts_with("cufile")
               ? wheel
               : fmt::format("{}=={}.*", wheel, soname_version[0]);
}

std::string metadata(const Project& project, const Strings& requirements, bool is_source) {
    TemplateData data;
    data.set("name", project.name).set("version", project.version).when("is_source", is_source);
    data.set("description", project.description)
        .when("described", !project.description.empty())
        .set("license", project.license)
        .when("licensed", !project.license.empty());
    for (const auto& requirement : requirements)
        data.add("requirements", TemplateData().set("requirement", requirement));
    return render_template("packages/METADATA", data);
}

/// A framework pins NVIDIA's wheels itself, and a second opinion could leave no version that fits.
bool has_framework_with_cuda(const PackageInput& input) {
    return std::ranges::any_of(input.hosts_sonames, [](const auto& soname) { return contains(soname, "cuda"); });
}

/// Bindings serve every Python, an extension its own or with the limited API later ones, and libpython's users that
/// one.
std::string python_tag(const PackageInput& input) {
    std::string tag = "py3-none";
    for (const auto& extension : input.extensions) {
        const auto rank = [](const std::string& one) {
            return std::pair(!one.ends_with("abi3"), parse_version(one.substr(3)));
        };
        if (tag == "py3-none" || rank(extension.python_tag) > rank(tag)) tag = extension.python_tag;
    }
    for (const auto& soname : input.needed_sonames) {
        if (!soname.starts_with("libpython3.") || soname == "libpython3.so") continue;
        const std::string minor(between(soname, "libpython3.", ".so"));
        tag = fmt::format("cp3{}-cp3{}", parse_version(minor).at(0), minor);
    }
    return tag;
}

std::string module_of(const Artifact& extension, const std::string& package) {
    return extension.import_name.empty() ? package + "." + extension.name : extension.import_name;
}

/// No code of an extension runs before the loader looks for its libraries. So a package of the same name, which Python
/// prefers, finds them and then becomes the extension.
FileSet extension_finder(const Artifact& extension, const std::string& module) {
    const std::string folder = replace_all(module, ".", "/");
    TemplateData data;
    data.set("file", string_literal(file_name(extension.files.at("extension"))))
        .set("from_wheels", nvidia_sonames_literal(extension))
        .set("depth", std::to_string(split(module, ".").size()));
    return {{folder + "/__init__.py", render_template("packages/extension.py", data)},
            {folder + "/shared_objects.py", std::string(embedded_files().at("python/shared_objects.py"))}};
}

/// PyInstaller finds only what Python imports, so a hook tells it of the files that are opened by their paths.
void add_pyinstaller_hooks(WheelParts& parts, const std::string& package) {
    TemplateData data;
    Strings top_level;
    for (const auto& file : parts.files) {
        const std::string& path = file.first;
        append_new(top_level, {path.substr(0, path.find_first_of("/."))});
        if (!path.ends_with(".py")) data.add("files", TemplateData().set("path", string_literal(path)));
    }
    const std::string folder = "_cudapack_hooks_" + package;
    parts.files[folder + "/__init__.py"] = render_template("packages/hooks.py", {});
    for (const auto& name : top_level)
        parts.files[fmt::format("{}/hook-{}.py", folder, name)] = render_template("packages/hook.py", data);
    parts.pyinstaller_hooks = folder + ":folders";
}

}  // namespace

Strings needed_requirements(const PackageInput& input) {
    Strings requirements = input.hosts_requirements;
    for (const auto* artifacts : {&input.artifacts, &input.extensions}) {
        if (has_framework_with_cuda(input)) break;
        for (const auto& artifact : *artifacts) {
            for (const auto& library : artifact.link.libraries)
                append_new(requirements, {nvidia_requirement(library, parse_version(artifact.cuda).at(0))});
        }
    }
    std::erase(requirements, "");
    return requirements;
}

std::string import_name(const Project& project) { return replace_all(project.name, "-", "_"); }

std::string platform_tag(const PackageInput& input) {
    // Those of auditwheel's policies, and the driver.
    Strings provided = split(
        "libc.so.6 libm.so.6 libmvec.so.1 libdl.so.2 librt.so.1 libpthread.so.0 libutil.so.1 libanl.so.1 libnsl.so.1 "
        "libresolv.so.2 libgcc_s.so.1 libatomic.so.1 libstdc++.so.6 libz.so.1 libexpat.so.1 libGL.so.1 libX11.so.6 "
        "libXext.so.6 libXrender.so.1 libICE.so.6 libSM.so.6 libglib-2.0.so.0 libgobject-2.0.so.0 "
        "libgthread-2.0.so.0 libcuda.so.1",
        " ");
    append(provided, input.hosts_sonames);
    for (const auto* artifacts : {&input.artifacts, &input.extensions}) {
        for (const auto& library : combined_needs(*artifacts).libraries) {
            if (find_nvidia_library(library.name) != nullptr) provided.push_back(library.soname);
        }
    }
    for (const auto& soname : input.needed_sonames) {
        if (!has(provided, soname) && !soname.starts_with("ld-linux") && !input.bundled.contains(soname))
            return "linux_" + input.machine;
    }
    int glibc = has(input.needed_sonames, "libmvec.so.1") ? 24 : 17;
    for (const auto& version : input.symbol_versions)
        glibc = std::max(glibc, oldest_policy_with(version, input.machine));
    // auditwheel knows only some versions.
    const std::vector<int> policies = {17, 24, 26, 27, 28, 31, 34, 35, 36, 37, 38, 39, 40, 41};
    const auto policy = std::lower_bound(policies.begin(), policies.end(), glibc);
    return fmt::format("manylinux_2_{}_{}", policy == policies.end() ? glibc : *policy, input.machine);
}

WheelParts wheel_parts(const PackageInput& input, const std::string& package) {
    if (input.artifacts.empty() && input.extensions.empty()) return {.tag = "py3-none-any"};
    WheelParts parts{.tag = python_tag(input) + "-" + platform_tag(input)};
    FileSet& files = parts.files;
    if (!input.artifacts.empty()) {
        files = python_runtime_in(package);
        files[package + "/" + python_runtime_name() + "/" + call_path_name] = input.call_path;
        for (auto& [name, content] : loadable_files(input)) files[path_join(package, name)] = std::move(content);
    }
    for (const auto& artifact : input.artifacts)
        files[package + "/" + artifact.name + ".py"] = python_binding(artifact, ".");
    for (const auto& extension : input.extensions) {
        const std::string& built = extension.files.at("extension");
        const std::string folder = parent_of(replace_all(module_of(extension, package), ".", "/"));
        files[path_join(folder, file_name(built))] = input.binaries.at(built);
        const auto is_nvidias = [](const NeededLibrary& library) {
            return library.name == "cuda" || find_nvidia_library(library.name) != nullptr;
        };
        if (!has_framework_with_cuda(input) && std::ranges::any_of(extension.link.libraries, is_nvidias))
            files.merge(extension_finder(extension, module_of(extension, package)));
        for (const auto& library : extension.link.libraries) {
            if (input.bundled.contains(library.soname))
                files[path_join(folder, library.soname)] = input.bundled.at(library.soname);
        }
    }
    add_pyinstaller_hooks(parts, package);
    return parts;
}

WheelParts editable_parts(const PackageInput& input, const std::string& package, const EditablePlaces& places) {
    const std::string& out_dir = places.out_dir;
    TemplateData data;
    data.when("has_settings", !places.settings_file.empty()).set("settings_file", string_literal(places.settings_file));
    const auto lead = [&](const std::string& module, const std::string& path) {
        data.add(
            "modules",
            TemplateData().set("module", string_literal(module)).set("path", string_literal(path_join(out_dir, path))));
    };
    for (const auto& artifact : input.artifacts) lead(package + "." + artifact.name, artifact.files.at("python"));
    for (const auto& extension : input.extensions) lead(module_of(extension, package), extension.files.at("extension"));
    const std::string finder = "_cudapack_editable_" + package;
    return {
        {{finder + ".py", render_template("packages/editable.py", data)}, {finder + ".pth", "import " + finder + "\n"}},
        python_tag(input) + "-linux_" + input.machine};
}

Package wheel_package(const PackageInput& input, const EditablePlaces& places) {
    const std::string& out_dir = places.out_dir;
    const std::string package = import_name(input.project);
    auto [files, tag, hooks] = out_dir.empty() ? wheel_parts(input, package) : editable_parts(input, package, places);
    const bool is_one_extension = input.artifacts.empty() && input.extensions.size() == 1 &&
                                  input.extensions[0].import_name.empty() && input.project.left_out.empty();
    const Artifact* main = is_one_extension ? input.extensions.data() : main_artifact(input);
    for (const auto& name : {package, main == nullptr ? "" : main->name}) {
        if (is_python_keyword(name))
            throw usage_error({}, "Python cannot import `" + name + "`, which is a keyword",
                              "rename it in the manifest");
    }
    TemplateData init;
    init.set("name", input.project.name)
        .when("has_main", main != nullptr)
        .set("main", main == nullptr ? "" : main->name);
    init.when("editable", !out_dir.empty()).set("bindings", string_literal(out_dir + "/bindings"));
    // An extension may be all that there is, under the package's own name.
    if (std::ranges::count(input.extensions, package, &Artifact::import_name) == 0) {
        files[package + "/__init__.py"] = render_template("packages/init.py", init);
        files[package + "/py.typed"] = "";
    }

    const std::string info = distribution_stem(input.project) + ".dist-info/";
    files[info + "METADATA"] = metadata(input.project, input.requirements, false);
    for (const auto& [path, content] : input.licences) files[path_join(info + "licenses", path)] = content;
    if (!hooks.empty()) files[info + "entry_points.txt"] = "[pyinstaller40]\nhook-dirs = " + hooks + "\n";
    files[info + "WHEEL"] =
        fmt::format("Wheel-Version: 1.0\nGenerator: cudapack\nRoot-Is-Purelib: false\nTag: {}\n", tag);
    std::string record;
    for (const auto& [path, content] : files) {
        const bool needs_quotes = path.find_first_of(",\"") != std::string::npos;
        const std::string field = needs_quotes ? '"' + replace_all(path, "\"", "\"\"") + '"' : path;
        record += fmt::format("{},{},{}\n", field, record_hash(content), content.size());
    }
    files[info + "RECORD"] = record + info + "RECORD,,\n";
    return {distribution_stem(input.project) + "-" + tag + ".whl", std::move(files)};
}

Package metadata_package(const PackageInput& input) {
    return {distribution_stem(input.project) + ".dist-info",
            {{"METADATA", metadata(input.project, input.requirements, false)}}};
}

Package source_package(const Project& project, const Package& sources) {
    Package package{distribution_stem(project) + ".tar.gz"};
    for (const auto& [path, content] : sources.files) package.files[distribution_stem(project) + "/" + path] = content;
    for (const auto& path : sources.programs) package.programs.push_back(distribution_stem(project) + "/" + path);
    package.files[distribution_stem(project) + "/PKG-INFO"] = metadata(project, {}, true);
    return package;
}

}  // namespace cudapack
