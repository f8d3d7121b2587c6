#include "cudapack/explain/probes.hpp"

#include <array>
#include <span>

namespace cudapack {
namespace {

/// Direct evidence comes first, and what only a trial can find comes last.
constexpr std::array compile_probes = {probe_odd_file,        probe_known_message,     probe_refused_flag,
                                       probe_missing_header,  probe_cuda_in_host_file, probe_absent_name,
                                       probe_missing_include, probe_changed_call,      probe_architectures,
                                       probe_standard,        probe_processor_feature, probe_promoted_warning,
                                       probe_harmful_setting, probe_other_compiler,    probe_refused_ptx};

constexpr std::array link_probes = {probe_odd_file,        probe_known_message,    probe_refused_flag,
                                    probe_missing_library, probe_undefined_symbol, probe_duplicate_symbol,
                                    probe_relocation};

MaybeFinding first_finding(std::span<Probe* const> probes, const Failure& failure, const Message& error,
                           Trials& trials) {
    for (Probe* const probe : probes) {
        if (MaybeFinding finding = probe(failure, error, trials)) return finding;
    }
    return std::nullopt;
}

bool says_the_same(const Finding& one, const Finding& other) {
    return one.cause == other.cause || (!one.remedy.empty() && describe(one.remedy) == describe(other.remedy));
}

}  // namespace

Findings explain_failure(const Failure& failure, Trials& trials) {
    constexpr size_t most_findings = 4;
    constexpr size_t most_errors = 12;
    Findings findings;
    for (size_t i = 0; i < std::min(failure.errors.size(), most_errors) && findings.size() < most_findings; ++i) {
        const Message& error = failure.errors[i];
        MaybeFinding finding;
        if (failure.unit == nullptr) {
            finding = first_finding(link_probes, failure, error, trials);
        } else if (i == 0) {
            finding = first_finding(compile_probes, failure, error, trials);
        } else {
            // A compile's later errors may only follow from its first, but a name that CUDA has removed cannot.
            finding = explain_by_history(failure, unknown_name_in(error));
        }
        if (!finding ||
            std::ranges::any_of(findings, [&](const Finding& known) { return says_the_same(known, *finding); }))
            continue;
        findings.push_back(*finding);
        if (finding->compiles_with_remedy()) break;
    }
    return findings;
}

}  // namespace cudapack
