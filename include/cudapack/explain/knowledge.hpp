#pragma once

// The data in templates/explain.

#include <optional>

#include "cudapack/base/text.hpp"

namespace cudapack {

/// An entry of messages.toml.
struct KnownMessage {
    std::string kind;
    Strings signs;
    Strings unless;  ///< signs that rule it out
    std::string cause;
    Strings nvcc_flags;      ///< the remedy, which must pass a trial
    bool needs_rdc = false;  ///< the remedy is to stop switching that off
    Strings command;         ///< the remedy
};
/// The most specific come first.
const std::vector<KnownMessage>& known_messages();

/// What history.txt and names.toml say of a name, a `<header>` or a `-llibrary`.
struct NameHistory {
    std::string added;  ///< the first version of CUDA that is known to have it
    std::string changed;
    std::string removed;
    std::string fact;  ///< what has taken its place, or where it belongs
    bool is_tied_to_version = true;
};
NameHistory history_of(const std::string& name);

/// What a name needs, by headers.txt. That only proposes a trial.
struct NameNeeds {
    std::string header;    ///< empty for a keyword
    std::string standard;  ///< the first that has it, if that is after C++14
};
std::optional<NameNeeds> needs_of_name(const std::string& name);

}  // namespace cudapack
