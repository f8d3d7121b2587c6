#pragma once

#include "cudapack/explain/messages.hpp"
#include "cudapack/explain/surroundings.hpp"
#include "cudapack/model/action.hpp"
#include "cudapack/model/finding.hpp"
#include "cudapack/model/unit.hpp"

namespace cudapack {

/// One failed action, with all that is known of it.
struct Failure {
    const Configured& owner;
    const Unit* unit;  ///< null unless a source was compiled
    const Action& action;
    std::vector<Message> errors;  ///< at least one
    Strings read;                 ///< the files that the compile read, sorted
    Archs failed_archs;           ///< empty where nvcc ran whole
    bool host_pass_failed;
    std::map<std::string, std::string> sources_by_object;  ///< of the target and those below it
    Surroundings& surroundings;

    [[nodiscard]] const Toolkit& toolkit() const { return owner.chain.toolkit; }
    [[nodiscard]] std::string cuda_name() const { return "CUDA " + short_version(toolkit().version); }
    [[nodiscard]] bool is_toolkits(const std::string& path) const;
    /// Of the toolkit, the compiler, the system or an installed package.
    [[nodiscard]] bool is_foreign(const std::string& path) const;
    /// Whether a file was read that `#include <header>` could name.
    [[nodiscard]] bool has_read(const std::string& header) const;
};

/// Counted from 1. Empty if there is no such line.
std::string line_of(const std::string& file, size_t line);

}  // namespace cudapack
