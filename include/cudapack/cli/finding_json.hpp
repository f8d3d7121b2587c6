#pragma once

#include <nlohmann/json.hpp>

#include "cudapack/model/finding.hpp"

namespace cudapack {

/// An entry of `diagnoses` in the JSON messages.
nlohmann::json finding_json(const Finding& finding);

}  // namespace cudapack
