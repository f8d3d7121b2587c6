#pragma once

#include "cudapack/tools/gnu.hpp"

#include "cudapack/model/action.hpp"

namespace cudapack {

struct NvccCall {
    Strings argv;
    /// Arguments for the host compiler that nvcc would garble. They reach it through `response_path`.
    Strings indirect;
    std::string response_path;
    bool hides_warnings = false;
    Strings fatal_warnings;
    SourceChecks checks;
};

// Calls that read a .cu source. The caller names the files.
NvccCall nvcc_object(const CompileJob& job);
/// PTX alone, for each of the job's architectures, in one fatbin.
NvccCall nvcc_ptx_bundle(const CompileJob& job);
/// A cubin with debug information, and with the macro CUDAPACK_READS_TYPES.
NvccCall nvcc_types(const CompileJob& job, const Arch& arch);
/// Has the host's preprocessor alone read a header first.
std::string nvcc_host_include(const std::string& header);

/// A relocatable object, of PTX or of a source of cudapack's own, which get no preprocessor flags.
NvccCall nvcc_plain_object(const CompileJob& job, const std::string& source, const std::string& output);
NvccCall nvcc_assemble(const CompileJob& job, const Arch& arch, const std::string& ptx, const std::string& output);

struct DeviceLink {
    Strings files;
    std::string output;
    std::optional<Arch> as_cubin;  ///< otherwise an object, for all of the job's architectures
    bool keeps_unused_kernels = false;
    std::string nvvm_folder;  ///< that holds libnvvm, if nvlink would not find it

    /// What to write to `list_path` first, if the files are too many for a command line.
    [[nodiscard]] std::optional<std::string> list() const;
    [[nodiscard]] std::string list_path() const { return output + ".rsp"; }
};
NvccCall nvcc_device_link(const CompileJob& job, const DeviceLink& link);

/// `images` are cubins, and PTX where the architecture says so.
Strings fatbinary_bundle(const Toolkit& toolkit, const std::vector<std::pair<Arch, std::string>>& images,
                         const std::string& output);

}  // namespace cudapack
