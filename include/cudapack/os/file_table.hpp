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
    listing,   ///< the names in a folder, but for hidden ones
    whole_listing,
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
    /// A point in a build. The count orders what the clock is too coarse to.
    struct Moment {
        int64_t clock_ns = 0;
        uint64_t renewals = 0;  ///< how many observations had been replaced by then
    };
    [[nodiscard]] Moment now() const;

    /// Saves reading the files whose stamps are still those of the snapshot.
    void remember(const FileSnapshot& earlier);

    /// The first look decides for the whole build. Absent paths give the zero digest.
    Digest observe(const std::string& path, Aspect aspect = Aspect::content);
    bool exists(const std::string& path) { return !observe(path, Aspect::presence).absent(); }
    std::vector<FolderEntry> list(const std::string& folder);
    bool all_hold(const std::vector<Observation>& observations);

    /// For a file that the build itself has just written.
    Digest observe_output(const std::string& path);

    /// The rule for races. A tool's result may be kept only if each path that it read had one state, the one in this
    /// table, from before its key was taken (`start`) until now. This says whether that may be untrue:
    /// 1. The file's stamp is not the table's. It is then observed anew.
    /// 2. It has been observed anew since `start`, for another action, so the key may have the earlier state.
    /// 3. It was first observed after `start`, and it or the way to it has changed since `start`.
    bool changed_since(const std::string& path, Aspect aspect, Moment start);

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
        uint64_t renewal = 0;  ///< its number, if it replaced an earlier observation
    };
    using Entries = std::unordered_map<std::string, Entry>;
    Entries& entries(Aspect aspect) { return entries_.at(static_cast<size_t>(aspect)); }
    Entry entry(const std::string& path, Aspect aspect);

    mutable std::mutex mutex_;
    std::vector<Entries> entries_{static_cast<size_t>(Aspect::whole_listing) + 1};
    Entries remembered_;
    uint64_t renewals_ = 0;
    bool trusted_ = true;
};

}  // namespace cudapack
