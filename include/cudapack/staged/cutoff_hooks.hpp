#pragma once

#include <atomic>
#include <mutex>
#include "cudapack/driver/cutoffs.hpp"
#include "cudapack/driver/dropped_bodies.hpp"
#include "cudapack/driver/renumber.hpp"
#include "cudapack/exec/stage_hooks.hpp"

namespace cudapack {

/// Applies driver/cutoffs.hpp to one file's stages as the executor runs them.
class CutoffHooks : public StageHooks {
  public:
    enum class Bodies : uint8_t { dropped_if_unused, kept };

    CutoffHooks(Stages& stages, Bodies bodies) : stages_(stages), bodies_(bodies) {}

    /// Takes in a preprocessed file, and rewrites it for its front end. Several can be taken at once.
    PreprocessedText take(const std::string& path, std::string text);
    /// Once it has them all.
    void adapt_stages();
    /// Once the stages have run: why they must run again with every body kept, if they must.
    [[nodiscard]] std::optional<std::string> why_bodies_are_needed(const Outcome& outcome) const;

    void prepare(const Action& stage) override;
    std::optional<Shortcut> shortcut(const Action& stage) override;
    Outcome execute(const Action& stage, unsigned idle_cores, const Run& run) override;
    std::string translate(const Action& stage, std::string output) override;

  private:
    [[nodiscard]] std::string host_text_with_bodies();
    void write_true_lines(const std::vector<uint32_t>& definitions) const;
    [[nodiscard]] const LineMap& lines_of(const std::string& preprocessed) const;
    /// Of the preprocessed file that the stage which makes `path` reads.
    [[nodiscard]] const LineMap& lines_behind(const std::string& path) const;
    [[nodiscard]] std::string true_lines_path() const { return stages_.host_text + ".lines"; }

    Stages& stages_;
    Bodies bodies_;
    std::mutex taking_;
    std::map<std::string, DroppedBodies> dropped_;  // by preprocessed file
    bool is_host_text_unknown_ = false;
    std::atomic<bool> has_host_compile_failed_ = false;
    std::map<std::string, LineMap> lines_;  // by preprocessed file
    LineMap host_lines_;
    LineMap stub_lines_;
    bool renumbers_host_ = false;
};

}  // namespace cudapack
