#pragma once

#include "cudapack/exec/events.hpp"
#include "cudapack/explain/explainer.hpp"
#include "cudapack/model/unit.hpp"

namespace cudapack {

/// What the output folder's targets exported before a build, since an edit far from a function may hide it.
class EarlierExports {
  public:
    EarlierExports(const Configuration& configuration, std::string out_dir);

    void report_lost(const Explainer& explainer, Observer& observer) const;

  private:
    const Configuration& configuration_;
    std::string out_dir_;
    std::map<std::string, std::string> descriptions_;  ///< by target
};

}  // namespace cudapack
