#include "cudapack/toolchain/driver.hpp"

#include <dlfcn.h>

#include <array>

namespace cudapack {
namespace {

constexpr int capability_major = 75;
constexpr int capability_minor = 76;
constexpr int stub_library_status = 34;

template <class... Arguments>
int call_driver(void* library, const char* name, Arguments... arguments) {
    const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name));
    return function == nullptr ? -1 : function(arguments...);
}

}  // namespace

Driver query_driver() {
    void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) return {.problem = "no NVIDIA driver is installed"};
    Driver driver;
    const int status = call_driver(library, "cuInit", 0U);
    if (status == stub_library_status)
        return {.problem = "libcuda.so.1 is the toolkit's stub; take its folder out of LD_LIBRARY_PATH"};
    int version = 0;
    if (call_driver(library, "cuDriverGetVersion", &version) == 0) driver.cuda_version = cuda_version_of(version);
    int count = 0;
    call_driver(library, "cuDeviceGetCount", &count);
    for (int ordinal = 0; ordinal < count; ++ordinal) {
        int device = 0;
        int major = 0;
        int minor = 0;
        std::array<char, 256> name{};
        call_driver(library, "cuDeviceGet", &device, ordinal);
        call_driver(library, "cuDeviceGetName", name.data(), static_cast<int>(name.size() - 1), device);
        call_driver(library, "cuDeviceGetAttribute", &major, capability_major, device);
        call_driver(library, "cuDeviceGetAttribute", &minor, capability_minor, device);
        driver.gpus.push_back({name.data(), major * 10 + minor});
    }
    if (driver.gpus.empty()) driver.problem = "the driver finds no GPU (status " + std::to_string(status) + ")";
    return driver;
}

}  // namespace cudapack
