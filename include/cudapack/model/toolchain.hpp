#pragma once

#include "cudapack/base/hash.hpp"
#include "cudapack/model/platform.hpp"

namespace cudapack {

/// A CUDA toolkit, as its own nvcc describes it.
struct Toolkit {
    std::string nvcc;
    std::string origin;  ///< why this one was chosen
    std::vector<int> version;
    std::vector<int> archs;  ///< ascending
    std::string fatbinary;
    /// Below `targets/`, if nvcc would look for a cross-build's headers where there are none.
    std::string header_target;
    std::string misplaced_nvvm;  ///< libnvvm, if it is not where nvlink looks for it, as in pip's packages
    bool has_nvvm = false;       ///< which link-time optimisation needs
    std::string static_cufft;
    Strings include_dirs;
    Strings extra_include_dirs;  ///< that nvcc does not pass by itself
    Strings library_dirs;
    Strings stub_dirs;  ///< for linking alone, never for a run path
    int newest_gcc = 0;
    int newest_clang = 0;
    Digest identity;  ///< of the content of every program that nvcc runs

    void fields(auto& io) {
        io(nvcc, origin, version, archs, fatbinary, header_target, misplaced_nvvm, has_nvvm, static_cufft, include_dirs,
           extra_include_dirs, library_dirs, stub_dirs, newest_gcc, newest_clang, identity);
    }
    /// A build of C and C++ alone may have none. Its version is then 0.0.
    [[nodiscard]] bool is_present() const { return !nvcc.empty(); }
    [[nodiscard]] bool at_least(int major, int minor) const { return version >= std::vector{major, minor}; }
};

struct HostCompiler {
    std::string cxx;
    std::string origin;
    std::string machine;  ///< that it compiles for
    bool is_clang = false;
    std::vector<int> version;
    Strings include_dirs;
    Strings library_dirs;
    std::string linker;
    std::string objcopy;
    std::string archiver;
    Digest identity;

    void fields(auto& io) {
        io(cxx, origin, machine, is_clang, version, include_dirs, library_dirs, linker, objcopy, archiver, identity);
    }
};

/// What compiles OpenACC and OpenMP directives: the host GCC, or NVIDIA's nvc++.
struct OffloadCompiler {
    std::string cxx;
    std::string cc;
    bool is_nvhpc = false;
    std::vector<int> version;
    std::string table_begin;  ///< GCC's crtoffloadbegin.o
    std::string table_end;
    Digest identity;

    void fields(auto& io) { io(cxx, cc, is_nvhpc, version, table_begin, table_end, identity); }
};

struct Toolchain {
    Platform platform;
    Toolkit toolkit;
    HostCompiler host;
    OffloadCompiler offload;
    Strings passed_over;  ///< candidates that did not fit, and why

    void fields(auto& io) { io(platform, toolkit, host, offload, passed_over); }
};

/// The Python that extensions are built for.
struct Interpreter {
    Strings include_dirs;
    std::string suffix;  ///< ".cpython-312-x86_64-linux-gnu.so"
    std::string tag;     ///< "cp312-cp312", as in a wheel's name
};

/// {12, 4} for 12040, as CUDA's headers and its driver give their version.
inline std::vector<int> cuda_version_of(int number) { return {number / 1000, number % 1000 / 10}; }
std::string version_text(const std::vector<int>& version);

/// A GPU and the driver, if this machine has them.
struct Gpu {
    std::string name;
    int capability = 0;
};
struct Driver {
    std::vector<int> cuda_version;  ///< the newest CUDA that it supports; empty without a driver
    std::vector<Gpu> gpus;
    std::string problem;
};

}  // namespace cudapack
