#include "cudapack/tools/nvcc.hpp"

#include <fmt/core.h>

#include "cudapack/base/quote.hpp"
#include "cudapack/model/interface.hpp"
#include "cudapack/tools/extern_variables.hpp"
#include "cudapack/tools/user_flags.hpp"

namespace cudapack {
namespace {

enum class NvccInput { source, source_for_types, device_code };

// "a __global__ function template instantiation must have a definition in the current translation unit"
constexpr std::string_view extern_kernel_warning = "20280";

/// nvcc splits an argument at commas and pastes it into a shell command.
bool survives_nvcc(const std::string& argument) {
    return shell_quote(argument) == argument && !contains(argument, ",");
}

/// `-Xtool=<option><path>`, such that the path reaches the tool as one word.
std::string nested_option(std::string_view tool, std::string_view option, const std::string& path) {
    return fmt::format("{}={}{}", tool, option, survives_nvcc(path) ? path : "\\\"" + path + "\\\"");
}

Strings gencode_for_compile(const Archs& archs, bool lto) {
    // Exact pairs: each architecture's code comes from PTX made for that architecture.
    Strings flags;
    for (const auto& arch : archs) {
        if (lto) append_new(flags, {fmt::format("-gencode=arch=compute_{0},code=lto_{0}", arch.id())});
        if (!lto || arch.ptx) flags.push_back(fmt::format("-gencode=arch=compute_{},code={}", arch.id(), arch.name()));
    }
    return flags;
}

Strings gencode_for_link(const Archs& archs) {
    // A device link makes machine code, so it also checks what was asked for as PTX alone.
    Strings flags;
    for (const auto& arch : archs) append_new(flags, {fmt::format("-gencode=arch=compute_{0},code=sm_{0}", arch.id())});
    return flags;
}

std::string joined_option(const Strings& flags, size_t& index) {
    const std::string& flag = flags[index];
    return contains(flag, "=") || index + 1 == flags.size() ? flag : flag + "=" + flags[++index];
}

void add_user_nvcc_flags(const CompileJob& job, NvccInput input, NvccCall& call) {
    const Strings& flags = job.flags.nvcc;
    for (size_t i = 0; i < flags.size(); ++i) {
        const std::string& flag = flags[i];
        const std::string name = flag.substr(0, flag.find('='));
        if (flag.starts_with("-D") || flag.starts_with("-I")) {
            const std::string whole = flag.size() == 2 && i + 1 < flags.size() ? flag + flags[++i] : flag;
            // To nvcc, -Ia,b names two folders.
            for (const auto& value : flag[1] == 'I' ? split(whole.substr(2), ",") : Strings{whole.substr(2)}) {
                if (input != NvccInput::device_code)
                    (survives_nvcc(value) ? call.argv : call.indirect).push_back(flag.substr(0, 2) + value);
            }
        } else if ((job.flags.is_hurried &&
                    (name.ends_with("-compress-mode") || name == "-Ofc" || name == "--Ofast-compile")) ||
                   (input == NvccInput::source_for_types &&
                    has(Strings{"-Xptxas", "--ptxas-options", "-dopt", "--dopt"}, name))) {
            joined_option(flags, i);
        } else if (job.flags.is_hurried && flag.starts_with("-O") && flag.size() == 3) {
            continue;
        } else if (flag == "-w" || flag == "--disable-warnings") {
            call.hides_warnings = true;  // nvcc's own -w would also hide the warnings that must be errors
        } else if (name == "-diag-suppress" || name == "--diag-suppress") {
            Strings numbers = split(joined_option(flags, i).substr(name.size()), "=,");
            std::erase_if(numbers, [](const auto& number) {
                return number == extern_variable_warning || number == extern_kernel_warning;
            });
            if (!numbers.empty()) call.argv.push_back(name + "=" + join(numbers, ","));
        } else if (name == flag && (flag.starts_with("-X") || flag.ends_with("-options")) && i + 1 < flags.size()) {
            append(call.argv, {flag, flags[++i]});  // the next word is another tool's, whatever it looks like
        } else if (input != NvccInput::source_for_types || (flag != "-lineinfo" && flag != "--generate-line-info")) {
            call.argv.push_back(flag);
        }
    }
}

NvccCall nvcc_call(const CompileJob& job, NvccInput input) {
    const Toolchain& chain = job.chain;
    NvccCall call{{chain.toolkit.nvcc, "-ccbin", chain.host.cxx, "-std=" + job.flags.standard}};
    if (!chain.toolkit.header_target.empty()) call.argv.push_back("--target-directory=" + chain.toolkit.header_target);
    const auto is_optimisation = [](const std::string& flag) { return flag.starts_with("-O") && flag.size() == 3; };
    if (job.debug || input == NvccInput::source_for_types) {
        if (!has(job.flags.nvcc, "-G")) call.argv.emplace_back("-G");
    } else if (job.flags.is_hurried) {
        call.argv.emplace_back(chain.toolkit.at_least(13, 0) ? "-Ofc=max" : "-Xptxas=-O1");
    } else if (std::ranges::none_of(job.flags.nvcc, is_optimisation)) {
        call.argv.emplace_back("-O3");
    }
    if (chain.toolkit.at_least(12, 8)) call.argv.emplace_back("-Wno-deprecated-gpu-targets");

    if (input == NvccInput::device_code) {
        add_user_nvcc_flags(job, input, call);
        call.argv.emplace_back("-Xcompiler=-fPIC");
        // The fatbin must be in a section of the object, where later steps find it.
        if (has_flag(job.flags, {"-flto"})) call.argv.emplace_back("-Xcompiler=-fno-lto");
        return call;
    }
    // Either all of a kind go the long way or none, so that they keep their order.
    const Strings preprocessor = preprocessor_flags(job);
    append(std::all_of(preprocessor.begin(), preprocessor.end(), survives_nvcc) ? call.argv : call.indirect,
           preprocessor);
    add_user_nvcc_flags(job, input, call);
    const Strings& host_flags = job.flags.host;
    if (!std::all_of(host_flags.begin(), host_flags.end(), survives_nvcc)) {
        append(call.indirect, host_flags);
    } else if (!host_flags.empty()) {
        call.argv.push_back("-Xcompiler=" + join(host_flags, ","));
    }
    if (!call.indirect.empty()) {
        call.response_path = job.folder + "/host-flags" + job.flags.variant + ".rsp";
        call.argv.push_back(nested_option("-Xcompiler", "@", call.response_path));
    }
    call.argv.push_back("-Xcompiler=" + join(required_host_flags(job), ","));
    Strings errors;
    if (!job.is_whole_module) errors.emplace_back(extern_variable_warning);
    if (chain.toolkit.at_least(13, 0)) errors.emplace_back(extern_kernel_warning);
    if (!job.rdc && !errors.empty()) call.argv.push_back("-diag-error=" + join(errors, ","));
    return call;
}

std::string rdc_flag(const CompileJob& job) { return job.rdc ? "-rdc=true" : "-rdc=false"; }

NvccCall with(NvccCall call, std::initializer_list<Strings> arguments) {
    for (const auto& some : arguments) append(call.argv, some);
    return call;
}

}  // namespace

NvccCall nvcc_object(const CompileJob& job) {
    return with(nvcc_call(job, NvccInput::source), {gencode_for_compile(job.archs, job.lto), {job.rdc ? "-dc" : "-c"}});
}

NvccCall nvcc_ptx_bundle(const CompileJob& job) {
    return with(nvcc_call(job, NvccInput::source), {gencode_for_compile(job.archs, false), {rdc_flag(job), "-fatbin"}});
}

NvccCall nvcc_types(const CompileJob& job, const Arch& arch) {
    NvccCall call = with(nvcc_call(job, NvccInput::source_for_types),
                         {gencode_for_link({arch}), {rdc_flag(job), "-DCUDAPACK_READS_TYPES", "-cubin"}});
    call.hides_warnings = true;  // the other compile of this source has said them
    return call;
}

std::string nvcc_host_include(const std::string& header) { return nested_option("-Xcompiler", "-include", header); }

NvccCall nvcc_plain_object(const CompileJob& job, const std::string& source, const std::string& output) {
    return with(nvcc_call(job, NvccInput::device_code),
                {gencode_for_compile(job.archs, job.lto), {job.rdc ? "-dc" : "-c", source, "-o", output}});
}

NvccCall nvcc_assemble(const CompileJob& job, const Arch& arch, const std::string& ptx, const std::string& output) {
    return with(nvcc_call(job, NvccInput::device_code),
                {{"-cubin"}, gencode_for_link({arch}), {rdc_flag(job), ptx, "-o", output}});
}

std::optional<std::string> DeviceLink::list() const {
    constexpr size_t most_in_a_command = 200;
    if (files.size() <= most_in_a_command) return std::nullopt;
    // nvcc must see one file itself, or it links nothing.
    std::string text;
    for (size_t i = 1; i < files.size(); ++i) text += "\"" + files[i] + "\"\n";
    return text;
}

NvccCall nvcc_device_link(const CompileJob& job, const DeviceLink& link) {
    const Toolkit& toolkit = job.chain.toolkit;
    NvccCall call = nvcc_call(job, NvccInput::device_code);
    call = link.as_cubin ? with(call, {{"-dlink", "-cubin"}, gencode_for_link({*link.as_cubin})})
                         : with(call, {gencode_for_link(job.archs), {"-dlink"}});
    if (job.lto) call.argv.emplace_back("-dlto");
    if (!link.nvvm_folder.empty()) {
        // nvlink looks for libnvvm beside libdevice's folder, which can be named only if nvcc's profile is not used.
        append(call.argv, {"--dont-use-profile", "--libdevice-directory", link.nvvm_folder});
        for (const auto& folder : toolkit.include_dirs) call.argv.push_back("-I" + folder);
    }
    // Otherwise nvlink drops the kernels that no host code launches.
    if (link.keeps_unused_kernels) call.argv.emplace_back("-Xnvlink=--ignore-host-info");
    for (const auto& folder : toolkit.library_dirs) call.argv.push_back("-L" + folder);  // pip's nvcc does not know it
    append(call.argv, link.list()
                          ? Strings{link.files[0], nested_option("-Xnvlink", "--options-file=", link.list_path())}
                          : link.files);
    append(call.argv, {"-o", link.output});
    // nvlink only warns of an input that lacks an architecture, and the program then fails on that GPU.
    // With link-time optimisation, a variable that nothing defines likewise becomes one full of zeros.
    call.fatal_warnings = {"SM Arch (", "Skipping incompatible", "Unresolved extern variable"};
    return call;
}

Strings fatbinary_bundle(const Toolkit& toolkit, const std::vector<std::pair<Arch, std::string>>& images,
                         const std::string& output) {
    Strings argv = {toolkit.fatbinary, "--create=" + output, "-64"};
    for (const auto& [arch, file] : images)
        argv.push_back(fmt::format("--image3=kind={},sm={},file={}", arch.ptx ? "ptx" : "elf", arch.id(), file));
    return argv;
}

Strings signs_of_failed_lto() {
    return {"lto_",         "-dlto",       "LTO",
            "nvlink fatal", "nvvm error",  "NVVM",
            "ptxas fatal",  "ptxas error", "Unresolved extern variable"};
}

Strings signs_of_separate_compilation() {
    return {"requires separate compilation", "Unresolved extern", "is treated as a static definition",
            "must have a definition in the current translation unit", "requires relocatable device code",
            "Cannot take address of function", "compiled in whole program mode", std::string(verdict::rdc),
            // The host compiler's word for `extern __device__ int x;` followed by its definition.
            "error: redefinition of"};
}

}  // namespace cudapack
