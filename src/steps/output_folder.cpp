#include "cudapack/steps/output_folder.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include "cudapack/base/hash.hpp"
#include "cudapack/base/path.hpp"

namespace cudapack {
namespace {

constexpr std::string_view ignore_everything = "# Written by cudapack.\n*\n";

constexpr int64_t smallest_linked = 4 << 20;

class OutputFolder {
  public:
    explicit OutputFolder(std::string out_dir)
        : out_dir_(std::move(out_dir)), list_path_(private_folder(out_dir_) + "/files") {
        for (const auto& line : split(try_read_file(list_path_).value_or(""), "\n")) {
            const Strings columns = split(line, "\t");
            // The list may have come with somebody else's checkout.
            if (columns.size() != 3 || columns[2] != normalized(columns[2]) || columns[2].starts_with('/') ||
                columns[2].starts_with(".."))
                continue;
            listed_[columns[2]].owners.push_back(columns[0]);
            listed_[columns[2]].digests = split(columns[1], " ");
        }
        has_lost_list_ = listed_.empty();
    }

    /// Nothing is replaced until `commit`, so a full disk leaves every old file in place.
    void stage(const std::string& owner, const std::string& path, Digest content,
               const std::function<void(const std::string&, bool)>& write) {
        const std::string destination = path_join(out_dir_, path);
        const std::string digest = content.hex();
        if (current_.contains(path) && current_.at(path).digests[0] == digest) return claim(owner, path, digest);
        // Where it will be replaced whatever it holds, reading it would only take time.
        const bool is_outdated = listed_.contains(path) && !is_as_written(path, digest) && is_all_ours();
        const std::string found = is_outdated ? "" : hash_file(destination).hex();
        // In a folder that cudapack made, a changed file of ours is damage. Elsewhere it may be somebody's work.
        const bool is_ours =
            is_as_written(path, found) || ((listed_.contains(path) || has_lost_list_) && is_all_ours());
        if (!is_ours && (stamp_of(destination).exists() || is_symlink(destination))) {
            if (found == digest) return;
            throw failure("cudapack did not write this file, and will not replace it",
                          "move it away, or choose another --out-dir", destination);
        }
        claim(owner, path, digest);
        if (found == digest) return;
        moves_.emplace_back(private_folder(out_dir_) + "/incoming/" + std::to_string(moves_.size()), destination);
        write(moves_.back().first, path.ends_with(".so") || path.starts_with("bin/"));
    }

    void adopt(const std::map<std::string, std::string>& owners) {
        const int64_t last_listed = stamp_of(list_path_).modified_ns;
        for (const auto& [path, owner] : owners) {
            const std::string file = path_join(out_dir_, path);
            const std::string digest = hash_file(file).hex();
            // A new copy may have the bytes of the one that it has replaced.
            if (!is_as_written(path, digest) || stamp_of(file).modified_ns > last_listed)
                listed_[path] = {{owner}, {digest}};
        }
        save();
    }

    void commit(const std::function<bool(const std::string& owner)>& is_superseded) {
        const auto entries = list_folder(out_dir_);
        if (std::all_of(entries.begin(), entries.end(), [](const auto& entry) { return entry.name == ".cudapack"; })) {
            write_file(path_join(out_dir_, ".gitignore"), ignore_everything);
        }
        save();  // with the old digests and the new, so that a kill leaves no file of ours unlisted
        for (const auto& [from, to] : moves_) {
            make_folders(parent_of(to));
            move_file(from, to);
        }
        for (const auto& [path, staged] : current_) listed_[path].digests = staged.digests;
        withdraw(is_superseded);
        save();
    }

    /// Removes the listed files that were not staged, unless somebody has changed them.
    size_t withdraw(const std::function<bool(const std::string& owner)>& is_chosen) {
        for (auto& [path, listed] : listed_) {
            std::erase_if(listed.owners, is_chosen);
            if (current_.contains(path)) append_new(listed.owners, current_.at(path).owners);
        }
        return std::erase_if(listed_, [&](const auto& entry) {
            const std::string& path = entry.first;
            if (!entry.second.owners.empty()) return false;
            // Python leaves compiled copies in its runtime's folder, which is all ours.
            if (path.starts_with("bindings/_cudapack_"))
                remove_tree(path_join(out_dir_, parent_of(path) + "/__pycache__"));
            if (is_as_written(path, hash_file(path_join(out_dir_, path)).hex())) remove_file(path_join(out_dir_, path));
            for (std::string folder = parent_of(path); folder != "."; folder = parent_of(folder))
                prune_folder(path_join(out_dir_, folder));
            return true;
        });
    }

    [[nodiscard]] Strings files() const {
        Strings paths;
        for (const auto& entry : listed_) paths.push_back(path_join(out_dir_, entry.first));
        return paths;
    }

    [[nodiscard]] bool is_all_ours() const {
        return try_read_file(path_join(out_dir_, ".gitignore")) == ignore_everything;
    }

  private:
    struct Listed {
        Strings owners;  ///< several targets need the Python runtime
        Strings digests;
    };

    void claim(const std::string& owner, const std::string& path, const std::string& digest) {
        append_new(listed_[path].owners, {owner});
        append_new(listed_[path].digests, {digest});
        current_[path].owners.push_back(owner);
        current_[path].digests = {digest};
    }

    [[nodiscard]] bool is_as_written(const std::string& path, const std::string& digest) const {
        return listed_.contains(path) && has(listed_.at(path).digests, digest);
    }

    void save() const {
        std::string text;
        for (const auto& [path, listed] : listed_) {
            for (const auto& owner : listed.owners) text += join({owner, join(listed.digests, " "), path}, "\t") + "\n";
        }
        update_file(list_path_, text);
    }

    std::string out_dir_;
    std::string list_path_;
    std::map<std::string, Listed> listed_;
    bool has_lost_list_ = false;
    std::map<std::string, Listed> current_;  // what has been staged
    std::vector<std::pair<std::string, std::string>> moves_;
};

}  // namespace

std::string private_folder(const std::string& out_dir) { return path_join(out_dir, ".cudapack"); }

OutputLock::OutputLock(const std::string& out_dir, const std::function<void()>& on_wait)
    : path_(private_folder(out_dir) + "/lock"), lock_(lock_file(path_, on_wait)) {
    update_file(private_folder(out_dir) + "/.gitignore", ignore_everything);
}

// Removed rather than just closed, in case a tool has left a daemon behind that holds it.
OutputLock::~OutputLock() {
    struct stat status {};
    if (fstat(lock_.get(), &status) == 0 && status.st_nlink > 0) unlink(path_.c_str());
}

void publish(const PublishSpec& spec) {
    OutputFolder folder(spec.out_dir);
    for (const auto& [target, files] : spec.files) {
        for (const auto& file : files) {
            folder.stage(
                spec.project + "/" + target, file.second, hash_file(file.first),
                [&](const std::string& path, bool is_program) {
                    // Every tool writes a new file, so a large one need not be there twice.
                    if (stamp_of(file.first).size < smallest_linked || !make_hard_link(file.first, path, is_program))
                        write_file(path, read_file(file.first), is_program);
                });
        }
    }
    folder.commit([&](const std::string& owner) {
        return parent_of(owner) == spec.project &&
               (spec.files.contains(file_name(owner)) || !has(spec.known_targets, file_name(owner)));
    });
}

void publish_package(const std::string& out_dir, const std::string& owner, const FileSet& files) {
    const OutputLock lock(out_dir, {});
    OutputFolder folder(out_dir);
    for (const auto& file : files) {
        folder.stage(owner, file.first, hash_bytes(file.second), [&](const std::string& path, bool is_program) {
            write_file(path, file.second, is_program || file.second.starts_with("#!/"));
        });
    }
    folder.commit([&](const std::string& other) { return other == owner; });
}

void adopt_copied_files(const std::string& out_dir, const std::map<std::string, std::string>& owners) {
    const OutputLock lock(out_dir, {});
    OutputFolder(out_dir).adopt(owners);
}

void withdraw_packages(const std::string& out_dir, const std::function<bool(const std::string& owner)>& is_chosen) {
    const OutputLock lock(out_dir, {});
    OutputFolder(out_dir).commit(is_chosen);
}

Strings published_files(const std::string& out_dir) { return OutputFolder(out_dir).files(); }

size_t clean_output(const std::string& out_dir) {
    if (!stamp_of(private_folder(out_dir)).exists()) return 0;
    const OutputLock lock(out_dir, {});
    OutputFolder folder(out_dir);
    const size_t removed = folder.withdraw([](const auto&) { return true; });
    remove_tree(private_folder(out_dir));
    // Python leaves compiled copies of the bindings.
    if (folder.is_all_ours()) {
        remove_tree(path_join(out_dir, "bindings/__pycache__"));
        prune_folder(path_join(out_dir, "bindings"));
        if (list_folder(out_dir).size() == 1) remove_file(path_join(out_dir, ".gitignore"));
    }
    prune_folder(out_dir);
    return removed;
}

}  // namespace cudapack
