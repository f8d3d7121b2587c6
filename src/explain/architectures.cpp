// A file that compiles for some architectures and not for others.

#include <fmt/core.h>

#include "cudapack/driver/lexer.hpp"
#include "cudapack/explain/probes.hpp"
#include "cudapack/os/files.hpp"

namespace cudapack {
namespace {

bool is_for_one_gpu(const Message& error) {
    return match_any(error.text, {"not supported on .target", "cannot be compiled for architecture"}).has_value();
}

/// Whether a header of the toolkit's that was read has the name, which an #if must then have hidden.
bool toolkit_hides(const Failure& failure, const std::string& name) {
    const std::string word = name.substr(name.rfind(':') + 1);
    if (!match_any("^" + name, {"^__", "^atomic", "^nvcuda", "^wmma", "^cooperative_groups", "^cuda::"})) return false;
    return std::ranges::any_of(failure.read, [&](const auto& file) {
        return failure.is_toolkits(file) && uses_word(try_read_file(file).value_or(""), word);
    });
}

/// Whether the error is about something that only some GPUs have.
bool points_at_architecture(const Failure& failure, const Message& error) {
    if (failure.unit->language != Language::cuda) return false;
    if (is_for_one_gpu(error) || match_any(error.text, {"requires .target", " sm_", " compute_"})) return true;
    if (failure.host_pass_failed) return false;
    if (const std::string name = unknown_name_in(error); !name.empty()) return toolkit_hides(failure, name);
    if (match_sign(error.text, "incomplete type...nvcuda::wmma")) return true;
    // The candidates that follow may have any type, so only the line with the operands' own counts.
    const std::string types = error.lines.size() > 1 && contains(error.lines[1], "types are") ? error.lines[1] : "";
    if (contains(error.text, "function \"atomic"))
        return match_any(types, {"half", "bfloat", "float2", "float4"}).has_value();
    return contains(error.text, "operator") && contains(types, "bfloat");
}

class ArchSearch {
  public:
    ArchSearch(const Failure& failure, const Message& error, Trials& trials)
        : failure_(failure), error_(error), trials_(trials) {
        for (const Arch& arch : failure.unit->archs) append_new(wanted_, {Arch{arch.number, arch.suffix}});
        for (const Arch& arch : failure.failed_archs) results_[arch] = std::nullopt;
    }

    MaybeFinding run() {
        const auto least = find_least();
        if (!least) return std::nullopt;
        Archs failing;
        Archs working;
        for (const Arch& arch : wanted_) {
            if (arch.number >= least->number && works(arch)) {
                working.push_back(arch);
            } else {
                failing.push_back(arch);
            }
        }
        if (failing.empty()) return std::nullopt;
        // The suffix keeps the GPU that was asked for.
        if (working.empty() || (least->suffix != 0 && has(failing, Arch{least->number}))) append_new(working, {*least});
        std::ranges::sort(working);
        const bool all_compile =
            std::ranges::all_of(working, [&](const Arch& arch) { return results_[arch].value_or(Tried{}).compiles; });
        const std::string others = least->suffix == 0 ? "the least that it suits is " + least->name()
                                                      : "it suits " + listed(arch_names(working), 8);
        return Finding(
            "architectures", Tried{all_compile},
            fmt::format("{} fails for {}; {}", failure_.unit->source, listed(arch_names(failing), 8), others),
            {SetKey{Key::archs, arch_names(working)}});
    }

  private:
    bool works(const Arch& arch) {
        if (!has(failure_.toolkit().archs, arch.number)) return false;
        if (!results_.contains(arch)) results_[arch] = trials_.helps({SetKey{Key::archs, {arch.name()}}});
        return results_[arch].has_value();
    }

    std::optional<Arch> find_least() {
        if (const auto said = match_sign(error_.text, "requires .target {arch} or higher")) {
            if (const auto arch = parse_arch(said->at("arch")); arch && works(*arch)) return arch;
        }
        const int failing = failure_.failed_archs.empty() ? wanted_[0].number : failure_.failed_archs[0].number;
        Archs candidates;
        // What only one GPU has may need no more than that GPU's suffix.
        if (is_for_one_gpu(error_)) candidates = {{failing, 'a'}, {90, 'a'}, {100, 'a'}, {120, 'a'}};
        std::erase_if(candidates, [](const Arch& arch) { return arch.number < 90; });
        // These brought something new.
        for (const int number : {75, 80, 89, 90, 100}) {
            if (number > failing) candidates.push_back({number});
        }
        // A plain architecture serves more GPUs than one with a suffix.
        std::ranges::stable_sort(candidates, {}, [](const Arch& arch) { return arch.suffix != 0; });
        for (const Arch& arch : candidates) {
            if (works(arch)) return arch;
        }
        return std::nullopt;
    }

    const Failure& failure_;
    const Message& error_;
    Trials& trials_;
    Archs wanted_;
    std::map<Arch, std::optional<Tried>> results_;
};

}  // namespace

MaybeFinding probe_architectures(const Failure& failure, const Message& error, Trials& trials) {
    if (!points_at_architecture(failure, error)) return std::nullopt;
    return ArchSearch(failure, error, trials).run();
}

}  // namespace cudapack
