#include <fmt/core.h>

#include "cudapack/base/file_set.hpp"
#include "cudapack/base/hash.hpp"
#include "cudapack/base/path.hpp"
#include "cudapack/binary/fatbin.hpp"
#include "cudapack/emit/bindings.hpp"
#include "cudapack/model/description.hpp"
#include "cudapack/os/files.hpp"
#include "cudapack/seal/arrays.hpp"
#include "cudapack/seal/defaults.hpp"
#include "cudapack/seal/docs.hpp"
#include "cudapack/seal/kernels.hpp"
#include "cudapack/steps/steps.hpp"

namespace cudapack {
namespace {

struct ModulePtx {
    FileSet texts;  ///< by the path of the renamed file
    ModuleNames names;
};

ModulePtx read_module(const RenameSpec& spec) {
    ModulePtx module;
    std::vector<PtxModule> declarations;
    for (const auto& ptx : spec.sources) {
        const ByteSource source = bytes_of_file(ptx.fatbin);
        const auto fatbins = read_fatbins(source, 0, static_cast<uint64_t>(stamp_of(ptx.fatbin).size));
        for (const auto& image : fatbins.at(0)) {
            const std::string text = extract_image(source, image);
            declarations.push_back(read_ptx(text));
            module.texts[ptx.renamed(declarations.back().target.value())] = text;
        }
    }
    module.names = choose_module_names(spec.wanted, declarations);
    return module;
}

}  // namespace

void rename_step(const RenameSpec& spec) {
    ModulePtx module = read_module(spec);
    for (const auto& kernel : module.names.ambiguous) {
        fmt::print(stderr,
                   "warning: `{}` shares its name with another symbol, so it stays mangled; name it in `kernels` with "
                   "{{ name, from }}\n",
                   kernel);
    }
    module.names.kernels.merge(module.names.variables);
    for (const auto& [path, text] : module.texts) update_file(path, rename_in_ptx(text, module.names.kernels));
}

void describe_step(const DescribeSpec& spec) {
    const ModuleNames names = read_module(spec.names).names;
    Exports kernels = describe_kernels(spec.types.objects, spec.object_archs, names);
    append(kernels.defaults.sources, spec.types.objects);
    write_depfile(spec.folder, kernels.defaults.sources);
    settle_defaults(spec.artifact.name, spec.types, kernels.defaults, kernels.api);
    attach_arrays(spec.names.wanted.rules, true, kernels.api);

    Artifact artifact = spec.artifact;
    artifact.api = std::move(kernels.api);
    artifact.docs = docs_for(artifact.api, kernels.type_spellings, read_comments(spec.folder));
    for (const auto& kernel : artifact.api.functions) {
        if (const std::string why = artifact.api.why_unbound(kernel); !why.empty())
            fmt::print(stderr, "warning: `{}` gets no typed launcher: {}\n", kernel.name, why);
    }
    for (const auto& [role, path] : spec.images)
        artifact.checksums[file_name(artifact.files.at(role))] = crc32_of(read_file(path));
    write_description(spec.folder, artifact);
}

void group_step(const std::string& output, const Strings& descriptions) {
    std::vector<Artifact> members;
    for (const auto& path : descriptions) members.push_back(parse_artifact(read_file(path)));
    update_file(output, rust_group_binding(members, members.at(0).group, "../modules"));
}

}  // namespace cudapack
