#pragma once

#include <atomic>
#include <functional>

#include "cudapack/base/hash.hpp"
#include "cudapack/cache/bucket.hpp"

namespace cudapack {

using Warn = std::function<void(const std::string&)>;

struct RemoteOptions {
    std::string url;
    bool write = false;
    std::string token;
    std::string ca_file;
    std::string login;  ///< USER:PASSWORD
};

/// A cache behind HTTP GET and PUT. After trouble that a few more tries do not mend, it warns, and is not asked again
/// in this build.
class RemoteCache {
  public:
    RemoteCache(RemoteOptions options, Warn warn);

    std::optional<std::string> get(Digest key);
    void put(Digest key, std::string_view entry);

  private:
    HttpResponse send(Digest key, std::optional<std::string_view> upload);
    void give_up(const std::string& why);

    RemoteOptions options_;
    std::optional<Bucket> bucket_;
    Warn warn_;
    std::atomic<bool> usable_;
    std::atomic<long> lost_ms_ = 0;
};

/// bazel-remote stores under /ac/ only what parses as an ActionResult, so entries travel as one's `stdout_raw`.
std::string wrap_as_action_result(std::string_view entry);
std::optional<std::string> unwrap_action_result(std::string_view message);

}  // namespace cudapack
