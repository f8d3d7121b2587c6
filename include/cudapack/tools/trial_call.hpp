#pragma once

// A compile's command with other settings, to see whether they would help.

#include "cudapack/model/action.hpp"
#include "cudapack/model/unit.hpp"

namespace cudapack {

struct SettingsChange {
    Strings nvcc_flags;  ///< to add
    Strings host_flags;
    std::vector<Strings> dropped;  ///< flags of the user's, each with its value
    std::string standard;
    std::string include_dir;   ///< to add
    std::string demoted_dir;   ///< to be searched last
    std::string first_header;  ///< to be included before the source
    std::string other_nvcc;
    std::string other_host;
    bool as_cxx = false;       ///< of a C source
    std::optional<Arch> arch;  ///< the only one to compile for
};

/// `argv` compiles a source. The result writes `output`, and nothing else.
Strings trial_call(const Strings& argv, bool is_nvccs, const SettingsChange& change, const std::string& output);

/// A trial's call, changed so that it prints the preprocessed source with every #define in its place.
Strings preprocessing_call(Strings call, bool is_nvccs, bool for_host);

/// Compiles a file as CUDA or as C++, with the folders, macros and standard of `argv`.
Strings call_as(Language language, const Strings& argv, const Toolchain& chain, const std::string& source);

/// The architecture that a stage of nvcc's works for, or nothing for one of the host's.
std::optional<Arch> arch_of_stage(const Action& stage);

/// The user's flags, each with its value. A define is spelt as its flag.
std::vector<Strings> flags_one_by_one(const Strings& words);

}  // namespace cudapack
