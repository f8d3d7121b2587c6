#include "cudapack/explain/failure.hpp"

#include "cudapack/base/path.hpp"
#include "cudapack/os/files.hpp"

namespace cudapack {
namespace {

bool is_in_any(const std::string& path, const Strings& folders) {
    return std::ranges::any_of(folders,
                               [&](const auto& folder) { return is_within(normalized(path), normalized(folder)); });
}

}  // namespace

bool Failure::is_toolkits(const std::string& path) const {
    return is_in_any(path, toolkit().include_dirs) || is_in_any(path, toolkit().extra_include_dirs);
}

bool Failure::is_foreign(const std::string& path) const {
    return is_toolkits(path) || is_in_any(path, owner.chain.host.include_dirs) ||
           is_in_any(path, owner.flags.system_include_dirs);
}

bool Failure::has_read(const std::string& header) const {
    return std::ranges::any_of(action.discovery.system_dirs, [&](const auto& folder) {
        return std::ranges::binary_search(read, normalized(path_join(folder, header)));
    });
}

std::string line_of(const std::string& file, size_t line) {
    const std::string text = try_read_file(file).value_or("");
    size_t start = 0;
    for (size_t passed = 1; passed < line; ++passed) {
        start = text.find('\n', start);
        if (start++ == std::string::npos) return {};
    }
    return text.substr(start, text.find_first_of("\r\n", start) - start);
}

}  // namespace cudapack
