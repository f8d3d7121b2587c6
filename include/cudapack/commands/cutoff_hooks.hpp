#pragma once

#include "cudapack/driver/cutoffs.hpp"
#include "cudapack/driver/renumber.hpp"
#include "cudapack/exec/stage_hooks.hpp"

namespace cudapack {

/// Applies driver/cutoffs.hpp to one file's stages as the executor runs them.
class CutoffHooks : public StageHooks {
  public:
    explicit CutoffHooks(Stages& stages) : stages_(stages), renumbers_(stages.ignores_lines) {}

    /// Takes in a preprocessed file, and may rewrite it.
    PreprocessedText take(const std::string& path, const std::string& text);
    /// Once it has them all.
    void adapt_stages();

    void prepare(const Action& stage) override;
    std::optional<Shortcut> shortcut(const Action& stage) override;
    Outcome execute(const Action& stage, unsigned idle_cores, const Run& run) override;
    std::string translate(const Action& stage, std::string output) override;

  private:
    [[nodiscard]] const LineMap& lines_of(const std::string& preprocessed) const;
    /// Of the preprocessed file that the stage which makes `path` reads.
    [[nodiscard]] const LineMap& lines_behind(const std::string& path) const;
    [[nodiscard]] std::string true_lines_path() const { return stages_.host_text + ".lines"; }

    Stages& stages_;
    bool renumbers_;
    std::map<std::string, LineMap> lines_;  // by preprocessed file
    LineMap host_lines_;
    LineMap stub_lines_;
    bool renumbers_host_ = false;
};

}  // namespace cudapack
