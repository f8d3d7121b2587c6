#pragma once

#include "cudapack/explain/trials.hpp"

namespace cudapack {

using MaybeFinding = std::optional<Finding>;
/// Looks into one error, and gives nothing where it finds no evidence. It may run a trial only if the error points at a
/// setting: the compiler explains mistakes in the code better, and sooner.
using Probe = MaybeFinding(const Failure& failure, const Message& error, Trials& trials);

/// Gives each error to the probes in turn, and the first that finds something answers.
Findings explain_failure(const Failure& failure, Trials& trials);

// Of any action.
Probe probe_odd_file;
Probe probe_known_message;
Probe probe_refused_flag;

// Of a compile.
Probe probe_missing_header;
Probe probe_cuda_in_host_file;
Probe probe_absent_name;
Probe probe_missing_include;
Probe probe_changed_call;
Probe probe_architectures;
Probe probe_standard;
Probe probe_processor_feature;
Probe probe_promoted_warning;
Probe probe_harmful_setting;
Probe probe_other_compiler;
Probe probe_refused_ptx;

// Of a link.
Probe probe_missing_library;
Probe probe_undefined_symbol;
Probe probe_duplicate_symbol;
Probe probe_relocation;

/// By the record of CUDA's versions: a name, a `<header>` or a `-llibrary` that this toolkit does not have.
MaybeFinding explain_by_history(const Failure& failure, const std::string& name);
/// Each flag that the manifest gives the target, with its key. A flag and its value may be two entries.
std::vector<std::pair<Key, Strings>> flags_of_manifest(const Target& target);
/// Another installed version of CUDA with which the source compiles.
MaybeFinding try_other_toolkits(const Failure& failure, Trials& trials);

}  // namespace cudapack
