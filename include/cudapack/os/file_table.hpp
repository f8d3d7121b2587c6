#pragma once

// Everything that a build learns from the disk goes through this table, absences included. So the table can tell
// the next build, without a plan, that nothing has changed. Stamps are compared for equality and never ordered.

#include <map>
#include <mutex>
#include <unordered_map>

#include "cudapack/os/files.hpp"

namespace cudapack {

/// The property of a path on which something depends.
enum class Aspect : uint8_t {
    content,
    presence,  ///< only whether it exists
    identity,  ///< its stamp: for programs and libraries, which are large and are replaced whole
    listing,   ///< the names in a folder
};

struct Observation {
    std::string path;
    Aspect aspect = Aspect::content;
    Digest digest;

    auto operator<=>(const Observation&) const = default;
    void fields(auto& io) { io(path, aspect, digest); }
};

/// The table as it is stored.
struct FileSnapshot {
    struct Present {
        Observation seen;
        FileStamp stamp;
        void fields(auto& io) { io(seen, stamp); }
    };
    /// One look at the folder vouches for all of its absent names.
    struct Absent {
        FileStamp folder_stamp;
        Strings names;
        void fields(auto& io) { io(folder_stamp, names); }
    };
    std::vector<Present> present;
    std::map<std::string, Absent> absent_by_folder;

    void fields(auto& io) { io(present, absent_by_folder); }

    enum class Freshness { same, touched, changed };
    /// `touched`: only stamps differed, and they have been renewed here.
    Freshness refresh();
};

class FileTable {
  public:
    /// Saves reading the files whose stamps are still those of the snapshot.
    void remember(const FileSnapshot& earlier);

    /// The first look decides for the whole build. Absent paths give the zero digest.
    Digest observe(const std::string& path, Aspect aspect = Aspect::content);
    bool exists(const std::string& path) { return !observe(path, Aspect::presence).absent(); }
    std::vector<FolderEntry> list(const std::string& folder);
    bool all_hold(const std::vector<Observation>& observations);

    /// For a file that the build itself has just written.
    Digest observe_output(const std::string& path);

    /// Whether a tool that started at `start_ns` and has ended can have read anything but what was observed.
    /// If so, the path is observed anew.
    bool changed_since(const std::string& path, Aspect aspect, int64_t start_ns);

    /// The build depends on something that no file shows, so a snapshot does not vouch for it.
    void distrust();
    [[nodiscard]] bool trusted() const;
    [[nodiscard]] std::vector<Observation> observations() const;
    [[nodiscard]] FileSnapshot snapshot() const;

  private:
    struct Entry {
        FileStamp stamp;
        Digest digest;
        int64_t observed_ns = 0;
    };
    using Entries = std::unordered_map<std::string, Entry>;
    Entries& entries(Aspect aspect) { return entries_.at(static_cast<size_t>(aspect)); }
    Entry entry(const std::string& path, Aspect aspect);

    mutable std::mutex mutex_;
    std::vector<Entries> entries_{4};
    Entries remembered_;
    bool trusted_ = true;
};

}  // namespace cudapack
