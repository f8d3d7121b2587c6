#pragma once

// The device program as cicc's front end prints it: plain C, with templates instantiated and constants evaluated.

#include <optional>
#include <unordered_map>

#include "cudapack/driver/lexer.hpp"

namespace cudapack {

struct DeviceFunction {
    std::string_view body;  ///< between its braces; empty if it is only declared
    LineMarker place;       ///< that holds where the body starts
};

struct DeviceProgram {
    /// Each function that it declares. A host function is only called.
    std::unordered_map<std::string_view, DeviceFunction> functions;
    std::vector<std::string_view> kernels;
};

DeviceProgram read_device_program(std::string_view text);

/// A function's body, in which an operator such as `&&` is one token.
class FunctionBody {
  public:
    FunctionBody(const DeviceFunction& function, const DeviceProgram& program);

    [[nodiscard]] size_t size() const { return tokens_.size(); }
    /// Past the end, a token that is nothing.
    [[nodiscard]] Token operator[](size_t at) const { return at < size() ? tokens_[at] : Token(); }
    [[nodiscard]] const LineMarker& place_of(size_t at) const { return places_.at(at); }
    /// The token after the one that closes the bracket at `open`.
    [[nodiscard]] size_t after_brackets(size_t open) const;
    /// The first token from `at` on that is one of `stops` outside all brackets, or closes a bracket opened before.
    [[nodiscard]] size_t next_of(size_t at, std::initializer_list<std::string_view> stops) const;

    /// Of the expression from `first` up to `end`, if it is always the same. Functions that only return a constant
    /// count, since that is how code asks whether it runs on the GPU.
    [[nodiscard]] std::optional<long long> constant_value(size_t first, size_t end, int depth = 0) const;

  private:
    [[nodiscard]] std::optional<long long> value_of_operand(size_t first, size_t end, int depth) const;
    [[nodiscard]] std::optional<long long> returned_constant(int depth) const;

    const DeviceProgram& program_;
    Tokens tokens_;
    std::vector<LineMarker> places_;
    std::vector<size_t> closers_;
};

}  // namespace cudapack
