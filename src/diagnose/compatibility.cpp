#include "cudapack/diagnose/compatibility.hpp"

#include <fmt/core.h>

#include <map>

namespace cudapack {

const std::vector<int>& known_capabilities() {
    static const std::vector<int> capabilities = {50, 52, 53, 60, 61,  62,  70,  72,  75,  80, 86,
                                                  87, 88, 89, 90, 100, 103, 107, 110, 120, 121};
    return capabilities;
}

std::vector<int> cuda_for_ptx(const std::vector<int>& isa_version) {
    if (isa_version.size() < 2) return {};
    // CUDA 12.6 brought no new ISA version.
    return {isa_version[0] + 4, isa_version[1] + (isa_version[0] == 8 && isa_version[1] > 5 ? 1 : 0)};
}

std::string driver_for(const std::vector<int>& cuda_version) {
    static const std::map<std::vector<int>, int> drivers = {
        {{10, 0}, 410}, {{11, 0}, 450}, {{11, 1}, 455}, {{11, 2}, 460}, {{11, 3}, 465}, {{11, 4}, 470},
        {{11, 5}, 495}, {{11, 6}, 510}, {{11, 7}, 515}, {{11, 8}, 520}, {{12, 0}, 525}, {{12, 1}, 530},
        {{12, 2}, 535}, {{12, 3}, 545}, {{12, 4}, 550}, {{12, 5}, 555}, {{12, 6}, 560}, {{12, 7}, 565},
        {{12, 8}, 570}, {{12, 9}, 575}, {{13, 0}, 580}, {{13, 1}, 590}};
    const auto known = drivers.find(cuda_version);
    const std::string cuda = "CUDA " + version_text(cuda_version);
    return known == drivers.end() ? "one for " + cuda : fmt::format("{} ({})", known->second, cuda);
}

Prospect prospect_of(const Archs& archs, const std::vector<int>& toolkit, int capability,
                     const std::vector<int>& driver) {
    const std::vector<int> same_major = {toolkit.at(0), 0};
    const std::vector<int> same_minor = {toolkit.at(0), toolkit.at(1)};
    if (driver < same_major) {
        return {false, fmt::format("CUDA {} needs driver {} or later; update it, or set cuda = \"<{}\"", toolkit[0],
                                   driver_for(same_major), toolkit[0])};
    }
    const Arch* best = nullptr;
    for (const auto& arch : archs) {
        if (arch.runs_on(capability) && (best == nullptr || best->ptx || !arch.ptx)) best = &arch;
    }
    const std::string add = fmt::format("add \"sm_{}\" to `archs`", capability);
    if (best == nullptr) return {false, "none of " + join(arch_names(archs), ", ") + " runs on it; " + add};
    if (!best->ptx) return {true, "as " + best->name() + " machine code"};
    if (driver < same_minor)
        return {false, fmt::format("it has only PTX for this GPU, which needs driver {} or later; {}",
                                   driver_for(same_minor), add)};
    return {true, "as " + best->name() + " PTX, which the driver compiles at the first launch"};
}

}  // namespace cudapack
