#include "cudapack/explain/binaries.hpp"

#include <fmt/core.h>

#include "cudapack/base/path.hpp"
#include "cudapack/binary/names.hpp"
#include "cudapack/explain/code_search.hpp"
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

Strings own_link_dirs(const Inquiry& inquiry) {
    Strings folders = inquiry.owner.target.link_dirs;
    append_new(folders, inquiry.owner.flags.link_dirs);
    return folders;
}

Strings standard_link_dirs(const Inquiry& inquiry) {
    Strings folders = inquiry.toolkit().library_dirs;
    append_new(folders, inquiry.toolkit().stub_dirs);
    append_new(folders, inquiry.owner.chain.host.library_dirs);
    return folders;
}

}  // namespace

std::string word_for(const std::string& printed) {
    const std::string plain = replace_all(printed.substr(0, printed.find('@')), "[abi:cxx11]", "");
    const Strings words = words_of(parse_source_name(plain).base());
    return words.empty() ? "" : contains(plain, "operator") ? "operator" : words.back();
}

Strings listed_libraries(const Inquiry& inquiry) {
    Strings folders = own_link_dirs(inquiry);
    append(folders, standard_link_dirs(inquiry));
    Strings all = libraries_in(folders);
    // In one folder, a linker takes the shared one.
    std::ranges::stable_sort(all, {}, [&](const auto& path) {
        return std::pair(std::ranges::find(folders, parent_of(path)) - folders.begin(), path.ends_with(".a"));
    });
    Strings files = inquiry.owner.target.prebuilt;
    for (const Strings* names : {&inquiry.owner.target.links, &inquiry.owner.flags.links}) {
        for (const auto& name : *names) {
            if (const auto found = std::ranges::find(all, name, library_name); found != all.end())
                files.push_back(*found);
        }
    }
    return files;
}

Strings libraries_around(Inquiry& inquiry) {
    Strings libraries = libraries_in(own_link_dirs(inquiry));
    for (const auto& file : inquiry.surroundings.project_files()) {
        if (is_library_name(file)) append_new(libraries, {file});
    }
    Strings folders = standard_link_dirs(inquiry);
    if (!inquiry.owner.chain.platform.is_cross()) {
        folders.emplace_back("/usr/local/lib");
        if (!env("CONDA_PREFIX").empty()) folders.push_back(env("CONDA_PREFIX") + "/lib");
        for (const auto& package : inquiry.surroundings.python_packages()) folders.push_back(package + "/lib");
    }
    append(libraries, libraries_in(folders));
    return libraries;
}

std::string how_to_link(const Inquiry& inquiry, const std::string& library) {
    const std::string folder = parent_of(library);
    const std::string name = library_name(library);
    const bool is_listed = has(inquiry.owner.target.links, name);
    const bool is_versioned =
        !library.ends_with(".so") && !library.ends_with(".a") && !has(inquiry.toolkit().library_dirs, folder);
    const bool is_searched =
        has(own_link_dirs(inquiry), folder) || (has(standard_link_dirs(inquiry), folder) && !is_versioned);
    if (is_listed) return fmt::format("put \"{}\" first in `link-dirs`", folder);
    return fmt::format("add \"{}\" to `links`{}", name, is_searched ? "" : ", and \"" + folder + "\" to `link-dirs`");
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

Finding explain_missing_library(Inquiry& inquiry, const Message& error) {
    const auto captures = match_sign(error.text, "there is no library `{name}`");
    if (!captures) return std::nullopt;
    const std::string& name = captures->at("name");
    const bool is_listed = !contains(error.text, ", which `");
    const Strings libraries = libraries_around(inquiry);
    for (const auto& library : libraries) {
        if (library_name(library) != name) continue;
        if (!stamp_of(library).exists())
            return Diagnosis{"file-is-something-else", library + " is a link to a file that is not there",
                             "copy or install the file that it leads to"};
        return Diagnosis{"library-elsewhere",
                         fmt::format("there is {}, {}", library,
                                     has(standard_link_dirs(inquiry), parent_of(library))
                                         ? "but no lib" + name + ".so beside it, which a linker looks for"
                                         : "in a folder that is not searched"),
                         "add \"" + parent_of(library) + "\" to `link-dirs`"};
    }
    for (const auto& library : is_listed ? libraries : Strings()) {
        const std::string other = library_name(library);
        const bool adds_version =
            other.starts_with(name) && other.find_first_not_of("0123456789.-_", name.size()) == std::string::npos;
        if (lower(other) == lower(name) || "lib" + other == name || file_name(library) == name ||
            other + ".lib" == name ||
            (name.ends_with("_" + other) && has(inquiry.toolkit().library_dirs, parent_of(library))) || adds_version)
            return Diagnosis{"library-spelling", "there is no lib" + name + ", but there is " + library,
                             fmt::format(R"(remove "{}", and {})", name, how_to_link(inquiry, library))};
    }
    if (Finding known = explain_absent_name(inquiry, "-l" + name)) return known;
    const Strings own = is_listed && name.size() > 4 ? libraries_in(own_link_dirs(inquiry)) : Strings();
    Strings names;
    for (const auto& library : own) {
        if (!has(inquiry.owner.target.links, library_name(library))) names.push_back(library_name(library));
    }
    if (const Strings near = near_matches(name, names, 1); !near.empty())
        return Diagnosis{"library-spelling",
                         "there is no lib" + name + ", but there is " + *std::ranges::find(own, near[0], library_name),
                         fmt::format(R"(if that is meant, write "{}" for "{}" in `links`)", near[0], name)};
    Strings folders = standard_link_dirs(inquiry);
    append(folders, own_link_dirs(inquiry));
    if (is_listed && (stamp_of(name).is_folder() || std::ranges::find(folders, name, file_name) != folders.end()))
        return Diagnosis{"library-spelling", "`" + name + "` is a folder, and `links` takes the names of libraries",
                         "name the library that is meant, as \"z\" for libz.so, and put its folder in `link-dirs`"};
    return Diagnosis{
        "library-nowhere",
        fmt::format("lib{} is not in the project, in {}, in Python's packages or among the system's libraries", name,
                    inquiry.cuda_name()),
        is_listed ? "take it out of `links`; if the code needs it, the link then names the functions that are missing, "
                    "and you must install it and add its folder to `link-dirs`"
                  : ""};
}

Finding explain_relocation(Inquiry& inquiry, const Message& error) {
    if (match_any(error.text, {"recompile with -fPIC", "read-only segment has dynamic relocations"})) {
        Strings archives = listed_libraries(inquiry);
        const auto symbol = match_sign(error.text, "against...symbol `{name}'");
        const std::string name = symbol ? symbol->at("name").substr(0, symbol->at("name").find('@')) : "";
        std::erase_if(archives, [&](const auto& path) {
            return contains(file_name(path), ".so") || (is_identifier(name) && symbols_in(path, name).empty());
        });
        if (archives.empty()) return std::nullopt;
        return Diagnosis{"not-position-independent",
                         (archives.size() > 1 ? "one of " : "") + listed(archives) +
                             " was not compiled as position-independent code",
                         "rebuild it with -fPIC (for nvcc, -Xcompiler=-fPIC; for CMake, "
                         "CMAKE_POSITION_INDEPENDENT_CODE), or link its shared form"};
    }
    if (!match_any(error.text,
                   {"relocation truncated to fit", "R_X86_64_PC32 out of range", "failed to convert GOTPCREL"}))
        return std::nullopt;
    uint64_t total = 0;
    Strings large;
    for (const auto& [object, source] : inquiry.objects) {
        for (const auto& symbol : symbols_in(object, "")) {
            if (symbol.is_function || !symbol.is_defined || symbol.size < (1U << 20) || contains(symbol.name, "fatbin"))
                continue;
            total += symbol.size;
            large.push_back(
                fmt::format("`{}` in {} ({})", demangle(symbol.name).qualified, source, format_size(symbol.size)));
        }
    }
    if (total > (1U << 30))
        return Diagnosis{
            "variables-too-large",
            "code and data together cannot pass 2 GB, and a __device__ variable takes its size on the host too: " +
                listed(large),
            "allocate them when the program runs, with cudaMalloc or malloc"};
    return Diagnosis{"library-too-large",
                     "the library has grown past 2 GB, which code cannot span; each architecture adds a whole copy of "
                     "the device code",
                     "cut `archs` to the GPUs that you run on (sm_80 also serves sm_86 and sm_89), add "
                     "\"-Xfatbin=-compress-all\" to `nvcc-flags`, or split the library"};
}

}  // namespace cudapack
