#pragma once

// cicc reads host code too, and device code that the file does not use, so an edit to either changes its input. Its PTX
// is reused only if two things that are worked out independently both stay the same:
// 1. The source text, but for the definitions of plain host functions, and of device functions whose names the device
//    program does not have. This has every attribute and pragma of the code that is used, as it was written, whether or
//    not cicc would print it.
// 2. The device program as cicc's own front end prints it, in C, with templates instantiated and constants evaluated.
//    This has all that the other functions can do to device code: launch another instance, win an overload, or yield a
//    constant or a type.

#include "cudapack/base/hash.hpp"
#include "cudapack/base/text.hpp"

namespace cudapack {

class DeviceText {
  public:
    explicit DeviceText(std::string_view preprocessed);

    /// Of the text that counts whatever the device program is.
    [[nodiscard]] Digest outline() const { return outline_; }
    /// Of the file that `--gen_device_file_name` names, apart from where in the text each thing stood, and of the
    /// functions that it uses.
    [[nodiscard]] Digest used_by(std::string_view device_program) const;

  private:
    struct Function {
        Strings names;
        Digest text;
    };

    Digest outline_;
    std::vector<Function> device_functions_;
};

}  // namespace cudapack
