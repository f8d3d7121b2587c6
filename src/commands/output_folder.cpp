#include "cudapack/commands/output_folder.hpp"

#include <unistd.h>

#include <set>

#include "cudapack/base/path.hpp"
#include "cudapack/commands/workspace.hpp"

namespace cudapack {
namespace {

constexpr std::string_view ignore_everything = "# Written by cudapack.\n*\n";

class OutputFolder {
  public:
    explicit OutputFolder(std::string out_dir)
        : out_dir_(std::move(out_dir)), list_path_(private_folder(out_dir_) + "/files") {
        for (const auto& line : split(try_read_file(list_path_).value_or(""), "\n")) {
            const std::string path = line.substr(line.find('\t') + 1);
            // The list may have come with somebody else's checkout.
            if (contains(line, "\t") && path == normalized(path) && !path.starts_with('/') && !path.starts_with(".."))
                owners_[path] = line.substr(0, line.find('\t'));
        }
    }

    /// Nothing is replaced until `commit`, so a full disk leaves every old file in place.
    void stage(const std::string& owner, const std::string& path, const std::string& content) {
        const std::string destination = path_join(out_dir_, path);
        const bool is_same = try_read_file(destination) == content;
        const bool is_users =
            !owners_.contains(path) && (stamp_of(destination).exists() || is_symlink(destination)) && !is_all_ours();
        if (is_users && !is_same) {
            throw failure("cudapack did not write this file, and will not replace it",
                          "move it away, or choose another --out-dir", destination);
        }
        if (!is_users) owners_[path] = owner;
        current_.insert(path);
        if (is_same) return;
        moves_.emplace_back(private_folder(out_dir_) + "/incoming/" + std::to_string(moves_.size()), destination);
        write_file(moves_.back().first, content, path.ends_with(".so"));
    }

    void commit(const std::function<bool(const std::string& owner)>& is_superseded) {
        const auto entries = list_folder(out_dir_);
        if (std::all_of(entries.begin(), entries.end(), [](const auto& entry) { return entry.name == ".cudapack"; })) {
            write_file(path_join(out_dir_, ".gitignore"), ignore_everything);
        }
        save();  // first, so that a kill leaves no file of ours unlisted
        for (const auto& [from, to] : moves_) {
            make_folders(parent_of(to));
            move_file(from, to);
        }
        withdraw([&](const auto& entry) { return !current_.contains(entry.first) && is_superseded(entry.second); });
        save();
    }

    size_t withdraw(const std::function<bool(const std::pair<const std::string, std::string>&)>& is_chosen) {
        return std::erase_if(owners_, [&](const auto& entry) {
            if (!is_chosen(entry)) return false;
            remove_file(path_join(out_dir_, entry.first));
            for (std::string folder = parent_of(entry.first); folder != "."; folder = parent_of(folder))
                prune_folder(path_join(out_dir_, folder));
            return true;
        });
    }

    [[nodiscard]] Strings files() const {
        Strings paths;
        for (const auto& entry : owners_) paths.push_back(path_join(out_dir_, entry.first));
        return paths;
    }

    [[nodiscard]] bool is_all_ours() const {
        return try_read_file(path_join(out_dir_, ".gitignore")) == ignore_everything;
    }

  private:
    void save() const {
        std::string text;
        for (const auto& [path, owner] : owners_) text.append(owner).append("\t").append(path).append("\n");
        update_file(list_path_, text);
    }

    std::string out_dir_;
    std::string list_path_;
    std::map<std::string, std::string> owners_;  // by path
    std::set<std::string> current_;
    std::vector<std::pair<std::string, std::string>> moves_;
};

}  // namespace

OutputLock::OutputLock(const std::string& out_dir, const std::function<void()>& on_wait)
    : path_(private_folder(out_dir) + "/lock"), lock_(lock_file(path_, on_wait)) {
    update_file(private_folder(out_dir) + "/.gitignore", ignore_everything);
}

// Removed rather than just closed, in case a tool has left a daemon behind that holds it.
OutputLock::~OutputLock() { unlink(path_.c_str()); }

void publish(const PublishSpec& spec) {
    OutputFolder folder(spec.out_dir);
    for (const auto& [target, files] : spec.files) {
        for (const auto& [from, to] : files) folder.stage(spec.project + "/" + target, to, read_file(from));
    }
    folder.commit([&](const std::string& owner) {
        return parent_of(owner) == spec.project &&
               (spec.files.contains(file_name(owner)) || !has(spec.known_targets, file_name(owner)));
    });
}

void publish_package(const std::string& out_dir, const std::string& owner, const FileSet& files) {
    const OutputLock lock(out_dir, {});
    OutputFolder folder(out_dir);
    for (const auto& [path, content] : files) folder.stage(owner, path, content);
    folder.commit([&](const std::string& other) { return other == owner; });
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
