#include "cudapack/seal/checks.hpp"

#include <fmt/core.h>

#include "cudapack/binary/device_stubs.hpp"
#include "cudapack/binary/fatbin.hpp"
#include "cudapack/binary/ptx.hpp"
#include "cudapack/binary/signatures.hpp"
#include "cudapack/os/files.hpp"

namespace cudapack {
namespace {

/// In global or constant memory, for the first and the last architecture.
std::set<std::string> device_variables_of(const std::string& object) {
    std::vector<Fatbin> fatbins;
    const ByteSource source = bytes_of_file(object);
    visit_elf_file(object, [&](const ElfImage& image) {
        for (const auto& section : image.sections()) {
            if (section.name == ".nv_fatbin") append(fatbins, read_fatbins(source, section.offset, section.size));
        }
    });
    std::set<std::string> variables;
    for (auto& fatbin : fatbins) {
        // Machine code is quicker to read.
        const auto is_ptx = [](const DeviceImage& image) { return image.kind != DeviceImage::Kind::machine_code; };
        if (!std::ranges::all_of(fatbin, is_ptx)) std::erase_if(fatbin, is_ptx);
        if (fatbin.size() > 2) fatbin.erase(fatbin.begin() + 1, fatbin.end() - 1);
        for (const auto& image : fatbin) {
            if (is_ptx(image)) {
                for (auto& name : read_ptx(extract_image(source, image)).variables) variables.insert(std::move(name));
                continue;
            }
            visit_elf_bytes(extract_image(source, image), object, [&](const ElfImage& cubin) {
                const auto sections = cubin.sections();
                for (const auto& symbol : cubin.symbols()) {
                    if (!symbol.is_defined || symbol.section > sections.size()) continue;
                    const std::string& section = sections[symbol.section - 1].name;
                    if (section.starts_with(".nv.global") || section == ".nv.constant3") variables.insert(symbol.name);
                }
            });
        }
    }
    return variables;
}

/// Without optimisation, `int status = 1; exit(status);` has the code of a stub. Debug information tells them apart.
void leave_out_users_functions(const LibraryInputs& inputs, const std::string& object, Strings& stubs) {
    if (inputs.artifact.is_library() && has(inputs.untyped_objects, object))
        throw failure(fmt::format("`{}` {}\n{}", inputs.artifact.name, verdict::types, inputs.own.sources.at(object)));
    bool is_described = false;
    visit_elf_file(object, [&](const ElfImage& image) {
        is_described = std::ranges::count(image.sections(), ".debug_info", &Section::name) != 0;
    });
    if (!is_described || object.ends_with(".a")) return;
    const auto signatures = SignatureReader(false).read(object, {stubs.begin(), stubs.end()});
    std::erase_if(stubs,
                  [&](const auto& name) { return signatures.contains(name) && !signatures.at(name).is_device_stub; });
}

}  // namespace

void check_offload_image(const LibraryInputs& inputs, const LibrarySymbols& symbols) {
    if (inputs.artifact.offload.empty()) return;
    const bool by_gcc = !inputs.offload.gcc_link.empty();
    const bool has_regions =
        std::any_of(inputs.offload.objects.begin(), inputs.offload.objects.end(), [&](const std::string& object) {
            if (!by_gcc) return contains(read_file(object), "\x50\xED\x55\xBA");  // a fatbin's signature
            bool listed = false;
            visit_elf_file(object,
                           [&](const ElfImage& image) { listed = !image.section_bytes(".gnu.offload_funcs").empty(); });
            return listed;
        });
    if (has_regions && (!by_gcc || symbols.undefined.contains("GOMP_offload_register_ver"))) return;
    throw failure("`" + inputs.artifact.name + "` holds no GPU image, so it would run on the CPU",
                  inputs.artifact.offload == "openacc"
                      ? "its C or C++ sources need a region such as `#pragma acc parallel loop`"
                      : "its C or C++ sources need a `#pragma omp target` region",
                  inputs.wanted.where);
}

void check_late_link(const LibraryInputs& inputs, const LibrarySymbols& symbols) {
    if (inputs.artifact.late_link && inputs.search.shared_cudart && parse_version(inputs.artifact.cuda).at(0) < 13) {
        throw failure("with CUDA 12, `late-link` needs a runtime that nobody else has started",
                      "remove `cudart = \"shared\"`", inputs.wanted.where);
    }
    if (!inputs.artifact.late_link || !symbols.undefined.contains("__cudaRegisterManagedVar")) return;
    throw failure("`late-link` cannot go with a __managed__ variable",
                  "make it __device__, or a __device__ pointer to memory from cudaMallocManaged", inputs.wanted.where);
}

void check_ptx_shares_state(const LibraryInputs& inputs, const LibrarySymbols& symbols) {
    for (const auto& path : inputs.foreign_ptx) {
        for (const auto& variable : read_ptx(read_file(path)).variables) {
            if (!symbols.defined.contains(variable) || symbols.defined.at(variable).is_weak) continue;
            throw failure("it has its own copy of the library's `" + demangle(variable).qualified + "`",
                          "declare that extern, and make the PTX with -rdc=true", path);
        }
    }
}

void check_cufft_callbacks(const LibraryInputs& inputs, const LibrarySymbols& symbols) {
    if (!symbols.undefined.contains("cufftXtSetCallback")) return;
    if (inputs.search.static_cufft.empty()) {
        throw failure(
            "cufftXtSetCallback works only with libcufft_static.a, which this toolkit does not have",
            "use a toolkit that has the static cuFFT (conda-forge's libcufft-static), or name a copy in `deps`; or "
            "use cufftXtSetJITCallback, which the shared library has",
            inputs.search.links_where);
    }
    throw failure(fmt::format("cufftXtSetCallback {} and a device link", verdict::static_cufft), "remove `rdc = false`",
                  inputs.search.links_where);
}

void check_calls_of_device_functions(const LibraryInputs& inputs, const LibrarySymbols& symbols) {
    const auto source_of = [&](const std::string& object) {
        return inputs.own.sources.contains(object) ? inputs.own.sources.at(object) : object;
    };
    const auto refuse_calls = [&](const std::string& stub, const std::string& owner, const ElfImage& user) {
        const auto names = user.symbols();
        // A table of virtual functions may name it.
        if (std::ranges::none_of(user.relocations(), [&](const Relocation& use) {
                return use.is_call() && names.at(use.symbol).name == stub;
            }))
            return;
        throw failure(fmt::format("it calls `{}` on the host, and {} defines that as __device__ alone, so the call "
                                  "would end the process",
                                  demangle(stub).spelling(), source_of(owner)),
                      "mark the definition __host__ __device__, or call it from a kernel", source_of(user.name()));
    };
    for (const auto& entry : symbols.may_be_device_stubs) {
        const std::string& owner = entry.first;
        std::vector<Symbol> used = entry.second;
        std::erase_if(used, [&](const Symbol& function) {
            return !symbols.users.contains(function.name) ||
                   function.is_weak != symbols.defined.at(function.name).is_weak;
        });
        Strings stubs;
        if (!used.empty())
            visit_elf_file(owner, [&](const ElfImage& object) { stubs = device_stubs_among(object, used); });
        if (!stubs.empty()) leave_out_users_functions(inputs, owner, stubs);
        for (const auto& stub : stubs) {
            for (const auto& user : symbols.users.at(stub))
                visit_elf_file(user, [&](const ElfImage& object) { refuse_calls(stub, owner, object); });
        }
    }
}

Strings single_device_variables(const std::string& object) {
    Strings single;
    for (const auto& variable : device_variables_of(object)) {
        // The language has one of a variable template's instance, and of an inline function's static. Any other
        // name is its file's own, however many files use it, and nvcc marks internal ones.
        const bool is_one =
            variable.starts_with("_ZZ") ||
            (variable.starts_with("_Z") && !variable.starts_with("_ZT") && contains(demangle(variable).qualified, "<"));
        if (is_one && !contains(variable, "_INTERNAL_") && !contains(variable, "_GLOBAL__N_"))
            single.push_back(variable);
    }
    return single;
}

void check_device_state_is_not_copied(const std::vector<std::pair<std::string, Strings>>& variables) {
    std::map<std::string, std::string> first_source;
    for (const auto& [source, names] : variables) {
        for (const auto& name : names) {
            if (const auto [first, is_new] = first_source.emplace(name, source); !is_new)
                throw failure(fmt::format("{} and {} would each have a copy of `{}`, which {}", first->second, source,
                                          demangle(name).spelling(), verdict::rdc));
        }
    }
}

}  // namespace cudapack
