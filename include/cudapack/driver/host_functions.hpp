#pragma once

#include <unordered_set>

#include "cudapack/driver/lexer.hpp"

namespace cudapack {

/// What a preprocessed source says of the functions that the device program calls without declaring them. Reading it
/// takes a while, so that is left until a name alone cannot answer.
class HostFunctions {
  public:
    explicit HostFunctions(std::string_view preprocessed) : preprocessed_(preprocessed) {}

    /// Whether it is the host's, rather than one that the compiler itself provides on the GPU.
    bool is_hosts(std::string_view symbol);
    /// Whether it ends the program or throws. Libraries have many such checks, and without them correct code still
    /// gives the right result.
    bool never_returns(std::string_view symbol);

  private:
    void read();
    /// Returns the name of the function that the statement declares, or nothing.
    std::string_view note_declaration(const Tokens& statement);

    std::string_view preprocessed_;
    bool is_read_ = false;
    std::unordered_set<std::string_view> declared_;
    std::unordered_set<std::string_view> on_device_;
    std::unordered_set<std::string_view> never_returning_;
};

}  // namespace cudapack
