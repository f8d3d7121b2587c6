#include "cudapack/configure/includes.hpp"

#include <fmt/core.h>

#include <set>

#include "cudapack/base/path.hpp"
#include "cudapack/driver/definitions.hpp"
#include "cudapack/driver/lexer.hpp"
#include "cudapack/driver/options.hpp"
#include "cudapack/os/environment.hpp"

namespace cudapack {
namespace {

/// As major and minor, or nothing.
std::vector<int> cuda_version_in(const std::string& folder, FileTable& files) {
    for (const auto& [header, macro] :
         {std::pair{"cuda_runtime_api.h", "CUDART_VERSION"}, {"cuda.h", "CUDA_VERSION"}}) {
        const std::string path = path_join(folder, header);
        if (files.observe(path).absent()) continue;
        if (const auto number = defined_number(try_read_file(path).value_or(""), macro))
            return cuda_version_of(*number);
    }
    return {};
}

}  // namespace

Strings included_files(const std::string& path, std::string_view text, const Strings& include_dirs, FileTable& files) {
    Strings folders = include_dirs;
    folders.insert(folders.begin(), parent_of(path));
    Strings found;
    for (const IncludedName& included : included_names(text)) {
        const std::string_view header = included.name;
        const auto folder = std::ranges::find_if(folders, [&](const auto& candidate) {
            return !is_generated(candidate) && files.exists(path_join(candidate, header)) &&
                   stamp_of(path_join(candidate, header)).is_file();
        });
        if (folder != folders.end()) found.push_back(normalized(path_join(*folder, header)));
    }
    return found;
}

Strings with_included_files(const Strings& sources, const Strings& include_dirs, FileTable& files) {
    Strings reached = sources;
    std::set<std::string> seen(sources.begin(), sources.end());
    for (size_t next = 0; next < reached.size(); ++next) {
        const std::string path = reached[next];
        if (is_generated(path)) continue;
        files.observe(path);
        for (auto& header : included_files(path, try_read_file(path).value_or(""), include_dirs, files)) {
            if (seen.insert(header).second) reached.push_back(std::move(header));
        }
    }
    return reached;
}

bool sources_mention(const Target& target, const Strings& include_dirs, const Strings& words, FileTable& files) {
    return std::ranges::any_of(with_included_files(target.sources, include_dirs, files), [&](const auto& path) {
        if (is_generated(path)) return true;
        const std::string text = try_read_file(path).value_or("");
        return std::ranges::any_of(words, [&](const auto& word) { return contains(text, word); });
    });
}

bool has_kernels_alone(const Strings& sources, const Strings& include_dirs) {
    FileTable files;
    Strings texts;
    for (const auto& path : with_included_files(sources, include_dirs, files))
        texts.push_back(try_read_file(path).value_or(""));
    const Definitions found = find_definitions(texts);
    return found.has_kernel && !found.has_host_function;
}

void check_toolkit_headers(const Target& target, const UserFlags& flags, const Toolchain& chain, FileTable& files) {
    std::vector<Located> folders;
    for (const auto& folder : target.compile.include_dirs)
        folders.push_back({folder, target.location_of("include-dirs")});
    // The toolkit's folders come before any other -isystem, and for nvcc before CPATH too.
    const auto add_flags = [&](Tool tool, const Strings& words, const std::string& key) {
        for (const auto& folder : include_folders_in(parse_flags(tool, words), FolderKind::before_toolkit))
            folders.push_back({folder, target.location_of(key)});
    };
    add_flags(Tool::nvcc, flags.nvcc, "nvcc-flags");
    add_flags(Tool::compiler, flags.host, "host-flags");
    add_flags(Tool::nvcc, flags.in_files, "nvcc-flags");
    for (const auto& given : flags.from_outside) {
        for (const auto& folder :
             include_folders_in(parse_flags(Tool::compiler, given.second), FolderKind::before_toolkit))
            folders.push_back({folder, given.first == Language::c ? "CFLAGS" : "CXXFLAGS"});
    }
    if (target.has_source(Language::c) || target.has_source(Language::cxx)) {
        for (const auto& folder : split(env("CPATH"), ":")) folders.push_back({folder, "CPATH"});
    }
    const Toolkit& toolkit = chain.toolkit;
    const std::vector<int> own = {toolkit.version[0], toolkit.version[1]};
    for (const auto& folder : folders) {
        // The compiler searches its own folders last, whoever else names them.
        if (has(chain.host.include_dirs, folder.text) || is_generated(folder.text)) continue;
        const std::vector<int> version = cuda_version_in(folder.text, files);
        if (version.empty() || version == own) continue;
        throw usage_error(
            folder.where,
            fmt::format("{} has the headers of CUDA {}, which would be used with the compiler and libraries of the "
                        "toolkit of version {}",
                        folder.text, version_text(version), version_text(own)),
            fmt::format("remove {}, since the toolkit's own headers are found by themselves; or set cuda = \"{}\"",
                        folder.text, version_text(version)));
    }
}

}  // namespace cudapack
