#pragma once

// Which bodies of host functions the front ends must read after all; see dropped_bodies.hpp. A body is needed if it
// names one of these:
// - A kernel, or a variable of the device.
// - Something that the source itself declares. The front ends would warn that nothing uses it.
// - A template that takes addresses on the device. Instances are laid out in the order in which they are first used,
//   and a kernel's machine code holds those addresses.
// - A template that names one of these in turn.

#include "cudapack/driver/declarations.hpp"

namespace cudapack {

class NeededBodies {
  public:
    /// Takes the declarations in their order. False if every body of the text is needed.
    bool note(const Declaration& declaration);
    [[nodiscard]] bool includes(std::span<const Token> body) const;

  private:
    bool note_device_variable(const Declaration& declaration);
    void note_names_in_source(const Declaration& declaration);
    void note_template(const Declaration& function);

    std::unordered_set<std::string_view> names_;
};

}  // namespace cudapack
