#include "cudapack/configure/ambient_flags.hpp"

#include "cudapack/base/path.hpp"
#include "cudapack/driver/user_flags.hpp"
#include "cudapack/os/environment.hpp"
#include "cudapack/toolchain/discover.hpp"

namespace cudapack {
namespace {

void add_nvcc_variables(Target& target, const AmbientFlags& ambient) {
    if (ambient.before.empty() && ambient.after.empty()) return;
    target.compile.nvcc_flags.insert(target.compile.nvcc_flags.begin(), ambient.before.begin(), ambient.before.end());
    append(target.compile.nvcc_flags, ambient.after);
    target.key_locations["nvcc-flags"] = "NVCC_PREPEND_FLAGS or NVCC_APPEND_FLAGS";
}

}  // namespace

void add_ambient_flags(Project& project, const BuildRequest& request) {
    const AmbientFlags for_nvcc = ambient_nvcc_flags();
    const AmbientCompiler cxx = ambient_cxx();
    // An environment's flags are for its own compiler, and would mean nothing to that of another machine.
    const bool suit_platform =
        !request.platform.is_cross() || file_name(cxx.program).starts_with(request.platform.machine);
    HostVariables variables{cxx.flags, words_of_variable("CFLAGS"), words_of_variable("LDFLAGS")};
    append(variables.cxx, words_of_variable("CXXFLAGS"));
    for (auto& target : project.targets) {
        add_nvcc_variables(target, for_nvcc);
        if (suit_platform && target.kind != TargetKind::module)
            target.outside_flags = read_host_variables(variables, target, !request.is_hurried && !request.is_debug);
    }
}

}  // namespace cudapack
