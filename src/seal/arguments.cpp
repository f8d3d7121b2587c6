#include "cudapack/seal/arguments.hpp"

#include <fmt/core.h>

#include "cudapack/base/path.hpp"
#include "cudapack/binary/elf.hpp"
#include "cudapack/binary/ptx.hpp"
#include "cudapack/os/files.hpp"

namespace cudapack {

Strings merge_arguments(const Api& api, const Strings& wrapped, const Strings& archives) {
    Strings arguments;
    for (const auto& function : api.functions) {
        // Unquoted, ld would read `add` as a number and `ALIGN` as a keyword.
        if (function.name != function.symbol)
            arguments.push_back(fmt::format(R"(--defsym="{}"="{}")", function.name, function.symbol));
    }
    for (const auto& symbol : wrapped) arguments.push_back("--wrap=" + symbol);
    arguments.emplace_back("--start-group");
    append(arguments, archives);
    arguments.emplace_back("--end-group");
    return arguments;
}

Strings run_path_arguments(const StepSpec& spec, const LinkNeeds& needs) {
    Strings arguments;
    for (const auto& folder : needs.run_path) {
        const bool in_project = std::any_of(spec.link_dirs.begin(), spec.link_dirs.end(), [&](const auto& given) {
            return !given.starts_with('/') && absolute_path(given) == folder;
        });
        if (contains(folder, ":"))
            throw failure("a run path cannot hold the character `:` of " + folder, "rename the folder");
        append(arguments,
               {"-Xlinker", "-rpath", "-Xlinker",
                in_project ? "$ORIGIN/" + relative_to(real_path(folder), real_path(spec.library_dir)) : folder});
    }
    return arguments;
}

void check_offload_image(const StepSpec& spec, const LibrarySymbols& symbols) {
    if (spec.artifact.offload.empty()) return;
    const bool by_gcc = !spec.offload_link.empty();
    const bool has_regions =
        std::any_of(spec.offload_objects.begin(), spec.offload_objects.end(), [&](const std::string& object) {
            if (!by_gcc) return contains(read_file(object), "\x50\xED\x55\xBA");  // a fatbin's signature
            bool listed = false;
            visit_elf_file(object,
                           [&](const ElfImage& image) { listed = !image.section_bytes(".gnu.offload_funcs").empty(); });
            return listed;
        });
    if (has_regions && (!by_gcc || symbols.undefined.contains("GOMP_offload_register_ver"))) return;
    throw failure("`" + spec.artifact.name + "` holds no GPU image, so it would run on the CPU",
                  spec.artifact.offload == "openacc"
                      ? "its C or C++ sources need a region such as `#pragma acc parallel loop`"
                      : "its C or C++ sources need a `#pragma omp target` region",
                  spec.where);
}

void check_late_link(const StepSpec& spec, const LibrarySymbols& symbols) {
    if (spec.artifact.late_link && spec.shared_cudart && parse_version(spec.artifact.cuda).at(0) < 13) {
        throw failure("with CUDA 12, `late-link` needs a runtime that nobody else has started",
                      "remove `cudart = \"shared\"`", spec.where);
    }
    if (!spec.artifact.late_link || !symbols.undefined.contains("__cudaRegisterManagedVar")) return;
    throw failure("`late-link` cannot go with a __managed__ variable",
                  "make it __device__, or a __device__ pointer to memory from cudaMallocManaged", spec.where);
}

void check_ptx_shares_state(const StepSpec& spec, const LibrarySymbols& symbols) {
    for (const auto& path : spec.foreign_ptx) {
        for (const auto& variable : read_ptx(read_file(path)).variables) {
            if (!symbols.defined.contains(variable) || symbols.weak.contains(variable)) continue;
            throw failure("it has its own copy of the library's `" + demangle(variable).qualified + "`",
                          "declare that extern, and make the PTX with -rdc=true", path);
        }
    }
}

std::string device_code_digest(const Strings& objects) {
    Hasher hasher;
    for (const auto& object : objects) {
        visit_elf_file(object, [&](const ElfImage& image) {
            // .nvHR* list the kernels and variables that host code refers to; nvlink drops the others.
            for (const auto& section : image.sections()) {
                if (section.name.starts_with("__nv_") || section.name.starts_with(".nv"))
                    hasher.field(section.name, image.section_bytes(section.name));
            }
        });
    }
    return hasher.digest().hex() + "\n";
}

}  // namespace cudapack
