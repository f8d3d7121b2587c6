#include "cudapack/explain/trials.hpp"

#include <future>

#include "cudapack/base/path.hpp"
#include "cudapack/base/quote.hpp"
#include "cudapack/explain/code_search.hpp"
#include "cudapack/os/environment.hpp"
#include "cudapack/os/files.hpp"
#include "cudapack/os/process.hpp"

namespace cudapack {

void Trials::widen_unless_it_fails() {
    if (run({}) == Trial::compiles) arch_.reset();
}

Trial Trials::run(SettingsChange change) const {
    if (!change.arch) change.arch = arch_;
    return judge(compile(action_.argv, is_nvccs_, change));
}

Trial Trials::run_as_cuda(const Toolchain& chain, const std::string& file, const Strings& nvcc_flags) const {
    return judge(
        compile(call_as(Language::cuda, action_.argv, chain, file), true, {.nvcc_flags = nvcc_flags, .arch = arch_}));
}

Trial Trials::run_on_host(const Toolchain& chain, const std::string& file) const {
    return judge(compile(call_as(Language::cxx, action_.argv, chain, file), false, {}));
}

Trial Trials::run_edited(const Strings& read, const std::string& from, const std::string& to) const {
    const Message& error = errors_.at(0);
    const std::string line = line_of(error.file, error.line);
    return find_word(line, from) == std::string::npos
               ? Trial::unknown
               : run_edited(read, {error.file, error.line, with_word_replaced(line, from, to)});
}

Trial Trials::run_edited(const Strings& read, const LineEdit& edit) const {
    if (edit.file.starts_with('/')) return Trial::unknown;
    Strings files = read;
    files.push_back(edit.file);
    const auto rewrite = [&](const std::string& file, std::string text) {
        return file == edit.file ? with_line(std::move(text), edit.line, edit.text) : text;
    };
    return judge(compile_copy(files, rewrite, action_.argv, is_nvccs_));
}

std::pair<std::string, std::string> Trials::assemble_with_lines() const {
    if (!is_nvccs_) return {};
    const TemporaryFolder kept;
    const Result result =
        compile(action_.argv, true, {.nvcc_flags = {"-lineinfo", "--keep", "--keep-dir", kept.path()}, .arch = arch_});
    for (const auto& file : files_below(kept.path())) {
        if (result && file.ends_with(".ptx") && contains(result->output, file))
            return {result->output, read_file(file)};
    }
    return {};
}

PlainTrial Trials::run_as_plain_cxx(const Toolchain& chain, const Strings& read) const {
    Strings call = call_as(Language::cxx, action_.argv, chain, action_.source);
    for (const auto& folder : chain.toolkit.include_dirs) append(call, {"-isystem", folder});
    for (const auto& word : action_.argv) {
        if (word.starts_with("-Xcompiler=")) append(call, split(word.substr(word.find('=') + 1), ","));
    }
    append(call, {"-include", "cuda_runtime.h", "-include", "device_launch_parameters.h"});
    const auto without_launches = [](const std::string& /*file*/, std::string text) {
        for (size_t at = 0;
             (at = text.find("<<<", at)) != std::string::npos && text.find(">>>", at) != std::string::npos;)
            text.erase(at, text.find(">>>", at) + 3 - at);
        return text;
    };
    const Result result = compile_copy(read, without_launches, call, false);
    return {judge(result), errors_in(readable(result.value_or(ProcessResult{}).output, {}))};
}

Trials::Result Trials::compile_copy(Strings files, const Rewrite& rewrite, const Strings& argv, bool is_nvccs) const {
    if (!has_time()) return std::nullopt;
    const TemporaryFolder copy;
    // As deep as the project lies, so that a path with `..` stays inside.
    const std::string root = copy.path() + current_folder();
    append(files, action_.inputs);
    make_folders(root);
    for (const auto& file : files) {
        const std::string path = normalized(path_join(root, file));
        if (!is_within(path, copy.path())) continue;
        make_folders(parent_of(path));
        write_file(path, rewrite(normalized(file), try_read_file(file).value_or("")));
    }
    return compile(argv, is_nvccs, {.arch = arch_}, root);
}

std::vector<Trial> Trials::run_all(const std::vector<SettingsChange>& changes) const {
    std::vector<std::future<Trial>> running;
    std::vector<Trial> results;
    for (const auto& change : changes) {
        if (running.size() - results.size() >= jobs_) results.push_back(running[results.size()].get());
        running.push_back(std::async(std::launch::async, [&] { return run(change); }));
    }
    while (results.size() < running.size()) results.push_back(running[results.size()].get());
    return results;
}

std::string Trials::preprocess(SettingsChange change, bool for_host) const {
    if (arch_) change.arch = arch_;
    const TemporaryFolder folder;
    const Strings call = preprocessing_call(trial_call(action_.argv, is_nvccs_, change, ""), is_nvccs_, for_host);
    return run_in_time(call, folder.path()).value_or(ProcessResult{}).output;
}

Trials::Result Trials::run_in_time(const Strings& call, const std::string& scratch) const {
    const double seconds = std::chrono::duration<double>(deadline_ - std::chrono::steady_clock::now()).count();
    if (seconds <= 0 || action_.source.empty() || errors_.empty()) return std::nullopt;
    Command command{call, tool_environment()};
    append(command.environment, action_.environment);
    command.environment.push_back("TMPDIR=" + scratch);
    command.most_seconds = seconds;
    log_("trying " + shell_join(command.argv));
    ProcessResult result = run_process(command);
    return result.status == 128 + 9 ? std::nullopt : std::optional(std::move(result));
}

Trials::Result Trials::compile(const Strings& argv, bool is_nvccs, const SettingsChange& change,
                               const std::string& in_folder) const {
    const TemporaryFolder folder;
    Strings call = trial_call(argv, is_nvccs, change, folder.path() + "/trial");
    if (!in_folder.empty()) call.insert(call.begin(), {"/usr/bin/env", "-C", in_folder});
    return run_in_time(call, folder.path());
}

Trial Trials::judge(const Result& result) const {
    if (!result) return Trial::unknown;
    // nvcc only warns if marks are moved so that the GPU's code calls the host's, and then leaves the call out.
    const bool hides_the_error =
        contains(errors_[0].text, "calling a") && match_any(result->output, {"#20011-D", "#20014-D"});
    if (result->ok()) return hides_the_error ? Trial::fails_otherwise : Trial::compiles;

    const std::vector<Message> now = errors_in(readable(result->output, {}));
    const auto is_among = [](const Message& error, const std::vector<Message>& errors) {
        return std::ranges::any_of(errors, [&](const Message& other) { return other.identity() == error.identity(); });
    };
    if (is_among(errors_[0], now)) return Trial::fails_alike;
    // One slip gives several errors of syntax on its line, and any change may shuffle those.
    if (now.empty() || (now[0].place() == errors_[0].place() && now[0].text.starts_with("expected")))
        return Trial::fails_otherwise;
    // The build would answer a verdict itself. A missing header hid all that follows it, and an
    // error of the front end's those of the later tools.
    const bool was_hidden =
        contains(errors_[0].lines[0], "fatal error") || (errors_[0].is_front_ends() && !now[0].is_front_ends() &&
                                                         !now[0].file.empty() && now[0].place() != errors_[0].place());
    const bool is_verdict =
        std::ranges::any_of(action_.verdicts, [&](const auto& sign) { return contains(now[0].text, sign); });
    return is_verdict || is_among(now[0], errors_) || was_hidden ? Trial::gets_further : Trial::fails_otherwise;
}

}  // namespace cudapack
