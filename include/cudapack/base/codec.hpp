#pragma once

// The binary form of disposable state: cache entries, the journal and stamps. A type lists its fields once, in a
// `fields` member, and that serves both directions. Damaged data, or another version's, reads as nothing.

#include <cstring>
#include <map>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "cudapack/base/hash.hpp"

namespace cudapack {

class Encoder {
  public:
    template <class... T>
    void operator()(const T&... values) {
        (put(values), ...);
    }
    std::string bytes;

  private:
    template <class T>
    void put(const T& value) {
        if constexpr (std::has_unique_object_representations_v<T> || std::is_arithmetic_v<T>) {
            bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
        } else if constexpr (std::is_same_v<T, std::string>) {
            put(uint64_t{value.size()});
            bytes += value;
        } else if constexpr (requires { value.second; }) {
            (*this)(value.first, value.second);
        } else if constexpr (requires { value.size(); }) {
            put(uint64_t{value.size()});
            for (const auto& item : value) put(item);
        } else {
            const_cast<T&>(value).fields(*this);
        }
    }
};

class Decoder {
  public:
    explicit Decoder(std::string_view bytes) : rest_(bytes) {}
    template <class... T>
    void operator()(T&... values) {
        (get(values), ...);
    }
    [[nodiscard]] bool complete() const { return !damaged_ && rest_.empty(); }

  private:
    std::string_view take(uint64_t size) {
        damaged_ = damaged_ || size > rest_.size();
        const std::string_view taken = rest_.substr(0, damaged_ ? 0 : size);
        rest_.remove_prefix(taken.size());
        return taken;
    }
    uint64_t count() {
        uint64_t size = 0;
        get(size);
        return size;
    }
    template <class T>
    void get(T& value) {
        if constexpr (std::is_same_v<T, bool>) {
            value = take(1) == "\1";
        } else if constexpr (std::has_unique_object_representations_v<T> || std::is_arithmetic_v<T>) {
            const std::string_view taken = take(sizeof value);
            if (!damaged_) std::memcpy(&value, taken.data(), sizeof value);
        } else if constexpr (std::is_same_v<T, std::string>) {
            value = take(count());
        } else if constexpr (requires { value.second; }) {
            (*this)(value.first, value.second);
        } else if constexpr (requires { typename T::mapped_type; }) {
            for (uint64_t left = count(); left > 0 && !damaged_; --left) {
                std::pair<typename T::key_type, typename T::mapped_type> item;
                get(item);
                value.insert(value.end(), std::move(item));
            }
        } else if constexpr (requires { value.size(); }) {
            for (uint64_t left = count(); left > 0 && !damaged_; --left) get(value.emplace_back());
        } else {
            value.fields(*this);
        }
    }

    std::string_view rest_;
    bool damaged_ = false;
};

/// Appends a checksum that also covers the program's version.
std::string add_checksum(std::string bytes);
std::optional<std::string_view> verify_checksum(std::string_view bytes);

template <class T>
std::string encode(const T& value) {
    Encoder encoder;
    encoder(value);
    return add_checksum(std::move(encoder.bytes));
}

template <class T>
std::optional<T> decode(std::string_view bytes) {
    const auto body = verify_checksum(bytes);
    if (!body) return std::nullopt;
    Decoder decoder(*body);
    T value{};
    decoder(value);
    if (!decoder.complete()) return std::nullopt;
    return value;
}

}  // namespace cudapack
