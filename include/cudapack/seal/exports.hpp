#pragma once

#include "cudapack/binary/signatures.hpp"
#include "cudapack/seal/symbols.hpp"

namespace cudapack {

struct Exports {
    Api api;
    Defaults defaults;
    std::map<std::string, std::string> type_spellings;
};

/// Chooses a library's exports and reads their signatures. `reserved` are the names that unmangling must not produce.
Exports choose_exports(const LibraryInputs& inputs, const LibrarySymbols& symbols,
                       const std::set<std::string>& reserved);

/// The one symbol among `candidates` that a rule names. Otherwise throws, with the near matches.
std::string match_rule(const ExportRule& rule, const std::map<std::string, SourceName>& candidates,
                       const std::string& what);

}  // namespace cudapack
