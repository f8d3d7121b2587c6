#pragma once

#include "cudapack/base/text.hpp"

namespace cudapack {

/// `sm_90`, `compute_80`, `sm_100f`.
struct Arch {
    int number = 0;   ///< ten times the compute capability
    char suffix = 0;  ///< 'a': that GPU alone; 'f': its family
    bool ptx = false;

    auto operator<=>(const Arch&) const = default;
    void fields(auto& io) { io(number, suffix, ptx); }

    /// "90a"
    [[nodiscard]] std::string id() const;
    [[nodiscard]] std::string name() const { return (ptx ? "compute_" : "sm_") + id(); }
    [[nodiscard]] Arch as_ptx() const { return {number, suffix, true}; }
    /// Whether a GPU of this capability, such as 86, can run the code.
    [[nodiscard]] bool runs_on(int gpu) const;
};

using Archs = std::vector<Arch>;

/// Takes `sm_90`, `compute_90`, `90`, `9.0`, `sm90` and `90-virtual`, in either case.
std::optional<Arch> parse_arch(std::string_view text);
Strings arch_names(const Archs& archs);
/// The first of each major generation.
Archs default_archs(const std::vector<int>& supported);
/// Sorted, with PTX for the highest plain architecture.
Archs with_ptx_fallback(Archs archs);

}  // namespace cudapack
