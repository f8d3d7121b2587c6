#pragma once

#include <functional>

#include "cudapack/base/error.hpp"
#include "cudapack/base/hash.hpp"
#include "cudapack/base/text.hpp"

namespace cudapack {

/// Owns a file descriptor.
class Descriptor {
  public:
    explicit Descriptor(int fd = -1) : fd_(fd) {}
    Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
    Descriptor& operator=(Descriptor&& other) noexcept {
        std::swap(fd_, other.fd_);
        return *this;
    }
    ~Descriptor();

    [[nodiscard]] int get() const { return fd_; }
    explicit operator bool() const { return fd_ >= 0; }

  private:
    int fd_;
};

/// What `stat` says. Any write changes it, since a program cannot set the change time. All zero for an absent file.
struct FileStamp {
    int64_t size = 0;
    int64_t modified_ns = 0;
    int64_t changed_ns = 0;
    uint64_t inode = 0;
    uint64_t mode = 0;

    bool operator==(const FileStamp&) const = default;
    [[nodiscard]] bool exists() const { return mode != 0; }
    [[nodiscard]] bool is_folder() const;
    [[nodiscard]] bool is_file() const;
};

FileStamp stamp_of(const std::string& path);
/// Of a link itself.
FileStamp link_stamp_of(const std::string& path);
/// The clock from which the kernel takes files' times.
int64_t file_clock_ns();
bool is_executable(const std::string& path);
bool is_symlink(const std::string& path);
/// With links resolved, as far as the path exists.
std::string real_path(const std::string& path);
std::string absolute_path(const std::string& path);
std::string current_folder();
void change_folder(const std::string& path);

struct FolderEntry {
    std::string name;
    bool is_folder;  ///< through a link too
    bool is_link;
};
/// Sorted by name; empty if the folder cannot be read.
std::vector<FolderEntry> list_folder(const std::string& path);
/// Every file below `folder`, sorted, leaving out the folders that `enter` refuses and those behind links.
Strings files_below(const std::string& folder, const std::function<bool(const std::string&)>& enter = {});
/// `folder`, or the first above it, if that has an entry of this name. Otherwise empty.
std::string nearest_folder_with(const std::string& name, const std::string& folder);

/// "cannot <verb> <path>", with errno's cause and what to do about it.
Error file_error(std::string_view verb, const std::string& path);
std::optional<std::string> try_read_file(const std::string& path);
std::string read_file(const std::string& path);
/// The zero digest if the file cannot be read.
Digest hash_file(const std::string& path);

/// Writes aside and renames, so that readers, and processes that have mapped the old file, never see a part.
void write_file(const std::string& path, std::string_view content, bool executable = false);
/// Leaves a file that already has this content untouched.
void update_file(const std::string& path, std::string_view content);
void make_folders(const std::string& path);
void make_symlink(const std::string& target, const std::string& path);
/// False where the file system has no such links.
bool make_hard_link(const std::string& file, const std::string& path, bool executable);
void move_file(const std::string& from, const std::string& to);
/// Takes the permission to write from a file.
void make_read_only(const std::string& path);
void remove_file(const std::string& path);
void remove_tree(const std::string& path);
/// Removes `folder` if it is empty.
void prune_folder(const std::string& folder);

/// A fresh folder that goes when this object does.
class TemporaryFolder {
  public:
    TemporaryFolder();
    /// Takes the place of whatever is there.
    explicit TemporaryFolder(std::string path);
    TemporaryFolder(const TemporaryFolder&) = delete;
    TemporaryFolder& operator=(const TemporaryFolder&) = delete;
    ~TemporaryFolder() { remove_tree(path_); }
    [[nodiscard]] const std::string& path() const { return path_; }

  private:
    std::string path_;
};

/// Locks `path` for as long as the descriptor, or a copy of it, is open. Calls `on_wait` once if it has to wait.
Descriptor lock_file(const std::string& path, const std::function<void()>& on_wait = {});

}  // namespace cudapack
