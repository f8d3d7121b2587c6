#include "cudapack/base/hash.hpp"

#define XXH_INLINE_ALL
#include <fmt/core.h>
#include <nettle/hmac.h>
#include <nettle/sha1.h>
#include <nettle/sha2.h>
#include <xxhash.h>
#include <zlib.h>

namespace cudapack {

std::string Digest::hex() const { return fmt::format("{:016x}{:016x}", high, low); }

Digest hash_bytes(std::string_view bytes) {
    const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
    return {hash.high64, hash.low64};
}

std::string sha256(std::string_view bytes) {
    sha256_ctx context{};
    std::string digest(SHA256_DIGEST_SIZE, '\0');
    sha256_init(&context);
    sha256_update(&context, bytes.size(), reinterpret_cast<const uint8_t*>(bytes.data()));
    sha256_digest(&context, digest.size(), reinterpret_cast<uint8_t*>(digest.data()));
    return digest;
}

std::string sha1(std::string_view bytes) {
    sha1_ctx context{};
    std::string digest(SHA1_DIGEST_SIZE, '\0');
    sha1_init(&context);
    sha1_update(&context, bytes.size(), reinterpret_cast<const uint8_t*>(bytes.data()));
    sha1_digest(&context, digest.size(), reinterpret_cast<uint8_t*>(digest.data()));
    return digest;
}

std::string hmac_sha256(std::string_view key, std::string_view message) {
    hmac_sha256_ctx context{};
    std::string digest(SHA256_DIGEST_SIZE, '\0');
    hmac_sha256_set_key(&context, key.size(), reinterpret_cast<const uint8_t*>(key.data()));
    hmac_sha256_update(&context, message.size(), reinterpret_cast<const uint8_t*>(message.data()));
    hmac_sha256_digest(&context, digest.size(), reinterpret_cast<uint8_t*>(digest.data()));
    return digest;
}

uint32_t crc32_of(std::string_view bytes) {
    return static_cast<uint32_t>(crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

std::string to_hex(std::string_view bytes) {
    std::string text;
    for (const unsigned char byte : bytes) text += fmt::format("{:02x}", byte);
    return text;
}

struct Hasher::State {
    XXH3_state_t xxh;
};

Hasher::Hasher() : state_(std::make_unique<State>()) { XXH3_128bits_reset(&state_->xxh); }
Hasher::~Hasher() = default;

Hasher& Hasher::bytes(std::string_view data) {
    XXH3_128bits_update(&state_->xxh, data.data(), data.size());
    return *this;
}

Hasher& Hasher::field(std::string_view tag, std::string_view value) {
    for (const std::string_view part : {tag, value}) {
        const uint64_t size = part.size();
        bytes({reinterpret_cast<const char*>(&size), sizeof size}).bytes(part);
    }
    return *this;
}

Hasher& Hasher::field(std::string_view tag, Digest value) {
    return field(tag, std::string_view(reinterpret_cast<const char*>(&value), sizeof value));
}

Digest Hasher::digest() const {
    const XXH128_hash_t hash = XXH3_128bits_digest(&state_->xxh);
    return {hash.high64, hash.low64};
}

}  // namespace cudapack
