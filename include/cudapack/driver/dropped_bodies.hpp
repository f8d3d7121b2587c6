#pragma once

// Half of a front end's time behind large headers goes to the bodies of host functions, and to the templates that they
// instantiate. Neither cicc nor cudafe++ has any use for those of system headers, which hold no device code, have no
// launch to rewrite and get no warnings. So both read a mark in place of each body, and the bodies are put back into
// what cudafe++ writes. Every declaration stays, so no name can come to mean something else. The host compiler sees
// every body, and instantiates all that it would have.
//
// What a body could still have done for the device is ruled out, or else noticed, and then the file is compiled whole:
// - It could have instantiated a kernel. The host compiler then finds no stub for that instance, and is made to fail.
//   A module has no host compile, so it keeps all its bodies.
// - It could have been the only one to use a kernel, which a device link then leaves out. So a file that is compiled
//   separately keeps all its bodies.
// - It could have instantiated a variable of the device. A text that has such a template keeps all its bodies.
// - It could have been device code after all. Its mark is then in the device program.
// - It could have used a name that matters to the front ends. needed_bodies.hpp keeps such a body.

#include <set>

#include "cudapack/base/text.hpp"

namespace cudapack {

struct DroppedBodies {
    Strings bodies;               ///< by the numbers in their marks, each with a line marker
    std::set<std::string> files;  ///< that they are from

    /// Nothing if cudafe++ has written a mark in a form that is not known.
    [[nodiscard]] std::optional<std::string> put_back(std::string_view host_text) const;
    /// False only if the first error is one of plain C++, in another file than these.
    [[nodiscard]] bool may_have_caused(std::string_view messages) const;
};

struct ShortenedText {
    std::string text;
    DroppedBodies dropped;
};

/// Nothing if the text must keep its bodies. Otherwise, which of them go depends only on the text before them.
std::optional<ShortenedText> without_host_bodies(std::string_view preprocessed);
/// The same, and nothing if too little would be gained.
std::optional<ShortenedText> drop_host_bodies(std::string_view preprocessed);

bool has_dropped_body(std::string_view device_program);

/// cudafe++'s output, such that it does not compile if it uses an instance of a kernel that cicc has not seen.
/// Nothing if a kernel's template is written in a form that is not known.
std::optional<std::string> refusing_lost_kernels(std::string_view host_text);

}  // namespace cudapack
