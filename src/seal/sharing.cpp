#include "cudapack/seal/sharing.hpp"

#include <fmt/core.h>

#include "cudapack/base/error.hpp"
#include "cudapack/base/path.hpp"

namespace cudapack {
namespace {

/// Memory must go back to the allocator that gave it, whichever library frees it. So a process has one set of these.
bool is_allocator(const Symbol& symbol) {
    static const Strings of_c = split(
        "malloc calloc realloc reallocarray free memalign aligned_alloc posix_memalign valloc pvalloc "
        "malloc_usable_size",
        " ");
    static const Strings of_cxx = {"_Znw", "_Zna", "_Zdl", "_Zda"};
    return !symbol.is_vague && (has(of_c, symbol.name) || has(of_cxx, symbol.name.substr(0, 4)));
}

/// Whether the library uses a part of the C++ runtime of which a process has one, and that its host may have set.
bool uses_process_state(const LibrarySymbols& symbols) {
    const Strings names = {"std::cin",
                           "std::cout",
                           "std::cerr",
                           "std::clog",
                           "std::wcin",
                           "std::wcout",
                           "std::wcerr",
                           "std::wclog",
                           "std::set_new_handler",
                           "std::get_new_handler",
                           "std::set_terminate",
                           "std::get_terminate",
                           "std::locale::global",
                           "std::ios_base::sync_with_stdio",
                           "std::pmr::set_default_resource"};
    return std::ranges::any_of(symbols.undefined,
                               [&](const auto& symbol) { return has(names, demangle(symbol).qualified); });
}

/// Those of `functions` whose addresses the sources take.
std::set<std::string> whose_address_is_taken(const LibraryInputs& inputs, const std::set<std::string>& functions) {
    std::set<std::string> taken;
    for (const auto& path : functions.empty() ? Strings() : inputs.own.objects) {
        visit_elf_file(path, [&](const ElfImage& object) {
            const auto symbols = object.symbols();
            for (const auto& relocation : object.relocations()) {
                const std::string& name = symbols.at(relocation.symbol).name;
                if (!relocation.is_call() && functions.contains(name)) taken.insert(name);
            }
        });
    }
    return taken;
}

enum class Reach {
    sealed,
    offered,      ///< others find ours, and we use ours
    replaceable,  ///< all use the first that the linker or the loader finds
    by_address,   ///< every copy does the same, so only its address could tell them apart
};

Reach reach_of(const Symbol& symbol, const Outside& outside) {
    const bool is_elsewhere = !outside.defined_in.empty();
    // nvcc's lists for the device link, which is done.
    if (matches_glob("hostRef*Array*ternalLinkage", symbol.name)) return Reach::sealed;
    // A weak definition that the user wrote is a default, for the program to replace.
    if (is_allocator(symbol) || (symbol.is_weak && !symbol.is_vague)) return Reach::replaceable;
    if (symbol.is_hidden) return Reach::sealed;
    // The flags asked for it to be hidden. Only a library that could not load without it gets it.
    if (symbol.is_protected) return outside.is_needed && !is_elsewhere ? Reach::offered : Reach::sealed;
    // What initialises a thread_local goes with it.
    if (!symbol.is_function || symbol.name.starts_with("_ZTH")) {
        const bool is_one_object = is_elsewhere && (symbol.is_vague || symbol.is_common);
        return outside.is_looked_up || is_one_object ? Reach::replaceable : Reach::sealed;
    }
    if (symbol.is_vague && is_elsewhere) return Reach::by_address;
    return outside.is_looked_up ? Reach::offered : Reach::sealed;
}

}  // namespace

LinkedNames read_linked_names(const Libraries& libraries, const LibrarySymbols& symbols, const Api& api) {
    std::set<std::string> exports;
    for (const auto& function : api.functions) exports.insert(function.name);
    LinkedNames around;
    for (const Strings* paths : {&libraries.users_shared, &libraries.system_shared}) {
        for (const auto& path : *paths) {
            visit_elf_file(path, [&](const ElfImage& library) {
                const auto table = library.symbols();
                const auto looked_up = library.looked_up();
                for (size_t i = 0; i < table.size(); ++i) {
                    const Symbol& symbol = table[i];
                    if (!symbol.is_global || (!symbols.defined.contains(symbol.name) && !exports.contains(symbol.name)))
                        continue;
                    Outside& outside = around.names[symbol.name];
                    if (symbol.is_defined && outside.defined_in.empty()) outside.defined_in = file_name(path);
                    outside.is_unique = outside.is_unique || symbol.is_unique;
                    outside.is_looked_up = outside.is_looked_up || looked_up.at(i);
                    outside.is_needed = outside.is_needed || (!symbol.is_defined && !symbol.is_weak);
                }
                around.has_cxx = around.has_cxx || (paths == &libraries.users_shared &&
                                                    std::ranges::any_of(library.dynamic().needed, is_cxx_runtime));
            });
        }
    }
    return around;
}

void check_plain_names(const LibraryInputs& inputs, const Api& api, const LibrarySymbols& symbols,
                       const LinkedNames& around) {
    for (const auto& function : api.functions) {
        const std::string& name = function.name;
        if (name == function.symbol) continue;
        const Outside outside = around.names.contains(name) ? around.names.at(name) : Outside();
        const std::string other =
            !outside.defined_in.empty()      ? "the function of that name in " + outside.defined_in
            : symbols.defined.contains(name) ? "a C symbol of the sources, or of an archive in `links`"
            : symbols.undefined.contains(name) || symbols.optional.contains(name)
                ? "the C function of that name that the sources call"
            : outside.is_looked_up && !outside.is_needed ? "an optional function that a linked library looks for"
                                                         : "";
        if (other.empty()) continue;
        throw failure(
            fmt::format("exported as `{}`, `{}` would take the place of {}", name, demangle(function.symbol).spelling(),
                        other),
            fmt::format(
                R"(give it another name: exports = [{{ name = "{}_{}", from = "{}" }}]; or declare it extern "C" if it is that function)",
                inputs.artifact.name, name, demangle(function.symbol).spelling()),
            inputs.wanted.where);
    }
}

SharedSymbols choose_shared_symbols(const LibraryInputs& inputs, const LibrarySymbols& symbols,
                                    const LinkedNames& around) {
    // An old system's C++ runtime is too old for the compiler, so there a second std::cout is the lesser harm.
    const bool keeps_process_state = inputs.artifact.glibc.empty() && uses_process_state(symbols);
    SharedSymbols shared{.shares_cxx_runtime =
                             around.has_cxx || inputs.search.cxx_runtime != "stdc++" || keeps_process_state};
    std::set<std::string> by_address;
    for (const auto& [name, symbol] : symbols.defined) {
        // A kernel's host function belongs to the CUDA runtime that it is registered with, which is this library's own.
        if (symbols.kernels.contains(name)) continue;
        const Outside outside = around.names.contains(name) ? around.names.at(name) : Outside();
        const Reach reach = reach_of(symbol, outside);
        if (reach == Reach::by_address) by_address.insert(name);
        if (reach == Reach::offered || reach == Reach::replaceable) shared.global.push_back(name);
        if (reach == Reach::replaceable) shared.replaceable.push_back(name);
        if (reach == Reach::replaceable && symbol.is_vague && outside.is_unique) shared.unique.push_back(name);
        if (reach == Reach::sealed && symbol.is_common) shared.private_commons.push_back(symbol);
    }
    for (const auto& name : whose_address_is_taken(inputs, by_address)) {
        shared.global.push_back(name);
        shared.replaceable.push_back(name);
    }
    return shared;
}

}  // namespace cudapack
