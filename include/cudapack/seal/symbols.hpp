#pragma once

#include <set>

#include "cudapack/binary/elf.hpp"
#include "cudapack/binary/names.hpp"
#include "cudapack/model/interface.hpp"

namespace cudapack {

/// What a library's objects define and need, with the members of archives that a link would take.
struct LibrarySymbols {
    struct HostFunction {
        std::string object;
        bool is_vague = false;  ///< inline, or a template's instance
        bool is_hidden = false;
        Strings aliases;  ///< other names of the same code
    };

    std::map<std::string, HostFunction> functions;  ///< of the target's own sources, without kernels
    std::set<std::string> kernels;
    std::set<std::string> static_functions;
    std::map<std::string, std::string> instances;  ///< the symbol of each instantiated export; empty if it is static
    std::map<std::string, Symbol> defined;         ///< each as the definition that wins
    std::set<std::string> undefined;
    std::set<std::string> optional;  ///< undefined, and null if nobody defines them
    std::set<std::string> unique;    ///< that any object defines so
    Strings registrations;           ///< the __cudaRegisterLinkedBinary functions of the device link
    /// By object, the short functions of those that have device code and call `exit`.
    std::map<std::string, std::vector<Symbol>> may_be_device_stubs;
    std::map<std::string, Strings> users;  ///< the compiled objects that take each symbol from elsewhere
    /// Thrust and CUB clear the runtime's last error without looking at it.
    bool drops_errors = false;
};

LibrarySymbols read_symbols(const LibraryInputs& inputs);
/// Adds the members that a link would take from these archives.
void add_archives(const Strings& archives, LibrarySymbols& symbols);

}  // namespace cudapack
