#pragma once

// Some steps depend on what the compiler produced: which symbols exist, and what their types are. cudapack runs them
// as `cudapack step NAME SPEC`, so that they are actions like any other and a dry run stays whole.

#include <set>

#include "cudapack/model/api.hpp"
#include "cudapack/model/project.hpp"

namespace cudapack {

/// Stands in diagnostics about the lines that instantiate a template, followed by the export's name.
constexpr std::string_view instance_marker = "cudapack-instance-of-";
/// Starts the name of the variable that holds such an instance's address.
constexpr std::string_view instance_variable = "cudapack_instance_";

/// All that the steps of one target need to know.
struct StepSpec {
    Artifact artifact;   ///< as far as it is known beforehand
    std::string folder;  ///< where the steps write
    std::string where;
    bool has_rules = false;
    std::vector<ExportRule> rules;

    Strings objects;  ///< with debug information: host objects, or a module's cubins
    std::set<std::string> c_objects;
    Strings other_objects;  ///< linked in, and never exported from
    std::string device_link;
    Strings foreign_ptx;
    /// Of a module: for each source, its PTX as a fatbin, and the stem of the files to make from that.
    std::vector<std::pair<std::string, std::string>> ptx_sources;

    Strings links;
    std::string links_where;
    Strings link_dirs;
    Strings toolkit_dirs;
    Strings stub_dirs;
    Strings system_dirs;
    std::string library_dir;  ///< where the shared object will lie
    bool shared_cudart = false;

    Strings offload_objects;   ///< of the user's sources with directives
    std::string offload_link;  ///< GCC's
    Strings offload_dryrun;    ///< makes nvc++ print its link line
    bool forbids_pointers = false;
};

/// Which files go where when a build has succeeded.
struct PublishSpec {
    std::string out_dir;
    std::string project;  ///< tells apart manifests that share an output folder
    /// By target: each file's place in the work folder, and in the output folder.
    std::map<std::string, std::vector<std::pair<std::string, std::string>>> files;
    Strings known_targets;  ///< the files of this project's other targets are withdrawn
};

/// The files that steps write in `StepSpec::folder`.
namespace step_file {
constexpr std::string_view startup_objects = "startup.rsp";
constexpr std::string_view library_stamps = "libraries.txt";
constexpr std::string_view glue = "glue.cpp";
constexpr std::string_view merge_arguments = "merge.rsp";
constexpr std::string_view global_symbols = "globals.txt";
constexpr std::string_view link_arguments = "link.rsp";
constexpr std::string_view run_path_arguments = "rpath.rsp";
constexpr std::string_view depfile = "libraries.d";
constexpr std::string_view generated = "generated";
}  // namespace step_file

std::string to_json_text(const Artifact& artifact);
std::string to_json_text(const StepSpec& spec);
std::string to_json_text(const PublishSpec& spec);
Artifact parse_artifact(std::string_view text);
StepSpec parse_step_spec(std::string_view text);
PublishSpec parse_publish_spec(std::string_view text);

}  // namespace cudapack
