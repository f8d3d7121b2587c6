#include "cudapack/commands/python_package.hpp"

#include <fmt/core.h>

#include "cudapack/base/embedded.hpp"
#include "cudapack/base/path.hpp"
#include "cudapack/commands/commands.hpp"
#include "cudapack/configure/includes.hpp"
#include "cudapack/dependency/python.hpp"
#include "cudapack/driver/source_roles.hpp"
#include "cudapack/manifest/document.hpp"
#include "cudapack/manifest/manifest.hpp"
#include "cudapack/os/environment.hpp"
#include "cudapack/os/process.hpp"

namespace cudapack {
namespace {

constexpr std::array package_parents = {".", "src", "python"};

std::string text_at(const Value& root, const std::string& table, const std::string& key) {
    const Value* value = root.find(table) == nullptr ? nullptr : root.find(table)->find(key);
    return value == nullptr ? "" : value->text;
}

/// Whether `[project]` says more than `init` writes there, which is only what the manifest says.
bool has_own_metadata(const Value& settings, const Project& project) {
    const Value* table = settings.find("project");
    if (table == nullptr) return false;
    if (const Value* tools = settings.find("tool"); tools != nullptr && tools->find("hatch") != nullptr) return true;
    return std::ranges::any_of(table->items, [&](const Value& item) {
        if (item.key == "name") return item.text != project.name;
        if (item.key == "requires-python") return item.text != ">=3.9";
        return item.key != "dynamic";
    });
}

bool has_python_code(const std::string& folder) {
    return std::ranges::any_of(list_folder(folder), [&](const FolderEntry& entry) {
        return entry.name.ends_with(".py") || stamp_of(path_join(folder, entry.name) + "/__init__.py").exists();
    });
}

Strings texts_at(const Value* table, const std::string& key) {
    const Value* list = table == nullptr ? nullptr : table->find(key);
    if (list == nullptr) return {};
    const auto is_text = [](const Value& item) { return item.kind == Value::Kind::string; };
    if (list->kind != Value::Kind::list || !std::ranges::all_of(list->items, is_text))
        throw usage_error(fmt::format("pyproject.toml:{}", list->line), "`" + key + "` must be a list of texts");
    Strings texts;
    for (const auto& item : list->items) texts.push_back(item.text);
    return texts;
}

void read_requirements(const Value& settings, PythonLayout& layout) {
    const Value* project = settings.find("project");
    const Value* tools = settings.find("tool");
    const Value* ours = tools == nullptr ? nullptr : tools->find("cudapack");
    layout.own_requirements = texts_at(ours, "dependencies");
    layout.build_requirements = texts_at(settings.find("build-system"), "requires");
    if (project == nullptr || !layout.uses_our_backend) return;
    layout.where = fmt::format("pyproject.toml:{}", project->line);
    if (has(texts_at(project, "dynamic"), "dependencies")) return;
    layout.fixed_requirements = texts_at(project, "dependencies");
    if (layout.own_requirements.empty()) return;
    throw usage_error(layout.where, "[tool.cudapack] has `dependencies`, and [project] does not call them dynamic",
                      R"(add dynamic = ["dependencies"] to [project])");
}

/// A package must not silently lack what the project's own files promise.
void refuse_incomplete_package(const PythonLayout& layout, const std::string& kind) {
    const std::string other_backend = ", since no pyproject.toml names cudapack as the project's build backend";
    const std::string run_init = "run `cudapack init --for python`, which writes or shows the lines for that";
    if (!layout.uses_our_backend && !layout.folder.empty() && stamp_of(layout.folder + "/__init__.py").exists())
        throw usage_error({},
                          "the " + kind + " would lack the Python code in " + normalized(layout.folder) + other_backend,
                          run_init);
    if (!layout.uses_our_backend && layout.has_metadata && lower(layout.declared_name) == lower(layout.package))
        throw usage_error("pyproject.toml",
                          "the " + kind + " would have the name in [project] and lack the rest of it" + other_backend,
                          run_init);
    if (!layout.uses_our_backend || !layout.folder.empty()) return;
    for (const char* parent : package_parents) {
        const std::string stem = normalized(path_join(parent, layout.package));
        if (!stamp_of(stem + ".py").is_file()) continue;
        throw usage_error(stem + ".py", "the " + kind + " would lack this module, since its package has the same name",
                          "move it to " + stem + "/__init__.py, or rename it if it is not part of the package");
    }
}

}  // namespace

PythonLayout python_layout(const Project& project) {
    const Value settings = parse_document(try_read_file("pyproject.toml").value_or(""), "pyproject.toml");
    const std::string backend = text_at(settings, "build-system", "build-backend");
    PythonLayout layout{import_name(project),
                        {},
                        has_own_metadata(settings, project),
                        backend == "cudapack.backend" || backend == "cudapack_backend"};
    read_requirements(settings, layout);
    Strings names = {layout.package};
    layout.pythons = text_at(settings, "project", "requires-python");
    layout.declared_name = join(split(text_at(settings, "project", "name"), "-."), "_");
    if (!layout.declared_name.empty()) append(names, {layout.declared_name, lower(layout.declared_name)});
    for (const auto& name : names) {
        for (const char* parent : package_parents) {
            if (!has_python_code(path_join(parent, name))) continue;
            layout.package = name;
            layout.folder = path_join(parent, name);
            return layout;
        }
    }
    return layout;
}

std::string python_path() {
    const FileSet files = embedded_folder("cudapack");
    Hasher hasher;
    hasher.field("program", own_executable());
    for (const auto& [name, content] : files) hasher.field(name, content);
    std::string folder = writable_cache_folder() + "/python/" + hasher.digest().hex().substr(0, 16);
    for (const auto& [name, content] : files) update_file(path_join(folder + "/cudapack", name), content);
    update_file(folder + "/cudapack/py.typed", "");
    make_symlink(own_executable(), folder + "/cudapack/program");
    return folder;
}

std::string answer_python(const std::string& question, const Strings& arguments) {
    if (question == "cache-folder") return writable_cache_folder();
    // The sources come first, and after a `--` the folders of headers.
    const auto dashes = std::ranges::find(arguments, "--");
    if (question != "kind" || dashes == arguments.end()) throw usage_error({}, "there is no such question");
    const Strings sources(arguments.begin(), dashes);
    std::string kind;
    for (const auto& source : sources) {
        const PythonRole role = python_role_of(try_read_file(source).value_or(""));
        if (role.defines_module) return "extension " + role.module_name;
        if (role.registers_operators) kind = "extension";
    }
    if (!kind.empty()) return kind;
    return has_kernels_alone(sources, {dashes + 1, arguments.end()}) ? "module" : "library";
}

std::string backend_requirements(const BuildOptions& options) {
    const Workspace workspace = enter_workspace(options);
    FileTable files;
    // Bindings alone need nothing, and so build without a network.
    const PythonLayout layout = python_layout(read_outline(workspace.manifest, files, options.request.settings));
    return layout.is_mixed() ? std::string(hatchling_requirement) + "\n" : "";
}

void hand_over_to_backend(const PackageOptions& package, const BuildOptions& options) {
    if (!package.parts_folder.empty() || (package.kind != "wheel" && package.kind != "sdist")) return;
    const std::string started_in = current_folder();
    const Workspace workspace = enter_workspace(options);
    FileTable files;
    const PythonLayout layout = python_layout(read_outline(workspace.manifest, files, options.request.settings));
    refuse_incomplete_package(layout, package.kind);
    const std::string python = layout.uses_our_backend && layout.is_mixed() ? find_python("pyproject.toml", files) : "";
    change_folder(started_in);
    if (python.empty()) return;
    // It runs this same command again, for the parts.
    Strings argv = {python, "-c", "import sys; sys.path[0] = sys.argv.pop(1); from cudapack._mixed import main; main()",
                    python_path()};
    append(argv, package.arguments);
    replace_process(argv);
}

}  // namespace cudapack
