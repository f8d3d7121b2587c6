#pragma once

#include "cudapack/driver/entities.hpp"
#include "cudapack/steps/specs.hpp"

namespace cudapack {

/// `cudapack step NAME ARGUMENTS`
void run_step(const std::string& name, const Strings& arguments);

void hollow_step(const HollowSpec& spec);
/// `arguments` are a folder for the hollow copies, which is removed afterwards, and commands with `--` between them.
void seal_step(const HollowSpec& spec, const Strings& arguments);
/// Unpacks archives into a folder, and lists their members in `gathered_list`. `arguments` are as for `seal_step`.
void gather_step(const Strings& archives, const Strings& arguments);
/// `arguments` are the hollow object and the whole one. If a command follows, the whole one's folder is there only for
/// that.
void fill_step(const HollowSpec& spec, const Strings& arguments, bool is_link);
void export_step(const ExportSpec& spec);
void resolve_step(const ResolveSpec& spec);
void rename_step(const RenameSpec& spec);
void describe_step(const DescribeSpec& spec);
/// Writes the Rust module that holds those of a group. `descriptions` are the paths of their NAME.json.
void group_step(const std::string& output, const Strings& descriptions);
void comments_step(const CommentsSpec& spec);
/// What that step has found.
Entities read_comments(const DescriptionFolder& folder);

void write_description(const DescriptionFolder& folder, const Artifact& artifact);
/// It must come before any verdict, which is remembered only with all that it rests on.
void write_depfile(const DescriptionFolder& folder, Strings looked_at);

/// Text that changes when one of the files does.
std::string stamps_of(Strings paths);
/// With folders of the project relative to `output_dir`, so that the two can move together.
Strings movable_run_path(const LibrarySearch& search, const LinkNeeds& needs, const std::string& output_dir);

}  // namespace cudapack
