#include "cudapack/cache/bucket.hpp"

#include <fmt/core.h>

#include <fmt/chrono.h>
#include <ctime>
#include <map>
#include "cudapack/base/error.hpp"
#include "cudapack/base/hash.hpp"
#include "cudapack/base/path.hpp"
#include "cudapack/os/environment.hpp"

namespace cudapack {
namespace {

std::string first_set(const Strings& variables, const std::string& otherwise = {}) {
    for (const auto& name : variables) {
        std::string value(trim(env(name)));
        if (value.find_first_of("\r\n") != std::string::npos) throw usage_error(name, "it holds a line break");
        if (!value.empty()) return value;
    }
    return otherwise;
}

}  // namespace

Bucket::Bucket(const std::string& address)
    : region_(first_set({"AWS_REGION", "AWS_DEFAULT_REGION"}, "us-east-1")),
      key_id_(first_set({"AWS_ACCESS_KEY_ID"})),
      secret_key_(first_set({"AWS_SECRET_ACCESS_KEY"})),
      session_token_(first_set({"AWS_SESSION_TOKEN"})) {
    // Other characters would be escaped in one way for the signature, and perhaps in another by the server.
    Strings parts = split(address.substr(address.find("://") + 3), "/");
    if (parts.empty() || !is_identifier("_" + join(split(join(parts, "") + region_, "-."), "")))
        throw usage_error({},
                          "an S3 address is s3://BUCKET/PREFIX, of letters, digits, `.`, `_` and `-`, as its region is",
                          "the keys go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
    url_ = first_set({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"});
    if (url_.empty()) {
        // AWS's certificate does not cover a bucket with a dot in its name.
        const bool is_host = !contains(parts[0], ".");
        url_ = fmt::format("https://{}s3.{}.amazonaws.com", is_host ? parts[0] + "." : "", region_);
        if (is_host) parts.erase(parts.begin());
    }
    url_ = path_join(url_, join(parts, "/"));
    if (key_id_.empty() != secret_key_.empty())
        throw usage_error({}, "only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set",
                          "set both, or neither for a public bucket");
}

// libcurl can sign too, but before 7.86 it leaves out the headers that S3 needs to be signed.
void Bucket::sign(HttpRequest& request) const {
    if (key_id_.empty()) return;
    const std::string address = request.url.substr(request.url.find("://") + 3);
    const std::string time = fmt::format("{:%Y%m%dT%H%M%SZ}", fmt::gmtime(std::time(nullptr)));
    const std::string content_hash = to_hex(sha256(request.upload.value_or("")));
    std::map<std::string, std::string> headers = {
        {"host", address.substr(0, address.find('/'))}, {"x-amz-content-sha256", content_hash}, {"x-amz-date", time}};
    if (!session_token_.empty()) headers["x-amz-security-token"] = session_token_;

    Strings names;
    std::string lines;
    for (const auto& [name, value] : headers) {
        names.push_back(name);
        lines += fmt::format("{}:{}\n", name, value);
        request.headers.push_back(fmt::format("{}: {}", name, value));
    }
    const std::string canonical_request = join(
        {request.upload ? "PUT" : "GET", address.substr(address.find('/')), "", lines, join(names, ";"), content_hash},
        "\n");
    const Strings scope = {time.substr(0, 8), region_, "s3", "aws4_request"};
    std::string key = "AWS4" + secret_key_;
    for (const auto& part : scope) key = hmac_sha256(key, part);
    const std::string signed_text =
        join({"AWS4-HMAC-SHA256", time, join(scope, "/"), to_hex(sha256(canonical_request))}, "\n");
    request.headers.push_back(
        fmt::format("Authorization: AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={}, Signature={}", key_id_,
                    join(scope, "/"), join(names, ";"), to_hex(hmac_sha256(key, signed_text))));
}

std::string Bucket::refusal(const HttpResponse& response) {
    const std::string_view code = between(response.body, "<Code>", "</Code>");
    return is_identifier(code) ? std::string(code) : "";
}

}  // namespace cudapack
