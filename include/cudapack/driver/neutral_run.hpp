#pragma once

// One process can serve several files only if its arguments, and the start of their texts, do not name the file. So a
// shared run of cudafe++ or cicc gets stand-ins for the source's name, its module id and the names of its files, and
// works in a folder of its own. The true names are then put into all that it wrote, which gives the bytes of a plain
// run.

#include "cudapack/model/action.hpp"

namespace cudapack {

/// Every module id has this length, since a mangled name holds the length of each of its parts.
std::string module_id_of(const std::string& unit_name);

class NeutralRun {
  public:
    /// Nothing if the stage could write a name in a form that cannot be replaced.
    static std::optional<NeutralRun> of(const Action& front_end);

    [[nodiscard]] Strings argv() const;
    /// Of the stage's file at `path`, in the run's folder.
    [[nodiscard]] std::string name_of(const std::string& path) const;
    [[nodiscard]] std::string text_from(std::string_view preprocessed) const;

    [[nodiscard]] const std::string& module_id_file() const { return module_id_file_; }
    static std::string module_id();

    /// An output or a message with the true names. Nothing if a stand-in has become part of the program.
    [[nodiscard]] std::optional<std::string> restored(std::string_view written,
                                                      const std::string& true_module_id) const;

  private:
    explicit NeutralRun(const Action& front_end);

    const Action* stage_;
    std::string source_;
    std::string module_id_file_;
    std::string folder_;  // of the stage's files, with its slash
    std::string stem_;    // with which their names start, up to a dot
};

}  // namespace cudapack
