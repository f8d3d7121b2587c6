#pragma once

#include "cudapack/os/http.hpp"

namespace cudapack {

/// An S3 store, or one like it, as AWS's own variables describe it.
class Bucket {
  public:
    /// `address` is s3://BUCKET/PREFIX.
    explicit Bucket(const std::string& address);

    [[nodiscard]] const std::string& url() const { return url_; }
    [[nodiscard]] bool sends_secret() const { return !session_token_.empty(); }
    /// Without keys it stays anonymous, for a public bucket.
    void sign(HttpRequest& request) const;
    /// Why it refused, as in "SignatureDoesNotMatch".
    static std::string refusal(const HttpResponse& response);

  private:
    std::string url_;
    std::string region_;
    std::string key_id_;
    std::string secret_key_;
    std::string session_token_;
};

}  // namespace cudapack
