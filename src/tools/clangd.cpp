#include "cudapack/tools/clangd.hpp"

#include <fmt/core.h>

#include "cudapack/driver/options.hpp"

namespace cudapack {
namespace {

void add_meaningful(const Invocation& flags, Strings& argv) {
    for (const Flag& flag : unwrapped(flags)) {
        // Clang knows only the short names of nvcc's.
        if (flag.tool == Tool::nvcc && flag.has(Trait::for_editors)) {
            append(argv, {flag.name, flag.value});
        } else if (flag.has(Trait::for_editors) || (flag.role == Role::standard && !contains(flag.value, "++"))) {
            append(argv, flag.words);
        }
    }
    for (const auto& folder : include_folders_in(flags)) append(argv, {"-isystem", folder});
}

}  // namespace

Strings editor_command(const CompileJob& job, Language language, const std::string& prelude) {
    const Toolchain& chain = job.chain;
    Strings argv = {"clang++", "-x", language == Language::cuda ? "cuda" : language == Language::c ? "c" : "c++"};
    // Older Clangs know the newest standard by its working name.
    if (language != Language::c) argv.push_back("-std=" + replace_all(job.flags.standard, "23", "2b"));
    if (chain.platform.is_cross()) argv.push_back("--target=" + chain.platform.triple());
    append(argv, preprocessor_flags(job));
    for (const auto& folder : chain.toolkit.include_dirs) append(argv, {"-isystem", folder});
    // The build's own C++ library, which must also come before Clang's CUDA wrappers of it.
    for (const auto& folder : chain.host.include_dirs) {
        if (language != Language::c && contains(folder, "/c++/")) append(argv, {"-isystem", folder});
    }
    if (language == Language::cuda) {
        append(argv, {"--cuda-host-only", "-nocudainc", "-nocudalib", "--cuda-path=/nonexistent", "-Xclang",
                      "-fno-cuda-host-device-constexpr", "-ferror-limit=0", "-Wno-pragmas", "-Wno-unknown-pragmas",
                      "-Wno-c++11-narrowing", "-include", prelude});
        const Strings parts = {"MAJOR", "MINOR", "BUILD"};
        for (size_t i = 0; i < chain.toolkit.version.size() && i < parts.size(); ++i)
            argv.push_back(fmt::format("-D__CUDACC_VER_{}__={}", parts[i], chain.toolkit.version[i]));
        Strings numbers;
        for (const auto& arch : job.archs) append_new(numbers, {std::to_string(arch.number * 10)});
        argv.push_back("-D__CUDA_ARCH_LIST__=" + join(numbers, ","));
        if (job.rdc) argv.emplace_back("-D__CUDACC_RDC__");
        add_meaningful(parse_flags(Tool::nvcc, job.flags.nvcc), argv);
    }
    add_meaningful(parse_flags(Tool::compiler, job.flags.host_for(language)), argv);
    argv.emplace_back("-c");
    return argv;
}

}  // namespace cudapack
