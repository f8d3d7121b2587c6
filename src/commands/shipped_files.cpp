#include "cudapack/commands/shipped_files.hpp"

#include <array>
#include <set>

#include "cudapack/base/path.hpp"
#include "cudapack/model/project.hpp"
#include "cudapack/os/files.hpp"
#include "cudapack/os/git.hpp"

namespace cudapack {
namespace {

bool is_text_name(const std::string& path) {
    return has(Strings{"", ".txt", ".md", ".rst"}, lower(extension_of(path)));
}

/// Code and secrets, such as license_check.cpp and LICENSE.key, may start with the same words.
bool is_licence_name(const std::string& name) {
    if (is_code_name(name) || contains(lower(name), "key")) return false;
    return std::ranges::any_of(std::array{"LICENSE", "LICENCE", "COPYING", "NOTICE", "AUTHORS"}, [&](const char* word) {
        return name.starts_with(word) || (is_text_name(name) && upper(stem_of(name)) == word);
    });
}

}  // namespace

Strings without_private_files(Strings paths, const std::optional<Strings>& ignored) {
    std::set<std::string> hidden;
    if (ignored) hidden.insert(ignored->begin(), ignored->end());
    std::erase_if(paths, [&](const std::string& path) {
        if (file_name(path) == ".env" || file_name(path).starts_with(".env.")) return true;
        return std::ranges::any_of(upwards_from(normalized(path)),
                                   [&](const std::string& part) { return hidden.contains(part); });
    });
    return paths;
}

Strings licences_in(const std::string& folder) {
    Strings licences;
    for (const auto& entry : list_folder(folder)) {
        const std::string path = path_join(folder, entry.name);
        if (!entry.is_folder && is_licence_name(entry.name)) licences.push_back(path);
        if (!entry.is_folder || !has(Strings{"licenses", "licences"}, lower(entry.name))) continue;
        for (const auto& inner : files_below(path)) {
            if (is_text_name(inner) || is_licence_name(file_name(inner))) licences.push_back(inner);
        }
    }
    return licences;
}

FileSet project_licences() {
    const Strings found = licences_in(".");
    if (found.empty()) return {};
    FileSet files;
    for (const auto& path : without_private_files(found, ignored_by_git())) {
        if (stamp_of(path).is_file()) files[normalized(path)] = read_file(path);
    }
    return files;
}

bool is_code_name(const std::string& path) {
    const Strings parts = split(file_name(path), ".~");
    for (size_t i = 1; i < parts.size(); ++i) {
        const std::string name = "name." + parts[i];
        if (language_of(name) != Language::unknown || is_header_name(name)) return true;
    }
    return false;
}

bool is_header_name(const std::string& path) {
    static const Strings extensions = split(".h .hh .hpp .hxx .cuh .inl .inc .def .tpp .ipp .tcc", " ");
    return has(extensions, extension_of(path));
}

}  // namespace cudapack
