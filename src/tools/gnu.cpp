#include "cudapack/tools/gnu.hpp"

#include <fmt/core.h>

#include "cudapack/base/path.hpp"
#include "cudapack/tools/nvhpc.hpp"

namespace cudapack {
namespace {

/// nvcc defines this for .cu files alone, and the runtime's calls in other files would then mean another stream.
Strings default_stream_flags(const UserFlags& flags) {
    const auto defines = [](const std::string& word) { return contains(word, "CUDA_API_PER_THREAD_DEFAULT_STREAM"); };
    const bool is_defined = std::ranges::any_of(flags.defines, defines) || std::ranges::any_of(flags.host, defines);
    return flags.effects.per_thread_stream && !is_defined ? Strings{"-DCUDA_API_PER_THREAD_DEFAULT_STREAM=1"}
                                                          : Strings();
}

std::string offload_model_flag(Offload offload) { return offload == Offload::openacc ? "-fopenacc" : "-fopenmp"; }

}  // namespace

bool may_precompile(const CompileJob& job) {
    if (job.chain.host.is_clang || job.offload != Offload::none) return false;
    return !job.keeps_debug_info() && !job.flags.effects.uses_profile_files;
}

Strings preprocessor_flags(const CompileJob& job) {
    Strings flags;
    for (const auto& folder : job.include_dirs) flags.push_back("-I" + folder);
    for (const auto& folder : job.chain.toolkit.extra_include_dirs) flags.push_back("-I" + folder);
    for (const auto& define : job.flags.defines) flags.push_back("-D" + define);
    return flags;
}

Strings required_host_flags(const CompileJob& job) {
    // The same bytes in every folder, and headers under the names by which they were found.
    const Strings portable =
        job.chain.host.is_clang ? Strings() : Strings{"-fno-working-directory", "-fno-canonical-system-headers"};
    // The cache holds the object alone, so that must have all the debug information.
    const Strings whole = job.flags.effects.splits_debug_info ? Strings{"-gno-split-dwarf"} : Strings();
    if (!job.is_sealed) {
        Strings flags = {"-fPIC", "-fno-lto"};
        append(flags, portable);
        append(flags, whole);
        if (job.debug) flags.emplace_back("-g");
        return flags;
    }
    // A hidden function could not be exported. A protected one can, and still shows that it was not meant to be shared.
    const char* visibility = job.flags.effects.hides_symbols ? "-fvisibility=protected" : "-fvisibility=default";
    Strings flags = {"-fPIC", visibility, "-fno-lto"};
    if (job.needs_types || job.keeps_debug_info()) flags.emplace_back("-g");
    append(flags, whole);
    append(flags, job.flags.effects.keeping_types_readable);
    if (job.chain.host.is_clang) {
        flags.emplace_back("-fstandalone-debug");
        return flags;
    }
    flags.emplace_back("-fno-gnu-unique");
    append(flags, portable);
    // Only types are read, and tracking where values live is most of what -g costs.
    if (job.needs_types && !job.keeps_debug_info()) {
        append(flags,
               {"-fno-var-tracking", "-fno-var-tracking-assignments", "-gno-statement-frontiers",
                "-gno-variable-location-views", "-gno-inline-points", "-gno-column-info", "-gno-record-gcc-switches"});
    }
    return flags;
}

Strings host_compile(const CompileJob& job, Language language) {
    const Toolchain& chain = job.chain;
    const bool offloads = job.offload != Offload::none;
    const bool nvhpc = offloads && chain.offload.is_nvhpc;
    Strings argv = {!nvhpc ? chain.host.cxx : language == Language::c ? chain.offload.cc : chain.offload.cxx};
    if (language == Language::cxx) argv.push_back("-std=" + job.flags.standard);
    if (language == Language::c && !nvhpc) append(argv, {"-x", "c", "-fexceptions"});
    argv.emplace_back(job.debug || job.flags.is_hurried ? "-O0" : "-O3");
    append(argv, preprocessor_flags(job));
    for (const auto& folder : chain.toolkit.include_dirs) append(argv, {"-isystem", folder});
    append(argv, default_stream_flags(job.flags));
    append(argv, job.flags.host_for(language));
    if (nvhpc) {
        append(argv, nvhpc_compile_flags(job));
    } else {
        if (offloads) append(argv, {offload_model_flag(job.offload), "-foffload=nvptx-none"});
        append(argv, required_host_flags(job));
        if (!chain.host.is_clang) argv.emplace_back("-fpch-deps");
        if (offloads) std::erase(argv, "-fno-lto");  // offloading rests on the same machinery
    }
    argv.emplace_back("-c");
    return argv;
}

Strings language_arguments(Language language, const std::string& source) {
    if (language == language_of(source)) return {};
    return {"-x", language == Language::cuda ? "cu" : "c++"};
}

std::string flag_hiding_folder(const std::string& folder) { return "-fmacro-prefix-map=" + folder + "="; }

Strings output_arguments(const std::string& output) { return {"-o", output}; }
Strings depfile_arguments(const std::string& depfile) { return {"-MD", "-MF", depfile}; }
Strings trailer_arguments(const std::string& source, const std::string& trailer) {
    return {"-include", source, trailer};
}

Strings glue_compile(const HostCompiler& host, const UserFlags& flags, const std::string& source,
                     const std::string& object) {
    Strings argv = {host.cxx, "-std=c++17", "-O1", "-fPIC", "-w"};
    append(argv, flags.glue);
    append(argv, {"-c", source, "-o", object});
    return argv;
}

Strings call_path_compile(const HostCompiler& host, const UserFlags& flags, const std::string& source,
                          const std::string& library) {
    Strings argv = {host.cxx, "-std=c++20", "-O2", "-w", "-fPIC", "-shared", "-nostdlib", "-s"};
    append(argv, {"-fvisibility=hidden", "-fno-exceptions", "-fno-rtti", "-fno-stack-protector", "-U_FORTIFY_SOURCE"});
    append(argv, flags.toolchain);
    append(argv, {source, "-lgcc", "-o", library});
    return argv;
}

Strings offload_table_compile(const OffloadCompiler& gcc, const std::string& source, const std::string& object) {
    return {gcc.cc, "-x", "c", "-fPIC", "-c", source, "-o", object};
}

Strings offload_link(const CompileJob& job, const std::string& table, const std::string& list,
                     const std::string& output) {
    // GCC writes PTX alone, for a few architectures; the driver compiles it for any later GPU.
    int chosen = 53;
    for (const int known : {70, 75, 80}) {
        if (known <= job.archs.front().number) chosen = known;
    }
    const OffloadCompiler& gcc = job.chain.offload;
    Strings argv = {gcc.cc, "-r", "-nostdlib", "-fPIC", "-flinker-output=nolto-rel", "-B" + parent_of(table) + "/"};
    append(argv, {"-foffload=nvptx-none", fmt::format("-foffload-options=nvptx-none=-misa=sm_{} {} -lm -latomic",
                                                      chosen, offload_model_flag(job.offload))});
    append(argv, {gcc.table_begin, "@" + list, gcc.table_end, "-o", output});
    return argv;
}

}  // namespace cudapack
