#pragma once

// NAME.json, which docs/reference/description.md is the reference for.

#include "cudapack/model/api.hpp"

namespace cudapack {

/// The first has no `format` key.
constexpr int description_format = 2;

std::string to_json_text(const Artifact& artifact);
Artifact parse_artifact(std::string_view text);

/// Differs for interfaces that bindings must tell apart.
std::string interface_id(const Api& api);

}  // namespace cudapack
