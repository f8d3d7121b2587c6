#pragma once

// What a wheel requires. Installers believe pyproject.toml, an sdist and the metadata that they asked for before the
// build, so the wheel must agree with each of those.

#include "cudapack/base/error.hpp"
#include "cudapack/commands/python_package.hpp"
#include "cudapack/model/unit.hpp"

namespace cudapack {

/// The package that a requirement names, as pip compares names.
std::string required_name(const std::string& requirement);
/// Whether a Python, or one of its packages, brings the library, so that a wheel must not.
bool belongs_to_host(const NeededLibrary& library);
/// What a wheel must ask for so that `user`, a shared object, finds this library as it was. Nothing if no wheel has it.
std::string requirement_for(const NeededLibrary& library, const std::string& user);

/// NVIDIA's libraries that a target names, or whose functions its text calls under any `#if`.
Strings nvidia_libraries_named_by(const Target& target);
/// What the artifacts will need, from their sources' text. Nothing if only building them can tell.
std::optional<Strings> foresee_requirements(const Configuration& configuration);

/// What is wrong, if the artifacts need more than the fixed `dependencies` of `[project]`, to which nothing may be
/// added.
std::optional<Error> unlisted_requirements(const PackageInput& input, const PythonLayout& layout);
/// What a wheel states besides the fixed `dependencies` of `[project]`. `promised` is what its installer has been told.
/// Refuses a wheel that needs more than that.
Strings requirements_to_state(const PackageInput& input, const PythonLayout& layout,
                              const std::optional<Strings>& promised, bool is_editable);

}  // namespace cudapack
