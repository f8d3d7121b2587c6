#include "cudapack/explain/inquiry.hpp"

#include "cudapack/base/path.hpp"

namespace cudapack {
namespace {

bool is_in_any(const std::string& path, const Strings& folders) {
    return std::ranges::any_of(folders,
                               [&](const auto& folder) { return is_within(normalized(path), normalized(folder)); });
}

Preprocessed preprocessed_with(const Inquiry& inquiry, SettingsChange change) {
    change.arch = Arch{inquiry.unit->archs[0].number, inquiry.unit->archs[0].suffix};
    return Preprocessed(inquiry.trials.preprocess(change, inquiry.passes.only_host_failed()));
}

}  // namespace

bool Inquiry::is_toolkits(const std::string& path) const {
    return is_in_any(path, toolkit().include_dirs) || is_in_any(path, toolkit().extra_include_dirs);
}

bool Inquiry::is_foreign(const std::string& path) const {
    return is_toolkits(path) || is_in_any(path, owner.chain.host.include_dirs) ||
           is_in_any(path, owner.flags.system_include_dirs);
}

Strings Inquiry::library_folders() const {
    Strings folders = toolkit().include_dirs;
    append(folders, toolkit().extra_include_dirs);
    append(folders, owner.flags.system_include_dirs);
    Strings dependencies;
    for (const auto& dependency : configuration.project.dependencies) {
        if (dependency.source == Dependency::Source::path) dependencies.push_back(dependency.address);
    }
    for (const auto& folder : (unit == nullptr ? owner.flags : *unit->flags).include_dirs) {
        const bool is_others = match_any("/" + lower(folder) + "/", {"/third", "/3rd", "/vendor", "/extern", "/deps/",
                                                                     "/_deps/", "/submodules/", "-packages/"})
                                   .has_value();
        if (is_others || folder.starts_with('/') || is_in_any(folder, dependencies)) folders.push_back(folder);
    }
    for (auto& folder : folders) folder = normalized(folder);
    return folders;
}

bool Inquiry::is_others(const std::string& path) const {
    return is_foreign(path) || is_in_any(path, library_folders());
}

bool Inquiry::was_read(const std::string& path) const { return std::ranges::binary_search(read, normalized(path)); }

Strings Inquiry::own_files_read() const {
    Strings files = {action.source};
    for (const auto& path : read) {
        if (!is_foreign(path) && !contains(path, "/.cudapack/")) append_new(files, {path});
    }
    return files;
}

std::string Inquiry::public_name(const std::string& file) const {
    std::string name = file;
    for (const auto& folder : action.system_dirs) {
        if (is_within(file, normalized(folder)) && relative_to(file, normalized(folder)).size() < name.size())
            name = relative_to(file, normalized(folder));
    }
    if (name.starts_with("crt/")) name.erase(0, 4);
    if (name.starts_with("cuda_") && name.ends_with(".hpp")) name.resize(name.size() - 2);
    // libcu++ keeps <cuda/std/NAME> in cuda/std/__NAME.
    if (const size_t hidden = name.find("/__"); name.starts_with("cuda/") && hidden != std::string::npos)
        name = name.substr(0, hidden + 1) + std::string(between(name.substr(hidden), "/__", "/"));
    return name == "cublas_api.h" || name == "cublas.h" ? "cublas_v2.h"
           : name.starts_with("cudnn")                  ? "cudnn.h"
           : name.starts_with("curand_")                ? "curand_kernel.h"
                                                        : name;
}

const Preprocessed& Inquiry::preprocessed() {
    if (!preprocessed_once) preprocessed_once = preprocessed_with(*this, {});
    return *preprocessed_once;
}

const PlainTrial& Inquiry::as_plain_cxx() {
    if (!plain_trial_once) plain_trial_once = trials.run_as_plain_cxx(owner.chain, read);
    return *plain_trial_once;
}

bool Inquiry::leaves_error_out(const SettingsChange& change) {
    // Another compiler or toolkit brings other headers, and that is what mends a fault in those.
    if (is_foreign(errors[0].file) || !preprocessed().has_line(errors[0].file, errors[0].line)) return false;
    const Preprocessed changed = preprocessed_with(*this, change);
    return !changed.is_empty() && !changed.has_line(errors[0].file, errors[0].line);
}

Strings Inquiry::macro_flags() const {
    Strings flags;
    for (const auto& define : unit->flags->defines) flags.push_back("-D" + define);
    for (const Strings* words : {&action.argv, &unit->flags->host}) {
        for (const auto& word : *words) {
            if (word.starts_with("-D")) append_new(flags, {word});
        }
    }
    return flags;
}

std::optional<std::string> Inquiry::value_in_flags(const std::string& macro) const {
    for (const auto& flag : macro_flags()) {
        if (flag == "-D" + macro) return "1";
        if (flag.starts_with("-D" + macro + "=")) return flag.substr(macro.size() + 3);
    }
    return std::nullopt;
}

Finding first_finding(Inquiry& inquiry, const Message& error, std::initializer_list<Investigator> investigators) {
    for (const Investigator investigate : investigators) {
        if (Finding finding = investigate(inquiry, error)) return finding;
    }
    return std::nullopt;
}

LineEdit with_word_replaced(const Message& error, const std::string& from, const std::string& to) {
    return {error.file, error.line, with_word_replaced(line_of(error.file, error.line), from, to)};
}

bool try_edits(const Inquiry& inquiry, const std::vector<LineEdit>& edits, Diagnosis& diagnosis) {
    const size_t most = inquiry.follows_edit ? 0 : 5;
    for (size_t i = 0; i < std::min(most, edits.size()); ++i) {
        const Trial trial = inquiry.trials.run_edited(inquiry.read, edits[i]);
        if (!helps(trial)) continue;
        diagnosis.edit = edits[i];
        diagnosis.was_tried = trial == Trial::compiles;
        return true;
    }
    return false;
}

}  // namespace cudapack
