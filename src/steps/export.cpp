#include "cudapack/base/path.hpp"
#include "cudapack/base/quote.hpp"
#include "cudapack/emit/glue.hpp"
#include "cudapack/os/files.hpp"
#include "cudapack/seal/arrays.hpp"
#include "cudapack/seal/checks.hpp"
#include "cudapack/seal/defaults.hpp"
#include "cudapack/seal/docs.hpp"
#include "cudapack/seal/exports.hpp"
#include "cudapack/seal/floor.hpp"
#include "cudapack/seal/sharing.hpp"
#include "cudapack/steps/steps.hpp"
#include "cudapack/tools/elf_link.hpp"

namespace cudapack {
namespace {

/// Outside its group, a unique symbol of a prebuilt object would clash with any other copy. objcopy cannot make it
/// local, so it becomes weak, and gets a name that nobody else has unless it is shared.
std::vector<std::pair<std::string, std::string>> weakened_symbols(const Artifact& artifact,
                                                                  const LibrarySymbols& symbols,
                                                                  const SharedSymbols& shared) {
    std::vector<std::pair<std::string, std::string>> names;
    if (!artifact.sealed) {
        // Two libraries that share a struct would both have these, which cudapack itself has added to their sources.
        for (const auto& entry : symbols.defined) {
            const std::string& name = entry.first;
            if (name.starts_with(constructor_prefix) || name.starts_with(constructor_value) ||
                name.starts_with(instance_variable))
                names.emplace_back(name, artifact.helper("own_" + name));
        }
        return names;
    }
    names.reserve(symbols.unique.size());
    for (const auto& name : symbols.unique)
        names.emplace_back(name, has(shared.global, name) ? name : artifact.cargo_name() + "_cudapack_own_" + name);
    return names;
}

/// A shared runtime has other users, and the calls of NVIDIA's own archives are not among those that are wrapped.
bool has_runtime_to_itself(const LibraryInputs& inputs, const Libraries& libraries) {
    return !inputs.search.shared_cudart && inputs.prebuilt.empty() &&
           std::ranges::all_of(libraries.archives, [](const auto& path) {
               return has(Strings{"libcudart_static.a", "libcudadevrt.a"}, file_name(path));
           });
}

GlueNeeds glue_needs(const LibraryInputs& inputs, const LibrarySymbols& symbols, const Libraries& libraries,
                     const SharedSymbols& shared) {
    // The objects of an unsealed library stay as they are, so none of their calls passes through the glue.
    if (!inputs.artifact.sealed) return {};
    GlueNeeds needs{libraries.runtime_calls,
                    {symbols.undefined.begin(), symbols.undefined.end()},
                    symbols.registrations,
                    symbols.drops_errors,
                    has_runtime_to_itself(inputs, libraries)};
    for (const auto& common : shared.private_commons) needs.commons.push_back({common.name, common.size, common.value});
    return needs;
}

}  // namespace

void export_step(const ExportSpec& spec) {
    const LibraryInputs& inputs = spec.inputs;
    write_depfile(spec.folder, inputs.own.objects);
    LibrarySymbols symbols = read_symbols(inputs);
    check_offload_image(inputs, symbols);
    check_late_link(inputs, symbols);
    check_ptx_shares_state(inputs, symbols);
    check_cufft_callbacks(inputs, symbols);
    check_calls_of_device_functions(inputs, symbols);
    const Libraries libraries = resolve_libraries(inputs, symbols);
    Exports exports = choose_exports(inputs, symbols, libraries.reserved);
    Strings looked_at = libraries.looked_at;
    append(looked_at, exports.defaults.sources);
    write_depfile(spec.folder, looked_at);
    settle_defaults(inputs.artifact.name, inputs.own, exports.defaults, exports.api);
    attach_arrays(inputs.wanted.rules, false, exports.api);

    for (const auto& library : inputs.artifact.glibc.empty() ? Strings() : libraries.users_shared) {
        // Those of the system are the other machine's own there.
        if (has(libraries.needs.run_path, absolute_path(parent_of(library))))
            check_glibc_floor(inputs.artifact.glibc, library);
    }
    const LinkedNames around = read_linked_names(libraries, symbols, exports.api);
    check_plain_names(inputs, exports.api, symbols, around);
    const SharedSymbols shared =
        inputs.artifact.sealed ? choose_shared_symbols(inputs, symbols, around) : SharedSymbols();
    Artifact artifact = inputs.artifact;
    artifact.api = std::move(exports.api);
    artifact.link = libraries.needs;
    artifact.uses_runtime = libraries.uses_runtime;
    artifact.imports = libraries.imports;
    artifact.docs = docs_for(artifact.api, exports.type_spellings, read_comments(spec.folder));
    write_description(spec.folder, artifact);

    const ExportSpec::Files files = spec.files();
    Strings archives = inputs.prebuilt;
    append(archives, libraries.archives);
    update_file(files.archives, join(archives, "\n"));

    const Glue glue = library_glue(artifact, glue_needs(inputs, symbols, libraries, shared));
    Strings global_symbols = glue.global_symbols;
    append(global_symbols, shared.global);
    update_file(files.glue, glue.source);
    update_file(files.global_symbols, join(global_symbols, "\n") + "\n");
    update_file(files.sealing_arguments, response_file(sealing_arguments(weakened_symbols(artifact, symbols, shared))));
    update_file(files.replaceable_symbols, dynamic_list(shared.replaceable, artifact.helper("nothing")));
    update_file(files.unique_symbols, join(shared.unique, "\n"));
    update_file(files.cxx_runtime_arguments, response_file(cxx_runtime_arguments(!shared.shares_cxx_runtime)));
    update_file(files.merge_arguments, response_file(merge_arguments(artifact.api, glue.wrapped, libraries.archives)));
    update_file(files.startup_objects, response_file(libraries.startup_objects));

    Strings for_link = artifact.sealed ? left_to_caller(artifact.imports) : archive_group(archives);
    append(for_link, link_arguments(artifact.link, inputs.search.cxx_runtime));
    append(for_link, always_loaded(libraries.always_loaded));
    update_file(files.link_arguments, response_file(for_link));
    update_file(files.run_path_arguments,
                response_file(run_path_arguments(movable_run_path(inputs.search, artifact.link, spec.library_dir))));
    const PrefixedNames prefixed = prefixed_names(artifact, shared.global);
    update_file(files.prefixing_arguments, response_file(renaming_arguments(prefixed.old_and_new)));
    update_file(files.plain_names, prefixed.assembly);
    update_file(files.library_stamps, stamps_of(libraries.looked_at));
}

}  // namespace cudapack
