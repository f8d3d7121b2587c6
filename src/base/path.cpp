#include "cudapack/base/path.hpp"

#include <filesystem>

namespace cudapack {

std::string path_join(std::string_view base, std::string_view relative) {
    if (relative.starts_with('/') || base.empty() || base == ".") return std::string(relative);
    return std::string(base).append(base.ends_with('/') ? "" : "/").append(relative);
}

std::string parent_of(std::string_view path) {
    const size_t slash = path.rfind('/');
    return slash == std::string_view::npos ? "." : std::string(path.substr(0, std::max<size_t>(slash, 1)));
}

Strings upwards_from(std::string path) {
    Strings paths = {std::move(path)};
    while (paths.back() != "/" && paths.back() != ".") paths.push_back(parent_of(paths.back()));
    return paths;
}

std::string file_name(std::string_view path) { return std::string(path.substr(path.rfind('/') + 1)); }

std::string extension_of(std::string_view path) {
    const std::string name = file_name(path);
    const size_t dot = name.rfind('.');
    return dot == std::string::npos || dot == 0 ? "" : name.substr(dot);
}

std::string stem_of(std::string_view path) {
    return file_name(path.substr(0, path.size() - extension_of(path).size()));
}

std::string normalized(std::string_view path) {
    std::string text = std::filesystem::path(path).lexically_normal().string();
    if (text.size() > 1 && text.ends_with('/')) text.pop_back();
    return text.empty() ? "." : text;
}

std::string relative_to(std::string_view path, std::string_view base) {
    return std::filesystem::path(path).lexically_relative(base).string();
}

bool is_within(std::string_view path, std::string_view folder) {
    return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/' || folder == "/");
}

}  // namespace cudapack
