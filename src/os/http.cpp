#include "cudapack/os/http.hpp"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <dlfcn.h>

#include <chrono>
#include <memory>

#include "cudapack/os/signals.hpp"

namespace cudapack {
namespace {

constexpr size_t largest_body = size_t{1} << 30;

// libcurl and its thirty dependencies take longer to load than a whole build with nothing to do, so it is loaded
// at the first request.
void* libcurl() {
    static void* const library = [] {
        void* loaded = dlopen("libcurl.so.4", RTLD_NOW | RTLD_LOCAL);
        if (loaded != nullptr) {
            reinterpret_cast<decltype(&curl_global_init)>(dlsym(loaded, "curl_global_init"))(CURL_GLOBAL_DEFAULT);
        }
        return loaded;
    }();
    return library;
}

#define LOADED(function) reinterpret_cast<decltype(&(function))>(dlsym(libcurl(), #function))

size_t collect_body(char* data, size_t /*one*/, size_t size, void* destination) {
    auto& body = *static_cast<std::string*>(destination);
    body.append(data, size);
    return body.size() > largest_body ? 0 : size;
}

struct Transfer {
    std::chrono::steady_clock::time_point start;
    const HttpRequest& request;
};

/// A result other than zero stops the transfer.
int watch_transfer(void* data, curl_off_t expected, curl_off_t downloaded, curl_off_t, curl_off_t) {
    constexpr curl_off_t fewest_bytes_a_millisecond = 100;
    const auto& [start, request] = *static_cast<const Transfer*>(data);
    if (request.on_progress) request.on_progress(static_cast<uint64_t>(downloaded), static_cast<uint64_t>(expected));
    const std::chrono::milliseconds allowed(request.timeout_ms + downloaded / fewest_bytes_a_millisecond);
    const bool is_overdue = request.timeout_ms > 0 && std::chrono::steady_clock::now() - start > allowed;
    return interrupted() || is_overdue ? 1 : 0;
}

}  // namespace

HttpResponse http_request(const HttpRequest& request) {
    if (libcurl() == nullptr) return {0, {}, "libcurl.so.4 is not installed"};
    // One handle a thread keeps its connection alive.
    thread_local const std::unique_ptr<CURL, void (*)(CURL*)> handle(LOADED(curl_easy_init)(),
                                                                     LOADED(curl_easy_cleanup));
    const auto set = [&](CURLoption option, auto value) { LOADED(curl_easy_setopt)(handle.get(), option, value); };
    LOADED(curl_easy_reset)(handle.get());

    curl_slist* headers = LOADED(curl_slist_append)(nullptr, "Content-Type: application/octet-stream");
    for (const auto& header : request.headers) headers = LOADED(curl_slist_append)(headers, header.c_str());
    HttpResponse response;
    set(CURLOPT_URL, request.url.c_str());
    set(CURLOPT_HTTPHEADER, headers);
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_CONNECTTIMEOUT_MS, request.timeout_ms);
    set(CURLOPT_WRITEFUNCTION, collect_body);
    set(CURLOPT_WRITEDATA, &response.body);
    set(CURLOPT_NOPROGRESS, 0L);
    Transfer transfer{std::chrono::steady_clock::now(), request};
    set(CURLOPT_XFERINFOFUNCTION, watch_transfer);
    set(CURLOPT_XFERINFODATA, &transfer);
    set(CURLOPT_FOLLOWLOCATION, request.follows_redirects ? 1L : 0L);
    set(CURLOPT_MAXREDIRS, 20L);
    // A transfer with no time limit still ends when nothing has come for a minute.
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(CURLOPT_LOW_SPEED_TIME, 60L);
    if (!request.login.empty()) set(CURLOPT_USERPWD, request.login.c_str());
    if (request.skips_proxy) set(CURLOPT_PROXY, "");
    if (!request.ca_file.empty()) set(CURLOPT_CAINFO, request.ca_file.c_str());
    if (request.upload) {
        set(CURLOPT_CUSTOMREQUEST, "PUT");
        set(CURLOPT_POSTFIELDS, request.upload->data());
        set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.upload->size()));
    }
    const CURLcode code = LOADED(curl_easy_perform)(handle.get());
    LOADED(curl_slist_free_all)(headers);
    if (code == CURLE_ABORTED_BY_CALLBACK) return {0, {}, LOADED(curl_easy_strerror)(CURLE_OPERATION_TIMEDOUT)};
    const bool was_cut_off =
        code == CURLE_GOT_NOTHING || code == CURLE_RECV_ERROR || code == CURLE_SEND_ERROR || code == CURLE_PARTIAL_FILE;
    if (code != CURLE_OK) return {0, {}, LOADED(curl_easy_strerror)(code), was_cut_off};
    LOADED(curl_easy_getinfo)(handle.get(), CURLINFO_RESPONSE_CODE, &response.status);
    return response;
}

}  // namespace cudapack
