#pragma once

#include "cudapack/base/text.hpp"

namespace cudapack {

/// Empty if unset.
std::string env(const std::string& name);
/// With quotes read as a shell reads them, and nothing expanded.
Strings words_of_variable(const std::string& name);
Strings whole_environment();
/// NAME=VALUE for those of the names that are set.
Strings environment_of(const Strings& names);

/// The variables that name folders of headers.
Strings header_variables();
/// The variables that change what a compiler or linker produces. Their settings are part of every key.
Strings compiler_variables();
Strings compiler_settings();
/// All that a tool gets: the settings, and what it needs to start. No other variable can reach a build.
Strings tool_environment();

/// The first executable `name` in a colon-separated path, or nothing. A name with a slash is taken as it is.
std::string find_program(const std::string& name, const std::string& search_path);
std::string own_executable();

/// Makes the variables that name cudapack's own folders absolute, since commands change to the manifest's folder.
void anchor_folder_variables();
std::string user_cache_folder();
/// That folder, or where it is read-only, this user's own in the temporary folder.
std::string writable_cache_folder();
std::string user_data_folder();

/// Sets variables of this process for as long as it lives. No other thread may be running.
class ScopedVariables {
  public:
    explicit ScopedVariables(const Strings& entries);
    ScopedVariables(const ScopedVariables&) = delete;
    ScopedVariables& operator=(const ScopedVariables&) = delete;
    ~ScopedVariables();

  private:
    std::vector<std::pair<std::string, std::string>> earlier_;
};

}  // namespace cudapack
