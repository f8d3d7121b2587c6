#include "cudapack/commands/shipped_files.hpp"

#include <array>
#include <set>

#include "cudapack/base/path.hpp"
#include "cudapack/os/files.hpp"
#include "cudapack/os/git.hpp"

namespace cudapack {

Strings without_private_files(Strings paths) {
    if (paths.empty()) return paths;
    const Strings listed = ignored_by_git().value_or(Strings());
    const std::set<std::string> ignored(listed.begin(), listed.end());
    std::erase_if(paths, [&](const std::string& path) {
        if (file_name(path) == ".env" || file_name(path).starts_with(".env.")) return true;
        std::string part = normalized(path);
        while (part != "." && part != "/" && !ignored.contains(part)) part = parent_of(part);
        return ignored.contains(part);
    });
    return paths;
}

Strings licences_in(const std::string& folder) {
    Strings licences;
    for (const auto& entry : list_folder(folder)) {
        const auto starts_it = [&](const char* start) { return upper(entry.name).starts_with(start); };
        if (std::ranges::none_of(std::array{"LICENSE", "LICENCE", "COPYING", "NOTICE"}, starts_it)) continue;
        // A file such as license_key.py or license.cpp is code, and is named so by chance.
        const bool is_text = has(Strings{"", ".txt", ".md", ".rst"}, lower(extension_of(entry.name)));
        if (!is_text && !entry.name.starts_with(upper(entry.name.substr(0, 6)))) continue;
        const std::string path = path_join(folder, entry.name);
        append(licences, entry.is_folder ? files_below(path) : Strings{path});
    }
    return licences;
}

FileSet project_licences() {
    FileSet files;
    for (const auto& path : without_private_files(licences_in("."))) {
        if (stamp_of(path).is_file()) files[normalized(path)] = read_file(path);
    }
    return files;
}

bool is_header_name(const std::string& path) {
    static const Strings extensions = split(".h .hh .hpp .hxx .cuh .inl .inc .def .tpp .ipp .tcc", " ");
    return has(extensions, extension_of(path));
}

}  // namespace cudapack
