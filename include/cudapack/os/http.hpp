#pragma once

#include <functional>

#include "cudapack/base/text.hpp"

namespace cudapack {

struct HttpRequest {
    std::string url;
    std::optional<std::string_view> upload;  ///< a PUT if set, else a GET
    Strings headers;
    std::string ca_file;
    /// It grows with what has been downloaded, so a large answer has the time that it needs. Zero for no limit.
    long timeout_ms = 0;
    bool skips_proxy = false;        ///< a proxy would read the credentials that are sent to this machine unencrypted
    std::string login;               ///< USER:PASSWORD, for Basic authentication
    bool follows_redirects = false;  ///< never with credentials, which must reach the named server alone
    /// Hears how many bytes have come, and how many there will be, or zero if the server does not say.
    std::function<void(uint64_t received, uint64_t expected)> on_progress;
};

struct HttpResponse {
    long status = 0;  ///< zero if no answer came
    std::string body;
    std::string problem;
    bool was_cut_off = false;  ///< the server closed the connection before it had answered
};

HttpResponse http_request(const HttpRequest& request);

}  // namespace cudapack
