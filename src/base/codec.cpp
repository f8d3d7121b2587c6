#include "cudapack/base/codec.hpp"

#include "cudapack/base/version.hpp"

namespace cudapack {
namespace {

std::string checksum_of(std::string_view bytes) {
    return Hasher().field("cudapack", version()).bytes(bytes).digest().hex();
}

}  // namespace

std::string_view version() { return CUDAPACK_VERSION; }

std::string add_checksum(std::string bytes) {
    bytes += checksum_of(bytes);
    return bytes;
}

std::optional<std::string_view> verify_checksum(std::string_view bytes) {
    constexpr size_t checksum_size = 2 * sizeof(Digest);
    if (bytes.size() < checksum_size) return std::nullopt;
    const std::string_view body = bytes.substr(0, bytes.size() - checksum_size);
    if (bytes.substr(body.size()) != checksum_of(body)) return std::nullopt;
    return body;
}

}  // namespace cudapack
