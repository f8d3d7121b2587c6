#include "cudapack/model/arch.hpp"

namespace cudapack {

std::string Arch::id() const { return std::to_string(number) + (suffix == 0 ? "" : std::string(1, suffix)); }

bool Arch::runs_on(int gpu) const {
    if (suffix == 'a') return gpu == number;
    if (ptx && suffix == 0) return gpu >= number;
    // Code for the embedded chips and for the others does not cross over.
    const auto is_embedded = [](int capability) { return has(std::vector{53, 62, 72, 87, 101}, capability); };
    if (is_embedded(gpu) || is_embedded(number)) return gpu == number;
    return gpu / 10 == number / 10 && gpu >= number;
}

std::optional<Arch> parse_arch(std::string_view text) {
    const std::string lowered = lower(trim(text));
    std::string_view rest = lowered;
    Arch arch;
    arch.ptx = rest.starts_with("compute") || rest.ends_with("-virtual");
    for (const std::string_view prefix : {"compute", "sm", "_", "-"}) {
        if (rest.starts_with(prefix)) rest.remove_prefix(prefix.size());
    }
    for (const std::string_view ending : {"-virtual", "-real"}) {
        if (rest.ends_with(ending)) rest.remove_suffix(ending.size());
    }
    if (rest.ends_with('a') || rest.ends_with('f')) {
        arch.suffix = rest.back();
        rest.remove_suffix(1);
    }
    const size_t dot = rest.find('.');
    if (dot != std::string_view::npos && dot + 2 != rest.size()) return std::nullopt;
    const auto number = parse_integer(replace_all(rest, ".", ""));
    if (!number || *number < 10 || *number > 999) return std::nullopt;
    arch.number = static_cast<int>(*number);
    return arch;
}

Strings arch_names(const Archs& archs) {
    Strings names;
    for (const auto& arch : archs) names.push_back(arch.name());
    return names;
}

Archs default_archs(const std::vector<int>& supported) {
    Archs archs;
    for (const int number : supported) {
        if (archs.empty() || archs.back().number / 10 != number / 10) archs.push_back({number});
    }
    return archs;
}

Archs with_ptx_fallback(Archs archs) {
    sort_unique(archs);
    const auto highest = std::find_if(archs.rbegin(), archs.rend(), [](const Arch& arch) { return arch.suffix == 0; });
    if (highest != archs.rend()) archs.push_back(highest->as_ptx());
    sort_unique(archs);
    return archs;
}

}  // namespace cudapack
