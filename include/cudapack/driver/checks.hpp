#pragma once

// Two kinds of source that nvcc compiles into a wrong program, with a warning at most. Each check is a stage of its
// own, which reads the files that nvcc's front end leaves. So it runs whether or not nvcc is split into stages, and a
// cached compile is always checked by this version of cudapack.

#include <functional>

#include "cudapack/model/action.hpp"

namespace cudapack {

// Where a __host__ __device__ function calls a host function, nvcc compiles a call of address 0. Its optimiser then
// removes all that leads there, often a kernel's whole body. Most such functions never run on a GPU, so nvcc's warning
// cannot simply be made an error. The device program that cicc prints shows which of them a kernel reaches.

/// The number of nvcc's warning. Switching it off switches the check off.
constexpr std::string_view lost_call_warning = "20011";

/// The errors, in the form of nvcc's; empty if there are none.
std::string lost_calls_in(std::string_view device_program, std::string_view preprocessed);

// Without separate compilation, nvcc makes a second copy of an `extern __device__` variable. It does not even warn if
// the declaration is in a system header, or after a pragma.

/// The number of nvcc's warning, which cudapack makes an error.
constexpr std::string_view extern_variable_warning = "20044";

/// The error that nvcc kept quiet; empty if there is none. The headers in `system_dirs` are passed over.
std::string extern_variables_in(std::string_view preprocessed, SourceChecks::ExternVariables rule,
                                const Strings& system_dirs);

/// What cicc has read and written for one architecture.
struct FrontEndFiles {
    std::string preprocessed;
    std::string device_program;
    std::optional<Arch> arch;
};

/// The stages that make the call's checks. `cudapack` is the program that runs them.
Actions check_stages(const Action& call, const FrontEndFiles& pass, const std::string& cudapack);

/// Does the work of one of those stages, and returns its errors. Nothing if `step` is not a check.
std::optional<std::string> run_check(const std::string& step, const Strings& arguments,
                                     const std::function<std::string(const std::string& path)>& read);

}  // namespace cudapack
