#include "cudapack/model/platform.hpp"

#include <map>

#include "cudapack/base/path.hpp"

namespace cudapack {

std::string name_among_crates(const std::string& package, const std::string& library) {
    const std::string own = to_identifier(package);
    return own == library ? library : own + "_" + library;
}

bool is_library_name(const std::string& path) {
    const std::string name = file_name(path);
    return name.starts_with("lib") && (name.ends_with(".a") || name.ends_with(".so") || contains(name, ".so."));
}

std::string library_name(const std::string& path) {
    const std::string name = file_name(path);
    return name.substr(3, std::min(name.find(".so"), name.ends_with(".a") ? name.size() - 2 : name.size()) - 3);
}

std::string Platform::native_machine() {
#if defined(__x86_64__)
    return "x86_64";
#elif defined(__aarch64__)
    return "aarch64";
#else
#error "CUDA runs on x86-64 and AArch64"
#endif
}

int oldest_policy_with(const std::string& symbol_version, const std::string& machine) {
    using Steps = std::vector<std::pair<std::vector<int>, int>>;  // the first version that needs each policy
    const bool is_arm = machine == "aarch64";
    const int with_gcc_7 = is_arm ? 26 : 27;
    const int unknown = 42;  // the first policy that auditwheel does not have yet
    const std::map<std::string, Steps> families = {
        {"GLIBCXX",
         {{{3, 4, 20}, 24},
          {{3, 4, 23}, with_gcc_7},
          {{3, 4, 25}, 31},
          {{3, 4, 29}, 34},
          {{3, 4, 30}, 35},
          {{3, 4, 31}, 39},
          {{3, 4, 34}, unknown}}},
        {"GCC", {{{7}, with_gcc_7}, {{11}, 34}, {{12}, 35}, {{13}, 39}, {{15}, unknown}}},
        {"CXXABI",
         {{{1, 3, 8}, 24},
          {{1, 3, 11}, with_gcc_7},
          {{1, 3, 12}, 31},
          {{1, 3, 13}, 34},
          {{1, 3, 14}, 39},
          {{1, 3, 16}, unknown}}},
        {"LIBATOMIC", {{{1, is_arm ? 1 : 0}, 24}}},
        {"ZLIB", {{{1, 2, 7}, 27}, {{1, 2, 12}, 37}}}};
    const size_t underscore = symbol_version.find('_');
    const std::string family = symbol_version.substr(0, underscore);
    const auto version = parse_version(symbol_version.substr(underscore + 1));
    if (symbol_version == "GLIBC_ABI_DT_RELR") return 36;
    if (symbol_version == "CXXABI_FLOAT128") return 24;
    if (family == "GLIBC" && version.size() > 1) return version[1];
    int policy = 0;
    for (const auto& [first, needed] : families.contains(family) ? families.at(family) : Steps()) {
        if (version >= first) policy = needed;
    }
    return policy;
}

bool is_glibc_version(const std::string& text) {
    return text.starts_with("2.") && parse_integer(text.substr(2)).value_or(0) >= 17 && text.size() == 4;
}

std::optional<Platform> parse_platform(std::string_view triple) {
    Strings parts = split(lower(std::string(trim(triple))), "-");
    if (parts.empty()) return std::nullopt;
    const std::string machine = parts[0] == "arm64" ? "aarch64" : parts[0] == "amd64" ? "x86_64" : parts[0];
    // The vendor says nothing.
    if (parts.size() > 2 && parts[1] != "linux") parts.erase(parts.begin() + 1);
    const std::string system = join(Strings(parts.begin() + 1, parts.end()), "-");
    if (!has(Strings{"x86_64", "aarch64"}, machine) || !has(Strings{"", "linux", "linux-gnu"}, system))
        return std::nullopt;
    return Platform{machine};
}

}  // namespace cudapack
