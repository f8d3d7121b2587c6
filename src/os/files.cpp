#include "cudapack/os/files.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <random>
#include <thread>

#include "cudapack/base/path.hpp"
#include "cudapack/os/signals.hpp"

namespace cudapack {
namespace {

int64_t nanoseconds(const timespec& time) { return time.tv_sec * 1'000'000'000 + time.tv_nsec; }

FileStamp stamp_with(const std::string& path, int flags) {
    struct stat status {};
    if (fstatat(AT_FDCWD, path.c_str(), &status, flags) != 0) return {};
    return {status.st_size, nanoseconds(status.st_mtim), nanoseconds(status.st_ctim), status.st_ino, status.st_mode};
}

bool read_chunks(const std::string& path, const std::function<void(std::string_view)>& consume) {
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    std::array<char, 65536> buffer;
    while (file) {
        const ssize_t size = read(file.get(), buffer.data(), buffer.size());
        if (size <= 0) return size == 0;
        consume({buffer.data(), static_cast<size_t>(size)});
    }
    return false;
}

std::string name_aside(const std::string& path) {
    thread_local std::mt19937_64 random(std::random_device{}());
    return path_join(parent_of(path), fmt::format(".cudapack-{:016x}.tmp", random()));
}

[[noreturn]] void abandon(const std::string& aside, const std::string& path) {
    const int cause = errno;
    unlink(aside.c_str());
    errno = cause;
    throw file_error("write", path);
}

}  // namespace

Descriptor::~Descriptor() {
    if (fd_ >= 0) close(fd_);
}

bool FileStamp::is_folder() const { return S_ISDIR(mode); }
bool FileStamp::is_file() const { return S_ISREG(mode); }

FileStamp stamp_of(const std::string& path) { return stamp_with(path, 0); }
FileStamp link_stamp_of(const std::string& path) { return stamp_with(path, AT_SYMLINK_NOFOLLOW); }

int64_t file_clock_ns() {
    timespec now{};
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    return nanoseconds(now);
}

bool is_executable(const std::string& path) { return stamp_of(path).is_file() && access(path.c_str(), X_OK) == 0; }

bool is_symlink(const std::string& path) { return S_ISLNK(link_stamp_of(path).mode); }

std::string real_path(const std::string& path) {
    std::error_code error;
    const auto resolved = std::filesystem::weakly_canonical(absolute_path(path), error);
    return error ? absolute_path(path) : normalized(resolved.string());
}

std::string absolute_path(const std::string& path) {
    return path.starts_with('/') ? path : normalized(path_join(current_folder(), path));
}

std::string current_folder() { return std::filesystem::current_path().string(); }

void change_folder(const std::string& path) {
    if (chdir(path.c_str()) != 0) throw file_error("enter", path);
}

std::vector<FolderEntry> list_folder(const std::string& path) {
    std::vector<FolderEntry> entries;
    std::error_code error;
    for (const auto& entry : std::filesystem::directory_iterator(path, error)) {
        entries.push_back({entry.path().filename().string(), entry.is_directory(error), entry.is_symlink(error)});
    }
    std::sort(entries.begin(), entries.end(), [](const auto& a, const auto& b) { return a.name < b.name; });
    return entries;
}

std::string nearest_folder_with(const std::string& name, const std::string& folder) {
    for (const auto& above : upwards_from(folder)) {
        if (stamp_of(path_join(above, name)).exists()) return above;
    }
    return {};
}

Strings files_below(const std::string& folder, const std::function<bool(const std::string&)>& enter) {
    Strings files;
    for (const auto& entry : list_folder(folder)) {
        const std::string path = path_join(folder, entry.name);
        if (!entry.is_folder) {
            files.push_back(path);
        } else if (!entry.is_link && (!enter || enter(path))) {
            append(files, files_below(path, enter));
        }
    }
    return files;
}

Error file_error(std::string_view verb, const std::string& path) {
    const int cause = errno;
    std::string help;
    if (cause == ENOSPC || cause == EDQUOT) help = "free some space; `cudapack cache clean` empties the cache";
    if (verb != "read" && (cause == EACCES || cause == EROFS || cause == EPERM)) {
        help = "make it writable, or send the output elsewhere with --out-dir";
    }
    return failure(fmt::format("cannot {} {}: {}", verb, path, std::generic_category().message(cause)), help);
}

std::optional<std::string> try_read_file(const std::string& path) {
    std::string content;
    content.reserve(static_cast<size_t>(stamp_of(path).size));
    if (!read_chunks(path, [&](std::string_view chunk) { content += chunk; })) return std::nullopt;
    return content;
}

std::string read_file(const std::string& path) {
    auto content = try_read_file(path);
    if (!content) throw file_error("read", path);
    return std::move(*content);
}

Digest hash_file(const std::string& path) {
    Hasher hasher;
    return read_chunks(path, [&](std::string_view chunk) { hasher.bytes(chunk); }) ? hasher.digest() : Digest();
}

void write_file(const std::string& path, std::string_view content, bool executable) {
    make_folders(parent_of(path));
    const std::string aside = name_aside(path);
    const int fd = open(aside.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, executable ? 0777 : 0666);
    if (fd < 0) throw file_error("write", path);
    while (!content.empty()) {
        const ssize_t written = write(fd, content.data(), content.size());
        if (written < 0) {
            const Descriptor owner(fd);
            abandon(aside, path);
        }
        content.remove_prefix(static_cast<size_t>(written));
    }
    if (close(fd) != 0 || rename(aside.c_str(), path.c_str()) != 0) abandon(aside, path);
}

void update_file(const std::string& path, std::string_view content) {
    if (try_read_file(path) != content) write_file(path, content);
}

void make_folders(const std::string& path) {
    std::error_code error;
    std::filesystem::create_directories(path, error);
    errno = error.value();
    if (error) throw file_error("create", path);
}

void make_symlink(const std::string& target, const std::string& path) {
    make_folders(parent_of(path));
    const std::string aside = name_aside(path);
    if (symlink(target.c_str(), aside.c_str()) != 0 || rename(aside.c_str(), path.c_str()) != 0) abandon(aside, path);
}

bool make_hard_link(const std::string& file, const std::string& path, bool executable) {
    make_folders(parent_of(path));
    remove_file(path);
    return is_executable(file) == executable && link(file.c_str(), path.c_str()) == 0;
}

void move_file(const std::string& from, const std::string& to) {
    if (rename(from.c_str(), to.c_str()) != 0) throw file_error("write", to);
}

void make_read_only(const std::string& path) {
    if (!is_symlink(path) && chmod(path.c_str(), static_cast<mode_t>(stamp_of(path).mode) & 0555) != 0)
        throw file_error("protect", path);
}

void remove_file(const std::string& path) {
    if (unlink(path.c_str()) != 0 && errno != ENOENT && errno != ENOTDIR) throw file_error("remove", path);
}

void remove_tree(const std::string& path) {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
}

void prune_folder(const std::string& folder) { rmdir(folder.c_str()); }

TemporaryFolder::TemporaryFolder(std::string path) : path_(std::move(path)) {
    remove_tree(path_);
    make_folders(path_);
}

TemporaryFolder::TemporaryFolder() : path_((std::filesystem::temp_directory_path() / "cudapack-XXXXXX").string()) {
    if (mkdtemp(path_.data()) == nullptr) throw file_error("create", path_);
}

Descriptor lock_file(const std::string& path, const std::function<void()>& on_wait) {
    for (bool waited = false;; waited = true) {
        make_folders(parent_of(path));
        Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
        if (!file) throw file_error("write", path);
        if (flock(file.get(), LOCK_EX | LOCK_NB) == 0) {
            // The last holder may have removed the file between our open and our lock.
            struct stat status {};
            if (fstat(file.get(), &status) == 0 && status.st_nlink > 0) return file;
        } else if (errno != EWOULDBLOCK) {
            throw file_error("lock", path);
        }
        if (!waited && on_wait) on_wait();
        throw_if_interrupted();
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
}

}  // namespace cudapack
