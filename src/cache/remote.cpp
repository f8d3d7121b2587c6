#include "cudapack/cache/remote.hpp"

#include <fmt/core.h>

#include <chrono>

#include <thread>
#include "cudapack/base/error.hpp"
#include "cudapack/base/path.hpp"
#include "cudapack/os/signals.hpp"

namespace cudapack {
namespace {

constexpr long request_timeout_ms = 5000;
constexpr long slowest_share = 10;  // of the fair speed, which transfers at once have to share
constexpr long fair_latency_ms = 250;
constexpr long patience_ms = 5000;  // for all requests together, beyond a fair latency
constexpr uint64_t stdout_raw_tag = (5U << 3U) | 2U;

std::optional<uint64_t> take_varint(std::string_view& bytes) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
        const auto byte = static_cast<unsigned char>(bytes.front());
        bytes.remove_prefix(1);
        value |= uint64_t{byte & 0x7fU} << shift;
        if (byte < 0x80) return value;
    }
    return std::nullopt;
}

std::string authority_of(const std::string& url) {
    const std::string rest = url.substr(url.find("://") + 3);
    return rest.substr(0, rest.find_first_of("/?#"));
}

/// Without any user name and password.
std::string server_of(const std::string& url) {
    const std::string authority = authority_of(url);
    return authority.substr(authority.rfind('@') + 1);
}

/// Servers ask their clients to try again after these.
bool is_passing_trouble(const HttpResponse& response) {
    return response.was_cut_off || has(std::vector<long>{408, 429, 500, 502, 503, 504}, response.status);
}

HttpResponse request_with_retries(const HttpRequest& request) {
    HttpResponse response = http_request(request);
    for (const int pause_ms : {50, 200, 600}) {
        if (!is_passing_trouble(response) || interrupted()) break;
        std::this_thread::sleep_for(std::chrono::milliseconds(pause_ms));
        response = http_request(request);
    }
    return response;
}

bool is_loopback(const std::string& server) {
    const std::string host = server.substr(0, server.find(':'));
    return host == "localhost" || server.starts_with("[::1]") ||
           (host.starts_with("127.") && host.find_first_not_of("0123456789.") == std::string::npos);
}

}  // namespace

RemoteCache::RemoteCache(RemoteOptions options, Warn warn)
    : options_(std::move(options)), warn_(std::move(warn)), usable_(!options_.url.empty()) {
    if (!usable_) return;
    if (options_.url.starts_with("s3://")) {
        options_.url = bucket_.emplace(options_.url).url();
        options_.token = options_.login = "";
    }
    const bool encrypted = options_.url.starts_with("https://");
    if (!encrypted && !options_.url.starts_with("http://")) {
        throw usage_error({}, "the remote cache's address must start with https://, http:// or s3://");
    }
    options_.token = trim(options_.token);
    if (options_.token.find_first_of("\r\n") != std::string::npos)
        throw usage_error("CUDAPACK_REMOTE_TOKEN", "it holds a line break");
    const bool has_password = contains(authority_of(options_.url), "@");
    // Otherwise the start of the password would pass for the server's name, and be looked up and printed.
    if (std::ranges::count(options_.url, '@') != std::ranges::count(authority_of(options_.url), '@')) {
        throw usage_error({}, "the remote cache's address has an `@` after a `/`, `?` or `#`",
                          "in a password, write those as %2F, %3F and %23; in a path, write `@` as %40");
    }
    if (encrypted || is_loopback(server_of(options_.url))) return;
    if (has_password) {
        throw usage_error({}, "the password in the remote cache's address would cross the network unencrypted",
                          "use an https:// address");
    }
    if (!options_.login.empty() || (bucket_ && bucket_->sends_secret()))
        throw usage_error({}, "the remote cache's password or session token would cross the network unencrypted",
                          "use an https:// address");
    if (!options_.token.empty()) {
        throw usage_error({}, "the remote cache's token would cross the network unencrypted",
                          "use an https:// address, or unset CUDAPACK_REMOTE_TOKEN");
    }
}

void RemoteCache::give_up(const std::string& why) {
    if (usable_.exchange(false))
        warn_(fmt::format("going on without the remote cache at {}: {}", server_of(options_.url), why));
}

HttpResponse RemoteCache::send(Digest key, std::optional<std::string_view> upload) {
    const long transfer_ms = static_cast<long>(upload.value_or("").size() / 1000);  // at a megabyte a second
    HttpRequest request{path_join(options_.url, "ac/" + to_hex(sha256(key.hex()))),
                        upload,
                        {"Expect:"},
                        options_.ca_file,
                        request_timeout_ms + slowest_share * transfer_ms,
                        is_loopback(server_of(options_.url))};
    if (!options_.token.empty()) request.headers.push_back("Authorization: Bearer " + options_.token);
    request.login = options_.login;
    if (bucket_) bucket_->sign(request);
    const auto start = std::chrono::steady_clock::now();
    HttpResponse response = request_with_retries(request);
    const long elapsed_ms =
        std::chrono::duration_cast<std::chrono::milliseconds>(std::chrono::steady_clock::now() - start).count();
    const long fair_ms = fair_latency_ms + transfer_ms + static_cast<long>(response.body.size() / 1000);
    const std::string refusal = bucket_ && response.status / 100 != 2 ? Bucket::refusal(response) : "";
    // To someone who may not list a bucket, S3 does not say that a key is missing.
    const bool is_miss = !upload && (response.status == 404 ? refusal != "NoSuchBucket"
                                                            : response.status == 403 && bucket_ &&
                                                                  (refusal.empty() || refusal == "AccessDenied"));
    if (response.status == 0) {
        give_up(response.problem);
    } else if (response.status / 100 != 2 && !is_miss) {
        give_up(fmt::format("it answered {} to a {}{}", response.status, upload ? "PUT" : "GET",
                            refusal.empty() ? "" : ": " + refusal));
    } else if ((lost_ms_ += std::max(0L, elapsed_ms - fair_ms)) > patience_ms) {
        give_up("it is too slow");
    }
    return response;
}

std::optional<std::string> RemoteCache::get(Digest key) {
    if (!usable_) return std::nullopt;
    const HttpResponse response = send(key, std::nullopt);
    return response.status == 200 ? unwrap_action_result(response.body) : std::nullopt;
}

void RemoteCache::put(Digest key, std::string_view entry) {
    if (usable_ && options_.write) send(key, wrap_as_action_result(entry));
}

std::string wrap_as_action_result(std::string_view entry) {
    std::string message(1, static_cast<char>(stdout_raw_tag));
    uint64_t size = entry.size();
    for (; size >= 0x80; size >>= 7U) message += static_cast<char>((size & 0x7fU) | 0x80U);
    return (message + static_cast<char>(size)).append(entry);
}

std::optional<std::string> unwrap_action_result(std::string_view message) {
    // The server may add fields of its own.
    while (const auto tag = take_varint(message)) {
        const auto number = take_varint(message);
        const bool is_length = (*tag & 7U) == 2;
        if (!number || (is_length && *number > message.size())) break;
        if (*tag == stdout_raw_tag) return std::string(message.substr(0, *number));
        if (is_length) message.remove_prefix(*number);
    }
    return std::nullopt;
}

}  // namespace cudapack
