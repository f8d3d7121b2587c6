#include "cudapack/tools/nvcc.hpp"

#include <fmt/core.h>

#include "cudapack/base/quote.hpp"
#include "cudapack/driver/checks.hpp"
#include "cudapack/driver/options.hpp"
#include "cudapack/model/interface.hpp"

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

void add_macro_or_folders(const Flag& flag, NvccCall& call) {
    // A macro's value is any text, commas included.
    for (const auto& value : flag.role == Role::define ? Strings{flag.value} : flag.values()) {
        Strings& arguments = survives_nvcc(value) ? call.argv : call.indirect;
        arguments.push_back(flag.name + value);
    }
}

/// The warnings that stand for a wrong result cannot be switched off.
void add_suppressed_warnings(const Flag& flag, NvccCall& call) {
    Strings numbers = flag.values();
    std::erase(numbers, extern_variable_warning);
    std::erase(numbers, extern_kernel_warning);
    if (!numbers.empty()) call.argv.push_back(flag.name + "=" + join(numbers, ","));
}

void add_user_nvcc_flags(const Invocation& flags, const CompileJob& job, NvccInput input, NvccCall& call) {
    for (const Flag& flag : flags) {
        const bool clashes_with_debug_info = flag.has(Trait::tunes_device) || flag.name == "-lineinfo";
        if (input == NvccInput::source_for_types && clashes_with_debug_info) continue;
        if (job.flags.is_hurried && flag.has(Trait::sets_effort)) continue;
        if (flag.role == Role::define || flag.role == Role::include_dir) {
            if (input != NvccInput::device_code) add_macro_or_folders(flag, call);
        } else if (flag.role == Role::no_warnings) {
            call.hides_warnings = true;  // nvcc's own -w would also hide the warnings that must be errors
        } else if (flag.role == Role::suppressed_warnings) {
            add_suppressed_warnings(flag, call);
        } else {
            append(call.argv, flag.words);
        }
    }
}

SourceChecks checks_for(const CompileJob& job) {
    using enum SourceChecks::ExternVariables;
    SourceChecks checks{.lost_calls = !job.flags.effects.allows_lost_calls};
    if (!job.rdc) checks.extern_variables = job.is_whole_module ? refused_unless_c : refused;
    return checks;
}

NvccCall nvcc_call(const CompileJob& job, NvccInput input) {
    const Toolchain& chain = job.chain;
    NvccCall call{{chain.toolkit.nvcc, "-ccbin", chain.host.cxx, "-std=c++" + year_of(job.flags.standard)}};
    // nvcc's -std does not know GNU's dialects, which are the host compiler's affair.
    if (job.flags.standard.starts_with("gnu")) call.argv.push_back("-Xcompiler=-std=" + job.flags.standard);
    if (!chain.toolkit.header_target.empty()) call.argv.push_back("--target-directory=" + chain.toolkit.header_target);
    const Invocation own = parse_flags(Tool::nvcc, job.flags.nvcc);
    if (job.debug || input == NvccInput::source_for_types) {
        if (std::ranges::count(own, "-G", &Flag::name) == 0) call.argv.emplace_back("-G");
    } else if (job.flags.is_hurried) {
        call.argv.emplace_back(chain.toolkit.at_least(13, 0) ? "-Ofc=max" : "-Xptxas=-O1");
    } else if (!job.flags.effects.chooses_optimization) {
        // nvcc puts its own -O after the host compiler's flags, where it would override theirs.
        call.argv.emplace_back("-O3");
    }
    if (chain.toolkit.at_least(12, 8)) call.argv.emplace_back("-Wno-deprecated-gpu-targets");

    if (input == NvccInput::device_code) {
        add_user_nvcc_flags(own, job, input, call);
        call.argv.emplace_back("-Xcompiler=-fPIC");
        // The fatbin must be in a section of the object, where later steps find it.
        if (job.flags.effects.uses_host_lto) call.argv.emplace_back("-Xcompiler=-fno-lto");
        return call;
    }
    // Either all of a kind go the long way or none, so that they keep their order.
    const Strings preprocessor = preprocessor_flags(job);
    append(std::all_of(preprocessor.begin(), preprocessor.end(), survives_nvcc) ? call.argv : call.indirect,
           preprocessor);
    add_user_nvcc_flags(own, job, input, call);
    const Strings host_flags = job.flags.host_for(Language::cuda);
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
    if (input == NvccInput::source) call.checks = checks_for(job);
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

}  // namespace cudapack
