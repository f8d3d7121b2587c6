#pragma once

#include "cudapack/cache/remote.hpp"

namespace cudapack {

struct CacheOptions {
    std::string folder;  ///< empty for no cache
    uint64_t size_limit = uint64_t{5} << 30;
    RemoteOptions remote;

    /// From the CUDAPACK_CACHE_* and CUDAPACK_REMOTE_* variables.
    static CacheOptions from_environment();
};

struct CacheStats {
    uint64_t entries = 0;
    uint64_t bytes = 0;
};

/// Values by key, shared between projects and processes. Each is one file, compressed and checksummed together with
/// its key, so whatever has happened to that file, it is the value or a miss. No fault of the store fails a build.
class Store {
  public:
    enum class Reach { here, remote, anywhere };

    Store(CacheOptions options, const Warn& warn);

    std::optional<std::string> get(Digest key, Reach reach = Reach::anywhere);
    void put(Digest key, std::string_view value, Reach reach = Reach::anywhere);

    /// Counts what this process has added, and evicts the entries unused for longest if the limit is passed.
    void trim();
    [[nodiscard]] CacheStats stats() const;
    /// Removes the entries and nothing else, whatever shares the folder.
    CacheStats clean();
    [[nodiscard]] const CacheOptions& options() const { return options_; }

  private:
    [[nodiscard]] std::string root() const;
    [[nodiscard]] std::string path_of(Digest key) const;
    [[nodiscard]] Strings own_files() const;
    void write(Digest key, std::string_view entry);
    uint64_t evict();

    CacheOptions options_;
    Warn warn_;
    RemoteCache remote_;
    std::atomic<uint64_t> added_ = 0;
    std::atomic<bool> writable_;
};

std::string pack_entry(Digest key, std::string_view value);
std::optional<std::string> unpack_entry(Digest key, std::string_view entry);

}  // namespace cudapack
