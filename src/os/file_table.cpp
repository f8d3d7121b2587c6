#include "cudapack/os/file_table.hpp"

#include <thread>

#include "cudapack/base/path.hpp"

namespace cudapack {
namespace {

constexpr int64_t second_ns = 1'000'000'000;
constexpr int64_t clock_tick_ns = 10'000'000;

/// Whether a further write could still leave the change time as it is.
bool within_tick(const FileStamp& stamp) {
    const int64_t age = file_clock_ns() - stamp.changed_ns;
    const bool whole_seconds = stamp.changed_ns % second_ns == 0;
    return stamp.exists() && age > -clock_tick_ns && age < (whole_seconds ? second_ns : 1);
}

/// Waits out the clock's tick, a few milliseconds, so that any later write shows in the stamp.
FileStamp settled_stamp(const std::string& path) {
    const FileStamp stamp = stamp_of(path);
    while (within_tick(stamp)) std::this_thread::sleep_for(std::chrono::microseconds(500));
    return stamp;
}

/// A plain listing leaves hidden entries out: no glob matches them, and editors make and remove them all the time.
Digest listing_digest(const std::vector<FolderEntry>& entries, Aspect aspect) {
    Hasher hasher;
    for (const auto& entry : entries) {
        if (aspect == Aspect::whole_listing || !entry.name.starts_with('.'))
            hasher.field(entry.is_folder ? "folder" : "file", entry.name);
    }
    return hasher.digest();
}

Digest digest_of(const std::string& path, Aspect aspect, const FileStamp& stamp) {
    if (!stamp.exists()) return {};
    if (aspect == Aspect::listing || aspect == Aspect::whole_listing) return listing_digest(list_folder(path), aspect);
    if (aspect == Aspect::presence || !stamp.is_file()) return {0, stamp.is_folder() ? 1U : 2U};
    if (aspect == Aspect::identity) return hash_bytes({reinterpret_cast<const char*>(&stamp), sizeof stamp});
    return hash_file(path);
}

/// For a file without an earlier stamp, of which only change times can tell. A link that is pointed elsewhere, or a
/// folder that is moved into place, leaves the file's own as it was.
bool changed_between(const std::string& path, const FileStamp& stamp, int64_t from_ns, int64_t to_ns) {
    const auto is_within_span = [&](int64_t changed_ns) {
        return changed_ns >= (changed_ns % second_ns == 0 ? from_ns - from_ns % second_ns : from_ns) &&
               changed_ns <= to_ns + clock_tick_ns;  // a later one is from before the clock was set back
    };
    if (is_within_span(stamp.changed_ns)) return true;
    for (std::string part = path; part != "." && part != "/"; part = parent_of(part)) {
        const FileStamp own = link_stamp_of(part);
        // A new entry sets both of a folder's times, and a move only its change time.
        if (is_within_span(own.changed_ns) && (!own.is_folder() || own.changed_ns != own.modified_ns)) return true;
    }
    return false;
}

}  // namespace

FileSnapshot::Freshness FileSnapshot::refresh() {
    Freshness freshness = Freshness::same;
    for (auto& [seen, stamp] : present) {
        const FileStamp now = stamp_of(seen.path);
        if (now == stamp || (seen.aspect == Aspect::presence && now.mode == stamp.mode)) continue;
        // It was touched, and may be the same. The stamp is taken before the content, so a write in between shows
        // later.
        const FileStamp settled = settled_stamp(seen.path);
        if (digest_of(seen.path, seen.aspect, settled) != seen.digest) return Freshness::changed;
        stamp = settled;
        freshness = Freshness::touched;
    }
    // A name cannot appear without changing its folder, so one `stat` answers for all that a folder lacks.
    for (auto& [folder, absent] : absent_by_folder) {
        if (stamp_of(folder) == absent.folder_stamp) continue;
        const FileStamp settled = settled_stamp(folder);
        for (const auto& name : absent.names) {
            const std::string path = path_join(folder, name);
            if (stamp_of(path).exists() || is_symlink(path)) return Freshness::changed;
        }
        absent.folder_stamp = settled;
        freshness = Freshness::touched;
    }
    return freshness;
}

void FileTable::remember(const FileSnapshot& earlier) {
    const std::lock_guard lock(mutex_);
    for (const auto& [seen, stamp] : earlier.present) {
        if (seen.aspect == Aspect::content) remembered_[seen.path] = {stamp, seen.digest};
    }
}

FileTable::Entry FileTable::entry(const std::string& path, Aspect aspect) {
    Entry known;
    {
        const std::lock_guard lock(mutex_);
        if (const auto found = entries(aspect).find(path); found != entries(aspect).end()) return found->second;
        if (const auto found = remembered_.find(path); found != remembered_.end()) known = found->second;
    }
    // Read without the lock. Two threads may both do it; the first to finish decides for both.
    Entry fresh{aspect == Aspect::presence ? stamp_of(path) : settled_stamp(path), {}, 0};
    const bool unchanged = aspect == Aspect::content && fresh.stamp == known.stamp;
    fresh.digest = unchanged ? known.digest : digest_of(path, aspect, fresh.stamp);
    fresh.observed_ns = file_clock_ns();
    const std::lock_guard lock(mutex_);
    return entries(aspect).emplace(path, fresh).first->second;
}

Digest FileTable::observe(const std::string& path, Aspect aspect) { return entry(path, aspect).digest; }

std::vector<FolderEntry> FileTable::list(const std::string& folder) {
    const Digest observed = observe(folder, Aspect::listing);
    auto listed = list_folder(folder);
    // The caller gets what is there now, which the record of this build would not describe.
    if (!observed.absent() && listing_digest(listed, Aspect::listing) != observed) distrust();
    return listed;
}

bool FileTable::all_hold(const std::vector<Observation>& observations) {
    return std::all_of(observations.begin(), observations.end(),
                       [&](const Observation& seen) { return observe(seen.path, seen.aspect) == seen.digest; });
}

Digest FileTable::observe_output(const std::string& path) {
    // No tick is waited out: the output folder is locked, so nobody else writes it.
    Entry fresh{stamp_of(path), {}, 0};
    std::unique_lock lock(mutex_);
    // A step leaves most of its outputs alone.
    if (const auto known = remembered_.find(path); known != remembered_.end() && known->second.stamp == fresh.stamp) {
        fresh.digest = known->second.digest;
    } else {
        lock.unlock();
        fresh.digest = digest_of(path, Aspect::content, fresh.stamp);
        lock.lock();
    }
    for (auto& table : entries_) table.erase(path);
    entries(Aspect::content)[path] = fresh;
    return fresh.digest;
}

FileTable::Moment FileTable::now() const {
    const std::lock_guard lock(mutex_);
    return {file_clock_ns(), renewals_};
}

bool FileTable::changed_since(const std::string& path, Aspect aspect, Moment start) {
    const Entry seen = entry(path, aspect);
    if (seen.renewal > start.renewals) return true;  // the rule's second case
    // What was absent or a folder cannot have been read. If that has changed, the next build sees it.
    if (aspect == Aspect::presence && (!seen.stamp.exists() || seen.stamp.is_folder())) return false;
    if (stamp_of(path) == seen.stamp) {  // the third
        return seen.observed_ns >= start.clock_ns &&
               changed_between(path, seen.stamp, start.clock_ns, seen.observed_ns);
    }
    Entry fresh{settled_stamp(path)};  // the first
    fresh.digest = digest_of(path, aspect, fresh.stamp);
    fresh.observed_ns = file_clock_ns();
    const std::lock_guard lock(mutex_);
    fresh.renewal = ++renewals_;
    entries(aspect)[path] = fresh;
    trusted_ = false;  // other actions may rest on the old content
    return true;
}

void FileTable::distrust() {
    const std::lock_guard lock(mutex_);
    trusted_ = false;
}

bool FileTable::trusted() const {
    const std::lock_guard lock(mutex_);
    return trusted_;
}

std::vector<Observation> FileTable::observations() const {
    const std::lock_guard lock(mutex_);
    std::vector<Observation> all;
    for (size_t aspect = 0; aspect < entries_.size(); ++aspect) {
        for (const auto& [path, seen] : entries_[aspect])
            all.push_back({path, static_cast<Aspect>(aspect), seen.digest});
    }
    std::sort(all.begin(), all.end());
    return all;
}

FileSnapshot FileTable::snapshot() const {
    FileSnapshot result;
    for (auto& seen : observations()) {
        const std::lock_guard lock(mutex_);
        if (seen.digest.absent()) {
            const auto [slot, is_new] = result.absent_by_folder.try_emplace(parent_of(seen.path));
            if (is_new) slot->second.folder_stamp = stamp_of(slot->first);
            // A stamp that nothing has makes the next build look at each name.
            if (within_tick(slot->second.folder_stamp)) slot->second.folder_stamp = {.size = -1};
            // The folder's stamp says nothing of a name that has appeared since, or of a dangling link's target.
            if (!stamp_of(seen.path).exists() && !is_symlink(seen.path)) {
                slot->second.names.push_back(file_name(seen.path));
                continue;
            }
        }
        // A file whose content is watched is watched for being there too.
        const auto& contents = entries_[static_cast<size_t>(Aspect::content)];
        if (seen.aspect == Aspect::presence && !seen.digest.absent() && contents.contains(seen.path)) continue;
        const FileStamp stamp = entries_[static_cast<size_t>(seen.aspect)].at(seen.path).stamp;
        result.present.push_back({std::move(seen), stamp});
    }
    return result;
}

}  // namespace cudapack
