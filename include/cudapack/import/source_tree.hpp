#pragma once

// The C, C++ and CUDA files in and below the current folder, and how they belong together, as far as their text shows.

#include <map>
#include <set>

#include "cudapack/driver/entities.hpp"
#include "cudapack/driver/source_roles.hpp"

namespace cudapack {

class SourceTree {
  public:
    SourceTree();

    /// Those that could be part of a library. Tests, examples, vendored code, programs and sources that another
    /// includes are left out, unless the project has no other CUDA source.
    [[nodiscard]] const Strings& candidates() const { return candidates_; }
    /// The sources that a build script may mean by these strings.
    [[nodiscard]] Strings named_by(const Strings& strings) const;
    [[nodiscard]] PythonRole python_role(const std::string& source) const;

    /// Whether a Python file imports this module, which no Python file is.
    [[nodiscard]] bool imports_missing_module(const std::string& name) const;

    /// The folders without which an `#include` of these sources would not find the project's own header.
    [[nodiscard]] Strings include_dirs_for(const Strings& sources) const;
    /// Whether they include a header whose name starts so.
    [[nodiscard]] bool include_any(const Strings& sources, const Strings& prefixes) const;
    /// Whether the word stands in one of them, or in a header that they include.
    [[nodiscard]] bool mention(const Strings& sources, const std::string& word) const;

    /// `sources`, and those of `others` that define what they call, however indirectly.
    [[nodiscard]] Strings with_callees(Strings sources, Strings others) const;
    /// Those of `others` that call a function of `sources`.
    [[nodiscard]] Strings callers_of(const Strings& sources, Strings others) const;
    /// The project's other sources that call a C++ function of `sources`, through one of their headers.
    [[nodiscard]] Strings outside_callers_in_cxx(const Strings& sources) const;
    /// Whether the source uses a device function or variable that it leaves to another file.
    [[nodiscard]] bool needs_device_link(const std::string& source) const;

  private:
    [[nodiscard]] const std::string& text_of(const std::string& path) const;
    [[nodiscard]] const Entities& entities_of(const std::string& path) const;
    [[nodiscard]] Strings ending_with(const std::string& tail) const;
    /// The sources and their headers. `folders` gains what it takes to find those.
    Strings with_headers(const Strings& sources, Strings& folders) const;
    [[nodiscard]] Strings with_headers(const Strings& sources) const;
    [[nodiscard]] std::set<std::string> functions_of(const std::string& source) const;
    [[nodiscard]] std::set<std::string> words_of(const std::string& source) const;

    std::multimap<std::string, std::string> paths_;  // by their files' names
    Strings candidates_;
    mutable std::map<std::string, std::string> texts_;
    mutable std::map<std::string, Entities> entities_;
};

}  // namespace cudapack
