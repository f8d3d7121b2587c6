#pragma once

#include "cudapack/cli/reporter.hpp"
#include "cudapack/commands/commands.hpp"
#include "cudapack/commands/editable.hpp"

namespace cudapack {

struct EmitOptions {
    std::string format;
    bool is_optional = false;
    bool lists_targets = false;
};

/// The commands that start with a build, which they report on the terminal or as JSON.
class BuildingCommands {
  public:
    BuildingCommands(BuildOptions build, ReportOptions report, bool is_json)
        : build_(std::move(build)), report_(report), is_json_(is_json) {}

    void build_targets();
    void print_commands(bool with_stages);
    void run_program(const Strings& arguments);
    /// Whether they all passed.
    bool test(TestOptions options);
    void emit(const EmitOptions& options);
    void package(PackageOptions options);

  private:
    /// Events as JSON go to standard output only where nothing else does.
    BuildRecord run(const PlacedBuild& placed, std::FILE* json_stream);
    Workspace run_main_build(std::FILE* json_stream);
    void build_and_write(PackageOptions& options);

    std::string started_in_ = current_folder();
    BuildOptions build_;
    ReportOptions report_;
    bool is_json_;
};

}  // namespace cudapack
