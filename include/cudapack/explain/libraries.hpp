#pragma once

#include "cudapack/binary/elf.hpp"
#include "cudapack/explain/failure.hpp"

namespace cudapack {

/// The files of the target's `links` and prebuilt `deps`.
Strings listed_libraries(const Failure& failure);
/// In the project, the toolkit, the system and Python's packages, whether or not the link searches there.
Strings libraries_around(const Failure& failure);
Remedy linking(const Failure& failure, const std::string& library);
/// Those whose names contain `part`. None if the file cannot be read.
std::vector<Symbol> symbols_in(const std::string& path, const std::string& part);

}  // namespace cudapack
