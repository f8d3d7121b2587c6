#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace cudapack {

/// A 128-bit XXH3 value. The zero digest stands for a file that is absent.
struct Digest {
    uint64_t high = 0;
    uint64_t low = 0;

    auto operator<=>(const Digest&) const = default;
    [[nodiscard]] bool absent() const { return high == 0 && low == 0; }
    [[nodiscard]] std::string hex() const;
};

Digest hash_bytes(std::string_view bytes);
/// Raw bytes. Only for formats that prescribe SHA-256.
std::string sha256(std::string_view bytes);
/// Raw bytes. Only for git's names of trees, by which Julia knows an artifact.
std::string sha1(std::string_view bytes);
/// For bindings, since every language has it or can write it in a line.
uint32_t crc32_of(std::string_view bytes);
std::string to_hex(std::string_view bytes);

class Hasher {
  public:
    Hasher();
    ~Hasher();

    Hasher& bytes(std::string_view data);
    /// Tagged and sized, so that no two different sequences of fields hash alike.
    Hasher& field(std::string_view tag, std::string_view value);
    Hasher& field(std::string_view tag, Digest value);
    [[nodiscard]] Digest digest() const;

  private:
    struct State;
    std::unique_ptr<State> state_;
};

/// Raw bytes.
std::string hmac_sha256(std::string_view key, std::string_view message);

}  // namespace cudapack
