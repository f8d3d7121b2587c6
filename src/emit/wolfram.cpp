#include <fmt/core.h>

#include "cudapack/base/path.hpp"
#include "cudapack/emit/bindings.hpp"
#include "cudapack/emit/language.hpp"

namespace cudapack {
namespace {

/// Nothing for a type that CUDALink cannot pass.
std::string wolfram_type(const Type& type) {
    if (type.is(Type::Kind::floating)) return type.size == 4 ? "\"Float\"" : "\"Double\"";
    const bool is_integer = type.is(Type::Kind::signed_integer) || type.is(Type::Kind::unsigned_integer) ||
                            type.is(Type::Kind::enumeration);
    if (is_integer && type.size >= 4) return fmt::format("\"Integer{}\"", type.size * 8);
    if (!type.is(Type::Kind::pointer) || type.inner().is(Type::Kind::pointer) || wolfram_type(type.inner()).empty())
        return {};
    return fmt::format("{{{}, _, \"{}\"}}", wolfram_type(type.inner()),
                       type.inner().is_const ? "Input" : "InputOutput");
}

}  // namespace

std::string wolfram_binding(const Artifact& artifact) {
    // CUDALink takes no fatbin. PTX runs on every GPU.
    std::string file;
    for (const auto& arch : artifact.archs) {
        if (artifact.files.contains("cubin." + arch)) file = artifact.files.at("cubin." + arch);
    }
    if (artifact.files.contains("ptx")) file = artifact.files.at("ptx");
    Strings loaders;
    TemplateData data = common_data(artifact);
    for (const auto& kernel : artifact.api.functions) {
        Strings types;
        for (const auto& parameter : kernel.parameters) types.push_back(wolfram_type(parameter.type));
        if (!kernel.has_signature || has(types, "")) {
            data.add("left_out", TemplateData().set("symbol", kernel.name));
            continue;
        }
        loaders.push_back(
            fmt::format("    \"{0}\" -> Function[block, CUDAFunctionLoad[{{file}}, \"{0}\", {{{1}}}, block]]",
                        kernel.name, join(types, ", ")));
    }
    return render_template(
        "bindings/binding.wl",
        data.when("loadable", !file.empty()).set("file", file_name(file)).set("loaders", join(loaders, ",\n")));
}

}  // namespace cudapack
