#include "cudapack/seal/floor.hpp"

#include <fmt/core.h>

#include "cudapack/base/error.hpp"
#include "cudapack/base/path.hpp"
#include "cudapack/binary/elf.hpp"
#include "cudapack/model/platform.hpp"

namespace cudapack {

void check_glibc_floor(const std::string& glibc, const std::string& library) {
    Strings versions;
    std::string machine;
    visit_elf_file(library, [&](const ElfImage& image) {
        versions = image.dynamic().versions;
        machine = image.processor();
    });
    const auto policy_of = [&](const std::string& version) { return oldest_policy_with(version, machine); };
    std::erase_if(versions, [&](const auto& version) { return policy_of(version) <= parse_version(glibc).at(1); });
    if (versions.empty()) return;
    const int needed = policy_of(std::ranges::max(versions, {}, policy_of));
    throw failure(fmt::format("{} needs {}, which a system with glibc {} does not have", file_name(library),
                              join(versions, ", "), glibc),
                  fmt::format("build it, and all that it links, against a system that old (without `host-compiler`, "
                              "cudapack does); or set glibc = \"2.{}\"",
                              needed));
}

}  // namespace cudapack
