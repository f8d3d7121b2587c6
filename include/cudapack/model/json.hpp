#pragma once

// For the sources that write the model into files of their own. It is slow to compile, so no header includes it.

#include <nlohmann/json.hpp>

#include "cudapack/model/interface.hpp"

namespace cudapack {

void to_json(nlohmann::json& json, const Artifact& artifact);
void from_json(const nlohmann::json& json, Artifact& artifact);

NLOHMANN_JSON_SERIALIZE_ENUM(ArrayRule::Access, {{ArrayRule::Access::in, "in"},
                                                 {ArrayRule::Access::out, "out"},
                                                 {ArrayRule::Access::inout, "inout"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Extent, constant, factors)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ArrayRule, parameter, access, is_on_host, extents)

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ExportRule, name, from, checked, where, arrays)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Constructor, source, record, spelling)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Wanted, target, where, has_rules, rules, may_be_empty)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TypeSources, objects, sources, constructors, uncallable)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LibrarySearch, cxx_runtime, static_cufft, links, always_loaded, links_where,
                                   link_dirs, toolkit_dirs, header_dirs, stub_dirs, system_dirs, shared_cudart, imports)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(OffloadInputs, objects, gcc_link, dryrun, dryrun_input, forbids_pointers)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LibraryInputs, artifact, wanted, own, whole_program_objects, untyped_objects,
                                   prebuilt, other_objects, device_link, foreign_ptx, search, offload)

}  // namespace cudapack
