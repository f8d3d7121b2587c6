#include "cudapack/tools/trial_call.hpp"

#include <fmt/core.h>

namespace cudapack {
namespace {

void drop_flag(Strings& argv, const Strings& flag) {
    const auto found = std::search(argv.begin(), argv.end(), flag.begin(), flag.end());
    if (found != argv.end()) return static_cast<void>(argv.erase(found, found + std::ssize(flag)));
    // nvcc gets the host's flags as one list, and a define as one word.
    std::erase(argv, join(flag, ""));
    constexpr std::string_view list = "-Xcompiler=";
    for (auto& word : argv) {
        if (!word.starts_with(list)) continue;
        const std::string rest = replace_all("," + word.substr(list.size()) + ",", "," + join(flag, ",") + ",", ",");
        word = std::string(list) + (rest.size() > 1 ? join(split(rest, ","), ",") : "-pipe");
    }
}

}  // namespace

Strings trial_call(const Strings& argv, bool is_nvccs, const SettingsChange& change, const std::string& output) {
    Strings call = {change.other_nvcc.empty() ? argv.at(0) : change.other_nvcc};
    for (size_t i = 1; i < argv.size(); ++i) {
        const std::string& word = argv[i];
        const bool is_replaced = (change.arch && word.starts_with("-gencode=")) ||
                                 (!change.standard.empty() && word.starts_with("-std=c++")) ||
                                 (!change.other_nvcc.empty() && word.starts_with("-diag-error="));
        if (word == "-o" || word == "-MF") {
            ++i;
        } else if (word != "-MD" && !is_replaced) {
            call.push_back(change.as_cxx && word == "c" && argv[i - 1] == "-x" ? "c++" : word);
        }
    }
    if (!change.other_host.empty())
        call.at(is_nvccs ? static_cast<size_t>(std::ranges::find(call, "-ccbin") - call.begin()) + 1 : 0) =
            change.other_host;
    // Clang's, which GCC refuses.
    if (!change.other_host.empty()) drop_flag(call, {"-fstandalone-debug"});
    const std::string for_host = is_nvccs ? "-Xcompiler=" : "";
    for (const auto& flag : change.dropped) {
        drop_flag(call, flag);
        // It may stand in a response file.
        if (flag[0].starts_with("-D") && flag.size() == 1)
            call.push_back(for_host + "-U" + flag[0].substr(2, flag[0].find_first_of("=(") - 2));
    }
    // A folder that is also given so loses its place among those of -I.
    if (!change.demoted_dir.empty()) call.push_back(for_host + "-idirafter" + change.demoted_dir);
    if (!change.standard.empty()) call.push_back("-std=" + change.standard);
    if (!change.include_dir.empty()) call.push_back("-I" + change.include_dir);
    if (!change.first_header.empty()) append(call, {"-include", change.first_header});
    for (const auto& flag : change.host_flags)
        call.push_back(is_nvccs ? "-Xcompiler=" + replace_all(flag, ",", "\\,") : flag);
    if (is_nvccs) append(call, change.nvcc_flags);
    if (is_nvccs && change.arch)
        call.push_back(fmt::format("-gencode=arch=compute_{0},code=sm_{0}", change.arch->id()));
    append(call, {"-o", output});
    return call;
}

Strings preprocessing_call(Strings call, bool is_nvccs, bool for_host) {
    call.resize(call.size() - 2);
    std::erase_if(call, [](const auto& word) { return has(Strings{"-c", "-dc", "-ptx", "-cubin", "-fatbin"}, word); });
    append(call, {"-E", "-w", is_nvccs ? "-Xcompiler=-dD" : "-dD"});
    if (is_nvccs && for_host) call.emplace_back("-Xcompiler=-U__CUDA_ARCH__");
    return call;
}

Strings call_as(Language language, const Strings& argv, const Toolchain& chain, const std::string& source) {
    Strings call = language == Language::cuda ? Strings{chain.toolkit.nvcc, "-ccbin", chain.host.cxx, "-x", "cu"}
                                              : Strings{chain.host.cxx, "-x", "c++"};
    append(call, {"-c", source});
    for (const auto& flag : flags_one_by_one(argv)) {
        if (flag[0].starts_with("-I") || flag[0].starts_with("-D") || flag[0].starts_with("-std=c++") ||
            flag[0] == "-isystem")
            append(call, flag);
        if (flag[0].starts_with("-Xcompiler=@"))
            call.push_back(flag[0].substr(language == Language::cuda ? 0 : flag[0].find('@')));
    }
    return call;
}

std::optional<Arch> arch_of_stage(const Action& stage) {
    const Strings& argv = stage.argv;
    for (size_t i = 1; i + 1 < argv.size(); ++i) {
        std::optional<Arch> arch;
        if (argv[i] == "-arch") arch = parse_arch(argv[i + 1]);
        if (argv[i].starts_with("-arch=")) arch = parse_arch(argv[i].substr(6));
        // The host compiler gets this macro too, but only after the preprocessor.
        if (argv[i].starts_with("-D__CUDA_ARCH__=") && has(argv, "-E"))
            arch = parse_arch(argv[i].substr(16, argv[i].size() - 17));
        if (arch) return Arch{arch->number, arch->suffix};
    }
    return std::nullopt;
}

std::vector<Strings> flags_one_by_one(const Strings& words) {
    std::vector<Strings> flags;
    for (const auto& word : words) {
        const std::string last = flags.empty() || flags.back().size() > 1 ? "" : flags.back()[0];
        const bool may_take_value = last.starts_with('-') && !contains(last, "=");
        const bool takes_any = may_take_value && (last.starts_with("-X") || last.ends_with("-options"));
        if (!takes_any && !(may_take_value && !word.starts_with('-'))) flags.emplace_back();
        flags.back().push_back(word);
    }
    return flags;
}

}  // namespace cudapack
