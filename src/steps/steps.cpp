#include "cudapack/steps/steps.hpp"

#include <fmt/core.h>

#include "cudapack/base/embedded.hpp"
#include "cudapack/base/hash.hpp"
#include "cudapack/base/path.hpp"
#include "cudapack/binary/elf.hpp"
#include "cudapack/binary/ptx.hpp"
#include "cudapack/emit/bindings.hpp"
#include "cudapack/exec/depfile.hpp"
#include "cudapack/seal/floor.hpp"
#include "cudapack/steps/output_folder.hpp"

namespace cudapack {
namespace {

std::string device_code_digest(const Strings& objects) {
    Hasher hasher;
    for (const auto& object : objects) {
        visit_elf_file(object, [&](const ElfImage& image) {
            // .nvHR* list the kernels and variables that host code refers to; nvlink drops the others.
            for (const auto& section : image.sections()) {
                if (section.name.starts_with("__nv_") || section.name.starts_with(".nv"))
                    hasher.field(section.name, image.section_bytes(section.name));
            }
        });
    }
    return hasher.digest().hex() + "\n";
}

/// The architecture, then a cicc run's outputs, then as many paths for their copies.
void retarget_step(const Strings& arguments) {
    const size_t count = arguments.size() / 2;
    for (size_t i = 1; i <= count; ++i) {
        const std::string content = read_file(arguments[i]);
        write_file(arguments.at(count + i),
                   arguments[i].ends_with(".ptx") ? retarget_ptx(content, parse_arch(arguments[0]).value()) : content);
    }
}

/// A file that no generator lists any more must not be found by an #include, as it would not be after a clean.
void sweep_step(const Strings& listed, const std::string& folder, const std::string& stamp) {
    for (const auto& path : files_below(folder)) {
        if (has(listed, path)) continue;
        remove_file(path);
        fmt::print(stderr, "note: removed ${{out}}/{}, which is not in the `outputs` of any generator\n",
                   relative_to(path, folder));
    }
    update_file(stamp, "");
}

}  // namespace

void write_description(const DescriptionFolder& folder, const Artifact& artifact) {
    for (const auto& [path, content] : describe_artifact(artifact)) update_file(folder.generated(path), content);
    if (!artifact.platform().is_cross())
        update_file(folder.generated(call_path_file()), embedded_files().at(call_path_name));
}

void write_depfile(const DescriptionFolder& folder, Strings looked_at) {
    sort_unique(looked_at);
    update_file(folder.depfile(), format_depfile(looked_at));
}

std::string stamps_of(Strings paths) {
    sort_unique(paths);
    std::string stamps;
    for (const auto& path : paths) {
        if (const FileStamp stamp = stamp_of(path); stamp.is_file())
            stamps += fmt::format("{} {} {} {}\n", path, stamp.size, stamp.changed_ns, stamp.inode);
    }
    return stamps;
}

Strings movable_run_path(const LibrarySearch& search, const LinkNeeds& needs, const std::string& output_dir) {
    Strings folders;
    for (const auto& folder : needs.run_path) {
        const bool in_project = std::ranges::any_of(search.link_dirs, [&](const auto& given) {
            return !given.starts_with('/') && absolute_path(given) == folder;
        });
        if (contains(folder, ":"))
            throw failure("a run path cannot hold the character `:` of " + folder, "rename the folder");
        folders.push_back(in_project ? "$ORIGIN/" + relative_to(real_path(folder), real_path(output_dir)) : folder);
    }
    return folders;
}

void run_step(const std::string& name, const Strings& arguments) {
    if (name == "retarget") return retarget_step(arguments);
    if (name == "symlink") return make_symlink(arguments.at(0), arguments.at(1));
    if (name == "floor") {
        check_glibc_floor(arguments.at(0), arguments.at(1));
        return write_file(arguments.at(2), "");
    }
    const std::string text = read_file(arguments.at(0));
    if (name == "unify")
        return write_file(arguments.at(2), with_unique_symbols(arguments.at(1), split(text, "\n")), true);
    if (name == HollowSpec::step) return hollow_step(parse_spec<HollowSpec>(text));
    const Strings others(arguments.begin() + 1, arguments.end());
    if (name == "seal") return seal_step(parse_spec<HollowSpec>(text), others);
    if (name == "gather") return gather_step(split(text, "\n"), others);
    if (name == "group") return group_step(others.at(0), split(text, "\n"));
    if (name == CommentsSpec::step) return comments_step(parse_spec<CommentsSpec>(text));
    if (name == "fill" || name == "fill-and-link")
        return fill_step(parse_spec<HollowSpec>(text), others, name != "fill");
    if (name == ExportSpec::step) return export_step(parse_spec<ExportSpec>(text));
    if (name == ResolveSpec::step) return resolve_step(parse_spec<ResolveSpec>(text));
    if (name == "sweep") return sweep_step(split(text, "\n"), arguments.at(1), arguments.at(2));
    if (name == RenameSpec::step) return rename_step(parse_spec<RenameSpec>(text));
    if (name == DescribeSpec::step) return describe_step(parse_spec<DescribeSpec>(text));
    if (name == "digest") return update_file(digest_file(arguments[0]), device_code_digest(split(text, "\n")));
    if (name == PublishSpec::step) return publish(parse_spec<PublishSpec>(text));
    throw usage_error({}, "there is no step `" + name + "`");
}

}  // namespace cudapack
