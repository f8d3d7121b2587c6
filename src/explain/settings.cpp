// Other settings with which the file compiles.

#include <fmt/core.h>

#include "cudapack/base/path.hpp"
#include "cudapack/explain/code_search.hpp"
#include "cudapack/explain/inquiry.hpp"
#include "cudapack/os/environment.hpp"
#include "cudapack/os/files.hpp"
#include "cudapack/tools/user_flags.hpp"

namespace cudapack {
namespace {

/// Whether that could be so: a header has the name, and the project's headers ask which compiler reads them.
bool is_declared_for_nvcc_alone(Inquiry& inquiry, const Message& error) {
    const std::string word = unqualified(unknown_name_in(error));
    const auto asks = [](const auto& file) { return match_any(code_in(file), {"__CUDACC__", "__NVCC__"}).has_value(); };
    return !word.empty() && !inquiry.follows_edit && conditions_at(error.file, error.line).empty() &&
           std::ranges::any_of(inquiry.own_files_read(), asks) &&
           !find_in(inquiry.surroundings.project_headers(), word, Mention::declaration).empty();
}

}  // namespace

Finding explain_language(Inquiry& inquiry, const Message& error) {
    const std::string& source = inquiry.action.source;
    if (inquiry.unit->language == Language::cuda) return std::nullopt;
    const std::string as_table = fmt::format(R"(add {{ files = "{}", language = "{{}}" }} to `sources`)", source);
    if (inquiry.unit->language == Language::c && !inquiry.follows_edit && !error.file.empty() &&
        !contains(error.text, "[-Werror") &&
        inquiry.trials.run({.standard = inquiry.unit->flags->standard, .as_cxx = true}) == Trial::compiles &&
        (error.file != source || contains(error.text, "No such file")))
        return Diagnosis{"cxx-in-c-file",
                         fmt::format("{} is compiled as C, and {} compiles only as C++", source, error.place()),
                         replace_all(as_table, "{}", "c++") +
                             ", and mark its functions extern \"C\" to keep their names; if its old build gave every "
                             ".c file to g++, name them all there instead",
                         true};
    const std::string line = line_of(error.file, error.line);
    const Strings device_words = {"<<<",          "threadIdx",     "blockIdx",   "blockDim",
                                  "gridDim",      "__global__",    "__device__", "__shared__",
                                  "__constant__", "__syncthreads", "__shfl",     "__launch_bounds__",
                                  "atomicAdd",    "__CUDACC__",    "nvcc",       "NVCC"};
    const bool has_sign = match_any(line + error.text, device_words).has_value();
    const bool asks_for_nvcc = contains(error.lines[0], "#error") &&
                               match_any(join(conditions_at(error.file, error.line), " "), {"__NVCC__", "__CUDACC__"});
    if (has_sign || asks_for_nvcc || (inquiry.is_toolkits(error.file) && !contains(error.text, "#error")) ||
        match_any("^" + unknown_name_in(error), {"^__", "^atomic"}) || is_declared_for_nvcc_alone(inquiry, error)) {
        const Trial trial = inquiry.trials.run_as_cuda(inquiry.owner.chain, source, inquiry.unit->flags->nvcc);
        if (trial == Trial::compiles ||
            (has_sign && trial != Trial::fails_alike && !contains(lower(line + error.text), "nvcc")))
            return Diagnosis{
                "cuda-in-host-file",
                fmt::format("{} goes to the host compiler alone, and {} is CUDA code, which only nvcc reads", source,
                            error.place()),
                fmt::format("rename it to {}.cu, or {}{}", stem_of(source), replace_all(as_table, "{}", "cuda"),
                            error.file == source ? "" : "; or include that header only in .cu files"),
                trial == Trial::compiles};
    }
    return std::nullopt;
}

Finding explain_processor_feature(Inquiry& inquiry, const Message& error) {
    if (!contains(error.text, "target specific option mismatch") && !contains(error.text, "needs target feature") &&
        !contains(error.text, "requires target feature"))
        return std::nullopt;
    Strings flags;
    for (const auto& one : inquiry.errors) {
        // GCC's header says what each of its functions needs.
        const std::string text = try_read_file(one.file).value_or("");
        const size_t pragma = text.rfind("#pragma GCC target", start_of_line(text, one.line));
        const auto clangs = match_sign(one.text, "target feature '{name}'");
        const std::string features = clangs ? clangs->at("name")
                                     : pragma == std::string::npos
                                         ? ""
                                         : std::string(between(text.substr(pragma), "\"", "\""));
        for (const auto& feature : split(features, ", ")) append_new(flags, {"-m" + feature});
    }
    const Trial trial = flags.empty() ? Trial::fails_alike : inquiry.trials.run({.host_flags = flags});
    if (trial == Trial::fails_alike || trial == Trial::fails_otherwise) return std::nullopt;
    return Diagnosis{"processor-feature",
                     "the code uses instructions that not every processor has, and they are not switched on",
                     fmt::format(R"(add {{ files = "{}", host-flags = {} }} to `sources`)", inquiry.action.source,
                                 quoted_list(flags)),
                     trial == Trial::compiles};
}

Finding explain_suggested_flag(Inquiry& inquiry, const Message& error) {
    // Those that only hide an error are not offered, and the standard has a key.
    for (std::string flag :
         split(error.text + " " + std::string(between(error.whole() + "\n", "note: use ", "\n")), " '\"()[],")) {
        if (flag.ends_with('.') || flag.ends_with("=N")) flag.pop_back();
        if (!match_any("^" + flag, {"^-f", "^--", "^-m"}) || flag.size() < 5 || contains(flag, "permissive") ||
            contains(flag, "help") || has_flag(*inquiry.unit->flags, {flag}))
            continue;
        if (flag.ends_with('=')) flag += contains(flag, "depth") ? "8192" : "1000000000";
        for (const bool is_nvccs : {true, false}) {
            if (is_nvccs && inquiry.unit->language != Language::cuda) continue;
            if (inquiry.trials.run(is_nvccs ? SettingsChange{.nvcc_flags = {flag}}
                                            : SettingsChange{.host_flags = {flag}}) == Trial::compiles)
                return Diagnosis{"suggested-flag", "the code needs a flag that the compiler names",
                                 fmt::format("add \"{}\" to `{}`", flag, is_nvccs ? "nvcc-flags" : "host-flags"), true};
        }
    }
    return std::nullopt;
}

Finding explain_standard(Inquiry& inquiry, const Message& error) {
    const std::string& own = inquiry.unit->flags->standard;
    const bool is_asked = match_any(error.whole(), {"C++1", "C++2", "c++1", "c++2"}).has_value();
    if (inquiry.unit->language == Language::c || error.file.empty() || (inquiry.follows_edit && !is_asked))
        return std::nullopt;
    // The nearest newer one first, and then the nearest older one.
    const Strings others = own < "c++17"    ? Strings{"c++17", "c++20"}
                           : own == "c++17" ? Strings{"c++20", "c++14"}
                                            : Strings{"c++17"};
    std::vector<SettingsChange> changes;
    for (const auto& standard : others) changes.push_back({.standard = standard});
    const auto results = inquiry.trials.run_all(changes);
    for (size_t i = 0; i < others.size(); ++i) {
        // An #error hides the file's other faults.
        if (contains(error.lines[0], "#error") && is_asked && others[i] > own &&
            (helps(results[i]) || results[i] == Trial::fails_otherwise))
            return Diagnosis{"newer-standard", fmt::format("{} asks for a newer standard than {}", error.place(), own),
                             "set std = \"" + others[i] + "\"", results[i] == Trial::compiles};
        if (results[i] == Trial::compiles && !inquiry.leaves_error_out(changes[i]))
            return Diagnosis{others[i] > own ? "newer-standard" : "older-standard",
                             fmt::format("{} fails as {}, and compiles as {}", inquiry.action.source, own, others[i]),
                             "set std = \"" + others[i] + "\"", true};
    }
    return std::nullopt;
}

Finding explain_by_other_compiler(Inquiry& inquiry, const Message& /*error*/) {
    const HostCompiler& host = inquiry.owner.chain.host;
    if (inquiry.follows_edit || inquiry.owner.chain.platform.is_cross() || !inquiry.owner.target.glibc.empty() ||
        inquiry.owner.target.offload != Offload::none)
        return std::nullopt;
    // The one that cudapack would choose, and GCC's other versions. Clang merely taking what GCC refuses shows little.
    Strings names = {"g++"};
    for (int major = inquiry.toolkit().newest_gcc; major >= 9; --major) names.push_back(fmt::format("g++-{}", major));
    std::set<std::string> seen = {real_path(host.cxx)};
    for (const auto& name : names) {
        const std::string path = find_program(name, env("PATH"));
        if (path.empty() || !seen.insert(real_path(path)).second || seen.size() > 4) continue;
        if (inquiry.trials.run({.other_host = path}) == Trial::compiles &&
            !inquiry.leaves_error_out({.other_host = path}))
            return Diagnosis{"other-host-compiler",
                             fmt::format("the file fails with the host compiler {}, from {}, and compiles with {}",
                                         host.cxx, host.origin, path),
                             "set host-compiler = \"" + name + "\"", true};
    }
    return std::nullopt;
}

Finding explain_by_other_toolkit(Inquiry& inquiry, const Message& /*error*/) {
    if (inquiry.follows_edit || inquiry.unit->language != Language::cuda) return std::nullopt;
    for (const auto& other : inquiry.surroundings.other_toolkits(inquiry.toolkit())) {
        if (short_version(other.version) != short_version(inquiry.toolkit().version) &&
            inquiry.trials.run({.other_nvcc = other.nvcc}) == Trial::compiles &&
            !inquiry.leaves_error_out({.other_nvcc = other.nvcc}))
            return Diagnosis{"in-other-toolkit",
                             fmt::format("the file fails with {}, and compiles with CUDA {} in {}", inquiry.cuda_name(),
                                         short_version(other.version), other.root),
                             other.how_to_choose(inquiry.toolkit()), true};
    }
    return std::nullopt;
}

}  // namespace cudapack
