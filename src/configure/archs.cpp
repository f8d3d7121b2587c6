#include "cudapack/configure/archs.hpp"

#include <fmt/core.h>

#include "cudapack/os/environment.hpp"
#include "cudapack/toolchain/driver.hpp"

namespace cudapack {
namespace {

Archs native_archs(const Located& request, FileTable& files) {
    files.distrust();  // no file shows that the GPU has changed
    const Driver driver = query_driver();
    if (driver.gpus.empty())
        throw usage_error(request.where, "`native` needs a GPU, and " + driver.problem,
                          "name the architectures, or leave them out to get the default");
    Archs archs;
    for (const auto& gpu : driver.gpus) archs.push_back({gpu.capability});
    return archs;
}

std::vector<Located> split_archs(const std::string& text, const std::string& where) {
    std::vector<Located> archs;
    for (const auto& arch : split(text, ",; \t\"'")) archs.push_back({arch, where});
    return archs;
}

/// One word, as cudapack, nvcc, CMake or PyTorch spells it.
Archs archs_named(const Located& request, const Toolkit& toolkit, FileTable& files) {
    std::string word = lower(request.text);
    const bool adds_ptx = word.ends_with("+ptx");
    if (adds_ptx) word.resize(word.size() - 4);
    static const std::map<std::string, std::vector<int>> generations = {
        {"maxwell", {50, 52}}, {"pascal", {60, 61}}, {"volta", {70}},  {"turing", {75}},
        {"ampere", {80, 86}},  {"ada", {89}},        {"hopper", {90}}, {"blackwell", {100, 120}}};
    Archs archs;
    for (const int number : word == "all"                ? toolkit.archs
                            : generations.contains(word) ? generations.at(word)
                                                         : std::vector<int>())
        archs.push_back({number});
    if (word == "all-major") archs = default_archs(toolkit.archs);
    if (word == "native") archs = native_archs(request, files);
    if (const auto arch = parse_arch(word)) archs = {*arch};
    if (archs.empty())
        throw usage_error(request.where, "`" + request.text + "` is not an architecture",
                          "write sm_90, compute_90, 9.0+PTX, all-major or native");
    if (adds_ptx) archs.push_back(std::ranges::max(archs).as_ptx());
    return archs;
}

}  // namespace

Strings arch_variables() { return {"CUDAPACK_ARCHS", "CUDAARCHS", "TORCH_CUDA_ARCH_LIST", "CUDA_COMPUTE_CAP"}; }

std::vector<Located> requested_archs(const Target& target, const Strings& from_command_line, Strings& notes) {
    if (!from_command_line.empty()) return split_archs(join(from_command_line, ","), "--arch");
    for (const auto& variable : arch_variables()) {
        auto archs = split_archs(env(variable), variable);
        if (archs.empty() || (variable != "CUDAPACK_ARCHS" && !target.archs.empty())) continue;
        append_new(notes, {fmt::format("the architectures come from {}={}", variable, env(variable))});
        return archs;
    }
    return target.archs;
}

void check_arch(const Arch& arch, const std::string& where, const Toolkit& toolkit) {
    if (!toolkit.is_present()) return;
    Strings valid;
    for (const int number : toolkit.archs) {
        valid.push_back(Arch{number, 0, arch.ptx}.name());
        if (number >= 90) valid.push_back(Arch{number, 'a', arch.ptx}.name());
        if (number >= 100 && toolkit.at_least(12, 9)) valid.push_back(Arch{number, 'f', arch.ptx}.name());
    }
    if (has(valid, arch.name())) return;
    const int nearest = *std::min_element(toolkit.archs.begin(), toolkit.archs.end(), [&](int a, int b) {
        return std::abs(a - arch.number) < std::abs(b - arch.number);
    });
    if (arch.number > toolkit.archs.back())
        throw usage_error(where,
                          fmt::format("{} is newer than CUDA {}, whose last architecture is {}", arch.name(),
                                      version_text(toolkit.version), Arch{nearest}.name()),
                          fmt::format("install a newer toolkit with `cudapack toolkit install VERSION`; or write "
                                      "\"{}\", whose PTX the driver compiles for later GPUs",
                                      Arch{nearest, 0, true}.name()));
    const std::string lacks = fmt::format("CUDA {} has no architecture {}", version_text(toolkit.version), arch.name());
    if (arch.number < toolkit.archs.front())
        throw usage_error(where, lacks,
                          fmt::format("take out all that are older than {}, its first{}", Arch{nearest}.name(),
                                      toolkit.at_least(13, 0)
                                          ? "; or, for sm_50 and later, use an older toolkit, as with cuda = \"<13\""
                                          : ""));
    throw usage_error(
        where, lacks,
        fmt::format("did you mean `{}`? It has {}", Arch{nearest, 0, arch.ptx}.name(), join(valid, ", ")));
}

Archs resolve_archs(const std::vector<Located>& requests, const Toolkit& toolkit, FileTable& files) {
    Archs archs = requests.empty() ? default_archs(toolkit.archs) : Archs();
    for (const auto& request : requests) {
        for (const auto& arch : archs_named(request, toolkit, files)) {
            check_arch(arch, request.where, toolkit);
            archs.push_back(arch);
        }
    }
    archs = with_ptx_fallback(archs);
    // nvcc refuses to make both, and the family's code runs on that GPU.
    std::erase_if(archs, [all = archs](const Arch& arch) {
        return arch == Arch{arch.number} && has(all, Arch{arch.number, 'f'});
    });
    return archs;
}

Archs one_of(const Archs& archs, bool were_requested, const Platform& platform, const Toolkit& toolkit) {
    const auto is_first = [&](const Arch& arch) {
        return arch.number == archs.front().number && arch.suffix == archs.front().suffix;
    };
    // Starting the driver takes time, so it is asked only if there is a choice.
    const bool has_choice = !std::ranges::all_of(archs, is_first) && !platform.is_cross();
    const std::vector<Gpu> gpus = has_choice ? query_driver().gpus : std::vector<Gpu>();
    if (!gpus.empty()) {
        const int capability = gpus[0].capability;
        if (!were_requested && has(toolkit.archs, capability)) return {{capability}};
        Archs fitting = archs;
        std::erase_if(fitting, [&](const Arch& arch) { return !arch.runs_on(capability); });
        if (!fitting.empty())
            return {std::ranges::max(fitting, {}, [](const Arch& arch) { return std::pair(!arch.ptx, arch); })};
    }
    return with_ptx_fallback({archs.front()});
}

}  // namespace cudapack
