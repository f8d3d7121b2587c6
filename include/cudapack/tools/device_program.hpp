#pragma once

// The device program as cicc's front end prints it: plain C, with templates instantiated and constants evaluated.

#include <unordered_map>

#include "cudapack/base/text.hpp"

namespace cudapack {

/// The words and marks of C, without its literals.
class CodeTokens {
  public:
    /// `marker` is the line marker that holds at its start.
    explicit CodeTokens(std::string_view code = {}, std::string_view marker = {}) : rest_(code), marker_(marker) {}

    /// Empty at the end.
    std::string_view next();
    [[nodiscard]] std::string_view peek() const { return CodeTokens(*this).next(); }
    /// Up to the one that closes the bracket that was just read. Returns what they enclose.
    std::string_view skip_brackets(std::string_view open, std::string_view close);

    [[nodiscard]] std::string_view marker() const { return marker_; }
    [[nodiscard]] bool is_at_arguments() const { return rest_.starts_with('('); }

  private:
    std::string_view take(size_t count);

    std::string_view rest_;
    std::string_view marker_;
};

struct DeviceProgram {
    /// Of each function that it declares. A host function is only called.
    std::unordered_map<std::string_view, CodeTokens> bodies;
    std::vector<std::string_view> kernels;
};
DeviceProgram read_device_program(std::string_view text);

struct DeviceCall {
    std::string_view caller;
    std::string_view callee;
    std::string_view marker;  ///< as `# 3 "k.cu"`
};
/// But for those that a constant rules out, and those on the way to an exception or to the program's end.
std::vector<DeviceCall> calls_by(std::string_view function, const DeviceProgram& program);

}  // namespace cudapack
