#pragma once

// A build script sets many of its flags under conditions that its text does not settle. So a first manifest takes only
// those that decide whether the code compiles or what it computes, and lists the others.

#include "cudapack/driver/options.hpp"
#include "cudapack/import/build_script.hpp"
#include "cudapack/import/database.hpp"
#include "cudapack/import/source_tree.hpp"

namespace cudapack {

class ScriptSettings {
  public:
    ScriptSettings(const BuildScript& script, const SourceTree& tree);

    KeyedValues for_target(const Strings& sources);
    /// The flags and macros that could matter, and that no target has taken.
    [[nodiscard]] Strings passed_over() const;
    /// The flags that were taken and that change what the code means.
    [[nodiscard]] const Strings& changing_results() const { return changing_results_; }

  private:
    bool take(const Flag& flag, const Strings& sources, KeyedValues& settings) const;
    [[nodiscard]] bool could_matter(const Flag& flag, const Strings& sources) const;

    const SourceTree& tree_;
    Invocation flags_;
    Strings taken_;
    Strings changing_results_;
    Strings passed_over_;
};

}  // namespace cudapack
