#include "cudapack/import/first_manifest.hpp"

#include <fmt/format.h>

#include "cudapack/base/error.hpp"
#include "cudapack/base/path.hpp"
#include "cudapack/base/quote.hpp"
#include "cudapack/configure/includes.hpp"
#include "cudapack/import/manifest_text.hpp"
#include "cudapack/import/script_settings.hpp"
#include "cudapack/import/source_tree.hpp"

namespace cudapack {
namespace {

Strings those_in(Language language, Strings sources) {
    std::erase_if(sources, [&](const std::string& path) { return language_of(path) != language; });
    return sources;
}

class FirstDraft {
  public:
    FirstDraft(OuterProject project, const std::string& ecosystem)
        : project_(std::move(project)),
          is_for_python_(ecosystem.empty() || ecosystem == "python"),
          script_(read_build_script(ecosystem == "python" || (ecosystem.empty() && !has_rust_script())
                                        ? ScriptLanguage::python
                                        : ScriptLanguage::rust)) {}

    FirstManifest write() {
        if (those_in(Language::cuda, tree_.candidates()).empty())
            throw usage_error({}, "there is no .cu file in or below this folder",
                              "write one first, such as src/kernel.cu");
        const std::vector<Extension> extensions = is_for_python_ ? find_extensions() : std::vector<Extension>();
        std::string targets = extensions.empty() ? library_text() : "";
        for (const auto& extension : extensions) targets += extension_text(extension);

        std::string text = package_text(project_);
        if (!packages_.empty()) text += "\n[dependencies]\n";
        for (const auto& package : packages_) text += fmt::format("{0} = {{ python = \"{0}\" }}\n", package);
        Strings left_out = tree_.candidates();
        std::erase_if(left_out, [&](const std::string& path) { return taken_.contains(path); });
        if (!left_out.empty())
            notes_.push_back("left out " + listed(left_out) + "; add to `sources` those that belong");
        if (const Strings& flags = settings_.changing_results(); !flags.empty())
            notes_.push_back("took " + listed(flags, 20) +
                             " from the build script; remove any that it only sometimes sets");
        if (const Strings flags = settings_.passed_over(); !flags.empty())
            notes_.push_back("the build script also has " + listed(flags, 20) + "; add those that matter to you");
        return {text + targets, notes_};
    }

  private:
    struct Extension {
        std::string import_name;
        Strings sources;
    };

    static bool has_rust_script() { return !read_build_script(ScriptLanguage::rust).is_empty(); }

    /// Those that setup.py lists file by file come as they stand. The sources themselves must show the others.
    std::vector<Extension> find_extensions() {
        Strings modules;
        Strings parts;
        bool registers_operators = false;
        for (const auto& source : tree_.candidates()) {
            const PythonRole role = tree_.python_role(source);
            (role.defines_module ? modules : parts).push_back(source);
            registers_operators = registers_operators || role.registers_operators;
        }
        std::vector<Extension> extensions;
        Strings unplaced_names;
        for (const auto& call : script_.calls_of("*Extension")) {
            Extension extension{BuildScript::argument(call, "name"), tree_.named_by(BuildScript::strings_in(call))};
            if (extension.import_name.empty() || !std::ranges::all_of(split(extension.import_name, "."), is_identifier))
                continue;
            const auto is_binding = [&](const std::string& source) {
                const PythonRole role = tree_.python_role(source);
                return role.defines_module || role.registers_operators;
            };
            if (std::ranges::none_of(extension.sources, is_binding)) {
                append_new(unplaced_names, {extension.import_name});
                continue;
            }
            std::erase_if(modules, [&](const std::string& source) { return has(extension.sources, source); });
            extension.sources = tree_.with_callees(extension.sources, parts);
            const auto same = std::ranges::find(extensions, extension.import_name, &Extension::import_name);
            if (same == extensions.end()) {
                extensions.push_back(std::move(extension));
            } else if (those_in(Language::cuda, same->sources).empty()) {
                *same = std::move(extension);  // the other one is for machines without CUDA
            }
        }
        if (extensions.empty() && (modules.size() == 1 || (modules.empty() && registers_operators))) {
            const std::string own = modules.empty() ? "" : tree_.python_role(modules[0]).module_name;
            append(unplaced_names, imported_names());
            return {{import_name_for(own, "_C", unplaced_names), only_extensions_sources(modules, parts)}};
        }
        for (const auto& source : modules) {
            const std::string own = tree_.python_role(source).module_name;
            extensions.push_back(
                {import_name_for(own, to_identifier(stem_of(source)), {}), tree_.with_callees({source}, parts)});
        }
        return extensions;
    }

    /// A script that serves several kinds of GPU has a list of sources for each.
    [[nodiscard]] Strings only_extensions_sources(const Strings& modules, const Strings& parts) const {
        for (const auto& list : script_.lists()) {
            const Strings sources = tree_.named_by(list);
            if (!modules.empty() && has(sources, modules[0]) && !those_in(Language::cuda, sources).empty())
                return tree_.with_callees(sources, parts);
        }
        return tree_.candidates();
    }

    /// The script's strings that name a module which the project's Python code imports, and which is no file of it.
    [[nodiscard]] Strings imported_names() const {
        Strings names = script_.strings();
        std::erase_if(names, [&](const std::string& name) {
            const bool suits_cuda = name.ends_with("_cuda") || name.starts_with("cuda_") || name.ends_with("_C");
            return !suits_cuda || !tree_.imports_missing_module(name);
        });
        return names;
    }

    /// `own` is the name that the sources fix, if any, and `written` are those in setup.py.
    [[nodiscard]] std::string import_name_for(const std::string& own, const std::string& otherwise,
                                              const Strings& written) const {
        for (const auto& name : written) {
            if (own.empty() || ("." + name).ends_with("." + own)) return name;
        }
        return python_package() + "." + (own.empty() ? otherwise : own);
    }

    [[nodiscard]] std::string python_package() const { return replace_all(project_.name, "-", "_"); }

    std::string extension_text(const Extension& extension) {
        std::string name = extension.import_name.substr(extension.import_name.rfind('.') + 1);
        if (!extension_names_.insert(name).second) name = to_identifier(extension.import_name);
        ImportedFiles files;
        for (const auto& source : extension.sources) files.push_back({.path = source, .language = language_of(source)});
        std::string text = "\n[extension." + name + "]\n" + sources_text(files);
        if (extension.import_name != python_package() + "." + name)
            text += "import-name = " + string_literal(extension.import_name) + "\n";
        return text + settings_text(extension.sources);
    }

    std::string library_text() {
        Strings cuda = those_in(Language::cuda, tree_.candidates());
        const Strings strings = script_.strings();
        const bool script_makes_ptx =
            !script_.calls_of("*ptx").empty() || has(strings, "-ptx") || has(strings, "--ptx");
        // Such a script may make a library too, of the files that have host functions.
        Strings kernels = script_makes_ptx ? cuda : Strings();
        std::erase_if(kernels, [&](const std::string& source) {
            return !has_kernels_alone({source}, tree_.include_dirs_for({source})) || tree_.needs_device_link(source);
        });
        std::erase_if(cuda, [&](const std::string& source) { return has(kernels, source); });
        std::string text;
        if (!kernels.empty()) {
            const std::string name = cuda.empty() ? project_.library : project_.library + "_ptx";
            text = table_text("module", name, kernels, "each = true\nformats = [\"ptx\"]\n");
        }
        if (cuda.empty()) return text;

        const Strings sources = with_host_code(cuda);
        note_callers_in_cxx(sources);
        if (sources != cuda || !has_kernels_alone(cuda, tree_.include_dirs_for(cuda)))
            return table_text("library", project_.library, sources, "") + text;
        const bool stand_alone = cuda.size() > 1 && std::ranges::none_of(cuda, [&](const auto& one) {
                                     return tree_.needs_device_link(one);
                                 });
        return table_text("module", project_.library, cuda, stand_alone ? "each = true\n" : "") + text;
    }

    void note_callers_in_cxx(const Strings& sources) {
        const Strings callers = tree_.outside_callers_in_cxx(sources);
        if (callers.empty()) return;
        notes_.push_back("the library hides its C++ functions, which are called from " + listed(callers, 3) +
                         "; add `seal = false` if such code is to link it");
    }

    /// Adds the C and C++ sources that call these, that the script names, or that any of those call.
    [[nodiscard]] Strings with_host_code(Strings sources) const {
        const auto is_unsuited = [&](const std::string& source) {
            return language_of(source) == Language::cuda || tree_.python_role(source).defines_module;
        };
        Strings host = tree_.candidates();
        Strings named = tree_.named_by(script_.strings());
        std::erase_if(host, is_unsuited);
        std::erase_if(named, is_unsuited);
        append(sources, tree_.callers_of(sources, host));
        append_new(sources, named);
        return tree_.with_callees(sources, host);
    }

    std::string table_text(const std::string& section, const std::string& name, const Strings& sources,
                           const std::string& lines) {
        return fmt::format("\n[{}.{}]\n{}{}{}", section, name, open_sources_text(sources), lines,
                           settings_text(sources));
    }

    /// The include folders, the build script's flags and a package.
    std::string settings_text(const Strings& sources) {
        taken_.insert(sources.begin(), sources.end());
        KeyedValues settings = settings_.for_target(sources);
        settings["include-dirs"] = tree_.include_dirs_for(sources);
        std::string text = lines_of(settings);
        static const std::vector<std::pair<std::string, Strings>> headers = {
            {"torch", {"torch/", "ATen/", "c10/"}}, {"nanobind", {"nanobind/"}}, {"pybind11", {"pybind11/"}}};
        for (const auto& [package, prefixes] : headers) {
            if (!tree_.include_any(sources, prefixes)) continue;
            append_new(packages_, {package});
            return text + "deps = [" + string_literal(package) + "]\n";  // PyTorch brings its own pybind11
        }
        return text;
    }

    OuterProject project_;
    bool is_for_python_;
    BuildScript script_;
    SourceTree tree_;
    ScriptSettings settings_{script_.is_empty() ? read_build_script(ScriptLanguage::cmake) : script_, tree_};
    Strings packages_;
    std::set<std::string> taken_;
    std::set<std::string> extension_names_;
    Strings notes_ = project_.notes;
};

}  // namespace

FirstManifest first_manifest(const OuterProject& project, const std::string& ecosystem) {
    return FirstDraft(project, ecosystem).write();
}

}  // namespace cudapack
