#pragma once

// cudafe++ names each unnamed namespace after the source's module id, so two sources' texts differ from the first one
// in a header. In a precompiled header those namespaces get a stand-in of the same length. The rest of the text keeps
// the true name, for which it gets an alias, and the true name is put into the object afterwards.

#include <optional>

#include "cudapack/base/text.hpp"

namespace cudapack {

class UnnamedNamespaces {
  public:
    UnnamedNamespaces() = default;
    explicit UnnamedNamespaces(std::string_view host_text);

    /// Of the same length, with the stand-in.
    [[nodiscard]] std::string neutral(std::string_view text) const;
    /// Whether no namespace is open on both sides of `offset`, where it would have two names, and the program cannot
    /// compute anything from the stand-in, such as the hash of a type's name.
    [[nodiscard]] bool can_cut_at(size_t offset) const;
    /// The declarations by which the text after `offset` finds the namespaces before it.
    [[nodiscard]] std::string aliases_at(size_t offset) const;
    /// Nothing if the compiler has copied the stand-in in pieces, as it may for the name of a type.
    [[nodiscard]] std::optional<std::string> with_true_name(std::string_view object) const;

  private:
    struct Namespace {
        std::string parent;  // as in `::torch::jit::`
        size_t first_opened;
        size_t last_opened;
    };

    std::string name_;
    std::string stand_in_;
    std::vector<Namespace> namespaces_;
    size_t last_cut_ = std::string_view::npos;
};

}  // namespace cudapack
