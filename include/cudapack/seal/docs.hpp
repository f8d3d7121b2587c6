#pragma once

// Which of the sources' doc comments belongs to which part of an interface.

#include "cudapack/driver/entities.hpp"
#include "cudapack/model/api.hpp"

namespace cudapack {

/// Keeps those that have a comment, and the functions that could be mistaken for one of them.
Entities worth_keeping(Entities entities);
/// `type_spellings` has each type's name in the sources. Where overloads cannot be told apart, none gets a comment.
Docs docs_for(const Api& api, const std::map<std::string, std::string>& type_spellings, const Entities& entities);

}  // namespace cudapack
