// Other settings with which a file compiles.

#include <fmt/core.h>

#include <set>

#include "cudapack/base/path.hpp"
#include "cudapack/explain/probes.hpp"
#include "cudapack/os/environment.hpp"
#include "cudapack/os/files.hpp"

namespace cudapack {
namespace {

/// An error in somebody else's header, which no template of the user's has led to, is rarely the user's code's fault.
bool points_at_toolchain(const Failure& failure, const Message& error) {
    return !error.file.empty() && failure.is_foreign(error.file) &&
           !match_any(error.whole(), {"detected during", "required from", "in instantiation of",
                                      "in expansion of macro", "inlined from"});
}

/// One in the folder that was read in place of the system's or the toolkit's.
std::string header_that_hides_another(const Failure& failure, const std::string& folder) {
    for (const auto& file : failure.read) {
        if (!is_within(file, folder)) continue;
        for (const auto& other : failure.action.discovery.system_dirs) {
            if (stamp_of(path_join(other, relative_to(file, folder))).is_file()) return file;
        }
    }
    return {};
}

/// Each setting of the manifest's that could upset other people's headers, as its removal.
Remedy removable_settings(const Failure& failure) {
    const Target target = failure.owner.target.as_seen_by(failure.unit->source);
    Remedy removals;
    for (const auto& define : target.compile.defines) {
        if (has(target.compile.redefined, define.substr(0, define.find('='))))
            removals.emplace_back(RemoveFromKey{Key::defines, {define}});
    }
    for (const auto& [key, flags] : flags_of_manifest(target)) removals.emplace_back(RemoveFromKey{key, flags});
    for (const auto& folder : target.compile.include_dirs) {
        if (!header_that_hides_another(failure, folder).empty())
            removals.emplace_back(RemoveFromKey{Key::include_dirs, {folder}});
    }
    return removals;
}

/// Of removals with which the file compiles, the one that is enough by itself.
std::optional<RemedyStep> the_one_that_matters(Remedy removals, Trials& trials) {
    while (removals.size() > 1) {
        const auto middle = removals.begin() + std::ssize(removals) / 2;
        Remedy half(removals.begin(), middle);
        if (!trials.compiles(half)) {
            half.assign(middle, removals.end());
            if (!trials.compiles(half)) return std::nullopt;
        }
        removals = std::move(half);
    }
    return removals.at(0);
}

}  // namespace

MaybeFinding probe_cuda_in_host_file(const Failure& failure, const Message& error, Trials& trials) {
    if (failure.unit->has_device_code()) return std::nullopt;
    const Strings device_words = {"<<<",        "threadIdx",  "blockIdx",     "blockDim",      "gridDim", "__global__",
                                  "__device__", "__shared__", "__constant__", "__syncthreads", "__shfl",  "atomicAdd"};
    const std::string& source = failure.unit->source;
    if (!match_any(line_of(error.file, error.line) + error.text, device_words)) return std::nullopt;
    const Remedy remedy = {SetKey{Key::language, {"cuda"}, source}};
    const auto tried = trials.helps(remedy);
    if (!tried) return std::nullopt;
    return Finding("cuda-in-host-file", *tried,
                   fmt::format("{} goes to the host compiler alone, and {} is CUDA code, which only nvcc reads", source,
                               error.place()),
                   remedy);
}

MaybeFinding probe_standard(const Failure& failure, const Message& error, Trials& trials) {
    if (failure.unit->language == Language::c) return std::nullopt;
    const std::string& own = failure.unit->flags->standard;
    const std::string said = lower(error.whole());
    for (const std::string year : {"14", "17", "20", "23"}) {
        if (year <= year_of(own) || !contains(said, "c++" + year)) continue;
        const Remedy remedy = {SetKey{Key::standard, {replace_all(own, year_of(own), year)}}};
        if (const auto tried = trials.helps(remedy))
            return Finding("newer-standard", *tried,
                           fmt::format("{} needs C++{}, and this is {}", error.place(), year, own), remedy);
    }
    return std::nullopt;
}

MaybeFinding probe_processor_feature(const Failure& failure, const Message& error, Trials& trials) {
    if (!match_any(error.text, {"target specific option mismatch", "target feature"})) return std::nullopt;
    Strings flags;
    for (const Message& one : failure.errors) {
        // Clang names the feature, and GCC's header says above each function what it needs.
        auto said = match_sign(one.text, "target feature '{features}'");
        const std::string text = try_read_file(one.file).value_or("");
        const size_t pragma = text.rfind("#pragma GCC target", text.find(line_of(one.file, one.line)));
        if (!said && pragma != std::string::npos) said = match_sign(text.substr(pragma, 200), "\"{features}\"");
        if (!said) continue;
        for (const auto& feature : split(said->at("features"), ", ")) append_new(flags, {"-m" + feature});
    }
    const Remedy remedy = {AddToKey{Key::host_flags, flags}};
    const auto tried = flags.empty() ? std::nullopt : trials.helps(remedy);
    if (!tried) return std::nullopt;
    return Finding("processor-feature", *tried,
                   "the code uses instructions that not every processor has, and they are not switched on", remedy);
}

MaybeFinding probe_harmful_setting(const Failure& failure, const Message& error, Trials& trials) {
    if (!points_at_toolchain(failure, error)) return std::nullopt;
    const Remedy removals = removable_settings(failure);
    if (removals.empty() || !trials.compiles(removals)) return std::nullopt;
    const auto removal = the_one_that_matters(removals, trials);
    if (!removal) return std::nullopt;
    const auto& setting = std::get<RemoveFromKey>(*removal);
    if (setting.key == Key::include_dirs)
        return Finding("shadowed-header", Tried{true},
                       header_that_hides_another(failure, setting.values[0]) +
                           " is read in place of the toolkit's or the system's header of that name",
                       {*removal});
    return Finding("harmful-setting", Tried{true},
                   fmt::format("{} fails only with `{}` in `{}`", file_name(error.file), join(setting.values, " "),
                               key_name(setting.key)),
                   {*removal});
}

MaybeFinding try_other_toolkits(const Failure& failure, Trials& trials) {
    // A toolkit that the environment names wins over the manifest's.
    if (!env("CUDAPACK_NVCC").empty()) return std::nullopt;
    for (const OtherToolkit& other : other_toolkits(failure.toolkit())) {
        const std::string version = short_version(other.version);
        const Remedy remedy = {SetKey{Key::cuda, {"==" + version}}};
        if (version != short_version(failure.toolkit().version) && trials.compiles(remedy))
            return Finding("in-other-toolkit", Tried{true},
                           fmt::format("the file fails with {}, and compiles with CUDA {} in {}", failure.cuda_name(),
                                       version, other.root),
                           remedy);
    }
    return std::nullopt;
}

MaybeFinding probe_other_compiler(const Failure& failure, const Message& error, Trials& trials) {
    const Configured& owner = failure.owner;
    const bool is_chosen_otherwise = owner.chain.platform.is_cross() || !owner.target.toolchain.glibc.empty() ||
                                     owner.target.offload != Offload::none;
    if (!points_at_toolchain(failure, error) || is_chosen_otherwise) return std::nullopt;
    constexpr size_t most_compilers = 3;
    std::set<std::string> seen = {real_path(owner.chain.host.cxx)};
    for (int major = failure.toolkit().newest_gcc; major >= 9 && seen.size() < most_compilers; --major) {
        const std::string name = fmt::format("g++-{}", major);
        const std::string path = find_program(name, env("PATH"));
        const Remedy remedy = {SetKey{Key::host_compiler, {name}}};
        if (!path.empty() && seen.insert(real_path(path)).second && trials.compiles(remedy))
            return Finding("other-host-compiler", Tried{true},
                           fmt::format("the file fails with the host compiler {}, from {}, and compiles with {}",
                                       owner.chain.host.cxx, owner.chain.host.origin, path),
                           remedy);
    }
    return try_other_toolkits(failure, trials);
}

}  // namespace cudapack
