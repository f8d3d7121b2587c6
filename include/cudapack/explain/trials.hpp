#pragma once

// Compiles the failed file again with other settings or one line changed, into a temporary folder.

#include <chrono>
#include <functional>

#include "cudapack/explain/messages.hpp"
#include "cudapack/model/diagnosis.hpp"
#include "cudapack/os/process.hpp"
#include "cudapack/tools/trial_call.hpp"

namespace cudapack {

enum class Trial {
    compiles,
    gets_further,  ///< the first error is gone, and has not merely given way to a new one
    fails_alike,
    fails_otherwise,
    unknown,  ///< there was no time
};

struct PlainTrial {
    Trial trial;
    std::vector<Message> errors;
};

class Trials {
  public:
    using Deadline = std::chrono::steady_clock::time_point;
    using Log = std::function<void(const std::string&)>;

    /// `arch` is the one that trials compile for, unless they name another.
    Trials(const Action& action, bool is_nvccs, std::optional<Arch> arch, std::vector<Message> errors,
           Deadline deadline, unsigned jobs, Log log)
        : action_(action),
          is_nvccs_(is_nvccs),
          arch_(arch),
          errors_(std::move(errors)),
          deadline_(deadline),
          jobs_(jobs),
          log_(std::move(log)) {}

    [[nodiscard]] bool has_time() const { return std::chrono::steady_clock::now() < deadline_; }
    /// If the file compiles unchanged for the one architecture, any change would seem to help. Then all are compiled.
    void widen_unless_it_fails();
    [[nodiscard]] Trial run(SettingsChange change) const;
    /// What the preprocessor prints, as far as it gets. `for_host` chooses among nvcc's passes.
    [[nodiscard]] std::string preprocess(SettingsChange change, bool for_host) const;
    /// As many at once as the build may run.
    [[nodiscard]] std::vector<Trial> run_all(const std::vector<SettingsChange>& changes) const;
    /// In a copy of those of the files `read` that are the project's.
    [[nodiscard]] Trial run_edited(const Strings& read, const LineEdit& edit) const;
    /// With the word `from` replaced on the first error's line.
    [[nodiscard]] Trial run_edited(const Strings& read, const std::string& from, const std::string& to) const;
    /// Another file, or the same, with the compile's folders, macros and standard.
    [[nodiscard]] Trial run_as_cuda(const Toolchain& chain, const std::string& file,
                                    const Strings& nvcc_flags = {}) const;
    [[nodiscard]] Trial run_on_host(const Toolchain& chain, const std::string& file) const;
    /// The source itself, with its launches written as calls; and what the host compiler says of it.
    [[nodiscard]] PlainTrial run_as_plain_cxx(const Toolchain& chain, const Strings& read) const;
    /// What nvcc prints, and the PTX, which has the sources' line numbers.
    [[nodiscard]] std::pair<std::string, std::string> assemble_with_lines() const;

  private:
    using Result = std::optional<ProcessResult>;  ///< nothing if the time ran out
    using Rewrite = std::function<std::string(const std::string& file, std::string text)>;

    [[nodiscard]] Result compile_copy(Strings files, const Rewrite& rewrite, const Strings& argv, bool is_nvccs) const;
    [[nodiscard]] Result compile(const Strings& argv, bool is_nvccs, const SettingsChange& change,
                                 const std::string& in_folder = {}) const;
    [[nodiscard]] Result run_in_time(const Strings& call, const std::string& scratch) const;
    [[nodiscard]] Trial judge(const Result& result) const;

    const Action& action_;
    bool is_nvccs_;
    std::optional<Arch> arch_;
    std::vector<Message> errors_;
    Deadline deadline_;
    unsigned jobs_;
    Log log_;
};

inline bool helps(Trial trial) { return trial == Trial::compiles || trial == Trial::gets_further; }

}  // namespace cudapack
