#include "cudapack/base/path.hpp"
#include "cudapack/base/quote.hpp"
#include "cudapack/base/templates.hpp"
#include "cudapack/model/description.hpp"
#include "cudapack/os/files.hpp"
#include "cudapack/seal/checks.hpp"
#include "cudapack/seal/libraries.hpp"
#include "cudapack/steps/steps.hpp"
#include "cudapack/tools/elf_link.hpp"

namespace cudapack {
namespace {

/// What the sources call of the project's libraries, beyond their objects' own symbols.
std::string library_arguments(const ResolveSpec& spec, const LibrarySymbols& symbols, LinkNeeds& needs) {
    std::string arguments;
    std::string with_glue;
    for (const auto& library : spec.libraries) {
        Artifact artifact = parse_artifact(read_file(library.description));
        if (library.glue.empty()) {
            needs.libraries.insert(needs.libraries.begin(), artifact.link.libraries.begin(),
                                   artifact.link.libraries.end());
            append_new(needs.run_path, artifact.link.run_path);
            continue;
        }
        if (std::ranges::none_of(symbols.undefined,
                                 [&](const auto& name) { return name.starts_with(artifact.helper("")); })) {
            std::erase_if(artifact.api.functions,
                          [&](const Function& one) { return !symbols.undefined.contains(one.name); });
            arguments += response_file(merge_arguments(artifact.api, {}, {}));
            continue;
        }
        // Each library's glue stands between all code and the CUDA runtime, and a link has room for one.
        if (!with_glue.empty()) {
            throw failure("it calls the helpers of both `" + with_glue + "` and `" + artifact.name + "`",
                          "call the plain functions of one of them", spec.inputs.wanted.where);
        }
        with_glue = artifact.name;
        arguments += response_file({library.glue}) + read_file(library.merge_arguments);
    }
    return arguments;
}

/// Sources that only register themselves, as TORCH_LIBRARY does, get an empty module, so that importing them works.
std::string entry_source(const LibraryInputs& inputs, const LibrarySymbols& symbols) {
    const std::string& full = inputs.artifact.import_name.empty() ? inputs.artifact.name : inputs.artifact.import_name;
    const std::string name = full.substr(full.rfind('.') + 1);
    if (symbols.defined.contains("PyInit_" + name)) return {};
    if (const auto other = symbols.defined.lower_bound("PyInit_");
        other != symbols.defined.end() && other->first.starts_with("PyInit_")) {
        const std::string defined = other->first.substr(7);
        throw failure("the sources define the module `" + defined + "`, and Python would look for `" + name + "`",
                      "call it [extension." + defined + "], or change the name in the sources", inputs.wanted.where);
    }
    return render_template("runtime/entry.cpp", TemplateData().set("name", name));
}

/// With those that the entry calls.
Strings pythons_symbols(const LibrarySymbols& symbols) {
    Strings names = {"PyModuleDef_Init"};
    for (const auto& name : symbols.undefined) {
        if (name.starts_with("Py") || name.starts_with("_Py")) append_new(names, {name});
    }
    return names;
}

}  // namespace

void resolve_step(const ResolveSpec& spec) {
    const LibraryInputs& inputs = spec.inputs;
    write_depfile(spec.folder, inputs.own.objects);
    std::vector<std::pair<std::string, Strings>> variables;
    for (const auto& object : inputs.whole_program_objects)
        variables.emplace_back(inputs.own.sources.at(object), single_device_variables(object));
    check_device_state_is_not_copied(variables);
    LibrarySymbols symbols = read_symbols(inputs);
    check_cufft_callbacks(inputs, symbols);
    check_calls_of_device_functions(inputs, symbols);
    Libraries libraries = resolve_libraries(inputs, symbols);
    write_depfile(spec.folder, libraries.looked_at);

    std::string for_linker = library_arguments(spec, symbols, libraries.needs);
    if (inputs.artifact.is_extension()) {
        update_file(spec.entry(), entry_source(inputs, symbols));
        for_linker += response_file(left_to_host(pythons_symbols(symbols)));
        Artifact artifact = inputs.artifact;
        artifact.link = libraries.needs;
        artifact.uses_runtime = libraries.uses_runtime;
        update_file(spec.folder.generated(artifact.files.at("json")), to_json_text(artifact));
    }
    Strings arguments = inputs.prebuilt;
    append(arguments, libraries.archives);
    arguments = archive_group(arguments);
    append(arguments, link_arguments(libraries.needs, inputs.search.cxx_runtime));
    append(arguments, always_loaded(libraries.always_loaded));
    // An extension's host may bring what is missing, but a program could not start. The linker cannot check
    // libraries that need NVIDIA's, since those may be only on the machine where the program runs.
    const bool can_be_checked = !libraries.users_shared.empty() && !libraries.users_shared_need_nvidias;
    if ((libraries.lacks_indirect_library || can_be_checked) && !inputs.artifact.is_extension())
        arguments.push_back(checking_shared_libraries());
    update_file(spec.for_linker(), for_linker);
    update_file(spec.link_arguments(), response_file(arguments));
    update_file(spec.run_path_arguments(),
                response_file(run_path_arguments(movable_run_path(inputs.search, libraries.needs, spec.output_dir))));
    update_file(spec.library_stamps(), stamps_of(libraries.looked_at));
}

}  // namespace cudapack
