#pragma once

// The data in templates/explain.

#include "cudapack/explain/messages.hpp"

namespace cudapack {

/// An entry of messages.toml, language.toml or names.toml.
struct Advice {
    std::string kind;
    Strings signs;      ///< of a message
    Strings in_source;  ///< signs, of which the source's line or the message's notes must show one
    Strings not_in_source;
    Strings in_output;
    Strings at_caret;
    Strings names;        ///< globs; a header stands in `<>`, and a library after `-l`
    std::string removed;  ///< the CUDA version, where history.txt cannot know it
    std::string cause;
    std::string fix;
    Strings nvcc_flags;              ///< that the fix adds, for a trial
    Strings declared_as;             ///< signs, of which the declaration of the variable in question must show one
    Strings edits;                   ///< a regular expression, its replacement, and so on
    bool edits_declaration = false;  ///< they apply to that of the name in question, and not to the error's line
    bool needs_edit = false;         ///< it is true only if one of those helps
    bool is_for_own_code = false;
    bool is_last_resort = false;
    bool needs_trials = false;                      ///< it is true only if they have run, and failed
    std::optional<bool> is_for_ptx = std::nullopt;  ///< whether the source must be a .ptx file, or must not
};

/// The most specific come first.
const std::vector<Advice>& known_messages();
const std::vector<Advice>& rules_of_language();
std::optional<Advice> advice_on_name(const std::string& name);

struct History {
    std::string added;  ///< the first version that is known to have it
    std::string changed;
    std::string removed;
};
History history_of(const std::string& name);

struct StandardName {
    std::string header;
    std::string standard;  ///< the first that has it, if that is after C++14
};
std::optional<StandardName> find_standard_name(const std::string& name);

}  // namespace cudapack
