#include "cudapack/explain/libraries.hpp"

#include <fmt/core.h>

#include "cudapack/base/error.hpp"
#include "cudapack/base/path.hpp"
#include "cudapack/binary/names.hpp"
#include "cudapack/explain/probes.hpp"
#include "cudapack/os/environment.hpp"
#include "cudapack/os/files.hpp"

namespace cudapack {
namespace {

Strings libraries_in(const Strings& folders) {
    Strings libraries;
    for (const auto& folder : folders) {
        for (const auto& entry : list_folder(folder)) {
            if (!entry.is_folder && is_library_name(entry.name)) libraries.push_back(path_join(folder, entry.name));
        }
    }
    return libraries;
}

Strings own_link_dirs(const Failure& failure) {
    Strings folders = failure.owner.target.link.link_dirs;
    append_new(folders, failure.owner.flags.link.folders);
    return folders;
}

Strings standard_link_dirs(const Failure& failure) {
    Strings folders = failure.toolkit().library_dirs;
    append_new(folders, failure.toolkit().stub_dirs);
    append_new(folders, failure.owner.chain.host.library_dirs);
    return folders;
}

}  // namespace

Strings listed_libraries(const Failure& failure) {
    Strings folders = own_link_dirs(failure);
    append(folders, standard_link_dirs(failure));
    Strings all = libraries_in(folders);
    // In one folder, a linker takes the shared one.
    std::ranges::stable_sort(all, {}, [&](const auto& path) {
        return std::pair(std::ranges::find(folders, parent_of(path)) - folders.begin(), path.ends_with(".a"));
    });
    Strings files = failure.owner.target.prebuilt;
    for (const Strings* names : {&failure.owner.target.link.links, &failure.owner.flags.link.libraries}) {
        for (const auto& name : *names) {
            if (const auto found = std::ranges::find(all, name, library_name); found != all.end())
                files.push_back(*found);
        }
    }
    return files;
}

Strings libraries_around(const Failure& failure) {
    Strings libraries = libraries_in(own_link_dirs(failure));
    for (const auto& file : failure.surroundings.project_files()) {
        if (is_library_name(file)) append_new(libraries, {file});
    }
    Strings folders = standard_link_dirs(failure);
    if (!failure.owner.chain.platform.is_cross()) {
        folders.emplace_back("/usr/local/lib");
        if (!env("CONDA_PREFIX").empty()) folders.push_back(env("CONDA_PREFIX") + "/lib");
        for (const auto& package : failure.surroundings.python_packages()) folders.push_back(package + "/lib");
    }
    append(libraries, libraries_in(folders));
    return libraries;
}

Remedy linking(const Failure& failure, const std::string& library) {
    const std::string folder = parent_of(library);
    const std::string name = library_name(library);
    // The runtime is always linked, and only its shared form can serve another library.
    if (name.starts_with("cudart")) return {SetKey{Key::cudart, {"shared"}}};
    // A name with a version is found only in the toolkit and in `link-dirs`.
    const bool is_versioned =
        !library.ends_with(".so") && !library.ends_with(".a") && !has(failure.toolkit().library_dirs, folder);
    const bool is_searched =
        has(own_link_dirs(failure), folder) || (has(standard_link_dirs(failure), folder) && !is_versioned);
    Remedy remedy;
    if (!has(failure.owner.target.link.links, name)) remedy.emplace_back(AddToKey{Key::links, {name}});
    if (!is_searched) remedy.emplace_back(AddToKey{Key::link_dirs, {folder}});
    return remedy;
}

std::vector<Symbol> symbols_in(const std::string& path, const std::string& part) {
    std::vector<Symbol> found;
    try {
        visit_elf_file(path, [&](const ElfImage& image) {
            for (auto& symbol : image.symbols()) {
                if (contains(symbol.name, part)) found.push_back(std::move(symbol));
            }
        });
    } catch (const Error&) {
        found.clear();  // it is not one that the build uses
    }
    return found;
}

MaybeFinding probe_missing_library(const Failure& failure, const Message& error, Trials& /*trials*/) {
    const auto captures = match_sign(error.text, "there is no library `{name}`");
    if (!captures) return std::nullopt;
    const std::string& name = captures->at("name");
    for (const auto& library : libraries_around(failure)) {
        if (library_name(library) != name) continue;
        if (!stamp_of(library).exists())
            return Finding("file-is-something-else", OnDisk{library},
                           library + " is a link to a file that is not there");
        const char* why = has(standard_link_dirs(failure), parent_of(library))
                              ? "but no file without the version beside it, which a linker looks for"
                              : "in a folder that is not searched";
        return Finding("library-elsewhere", OnDisk{library}, fmt::format("there is {}, {}", library, why),
                       {AddToKey{Key::link_dirs, {parent_of(library)}}});
    }
    return explain_by_history(failure, "-l" + name);
}

MaybeFinding probe_relocation(const Failure& failure, const Message& error, Trials& /*trials*/) {
    if (const auto said = match_sign(error.text, "against...`{name}'...recompile with -fPIC")) {
        const std::string name = said->at("name").substr(0, said->at("name").find('@'));
        for (const auto& library : listed_libraries(failure)) {
            if (!contains(file_name(library), ".so") && !symbols_in(library, name).empty())
                return Finding(
                    "not-position-independent", InSymbols{library},
                    library + " uses that symbol, and was not compiled with -fPIC, as a shared object needs");
        }
    }
    if (!match_any(error.text, {"relocation truncated to fit", "failed to convert GOTPCREL"})) return std::nullopt;
    constexpr uint64_t large_size = 1U << 26;
    Strings large;
    std::string object_with_one;
    for (const auto& [object, source] : failure.sources_by_object) {
        for (const Symbol& symbol : symbols_in(object, "")) {
            if (symbol.is_function || !symbol.is_defined || symbol.size < large_size) continue;
            large.push_back(
                fmt::format("`{}` in {} ({})", demangle(symbol.name).qualified, source, format_size(symbol.size)));
            object_with_one = object;
        }
    }
    if (large.empty()) return std::nullopt;
    return Finding(
        "variables-too-large", InSymbols{object_with_one},
        "code and data together cannot pass 2 GB, and a __device__ variable takes its size on the host too: " +
            listed(large));
}

}  // namespace cudapack
