#pragma once

// Users' doc comments in each language. Whatever they hold stays a comment. Each result is whole lines, or nothing for
// no text.

#include "cudapack/model/api.hpp"

namespace cudapack {

std::string c_comment(const std::string& text, size_t indent = 0);
/// Its examples are in C++, so none of them becomes a test of the crate.
std::string rust_comment(const std::string& text, size_t indent);
/// It is indented once, but lacks its first indent and its last line break.
std::string python_docstring(const std::string& text);
std::string julia_docstring(const std::string& text);

/// Those that are not empty, with a blank line between.
std::string paragraphs(Strings texts);
/// A type's comment and a list of its members', for a language in which a member has none of its own.
std::string doc_with_members(const Docs& docs, const std::string& type, const Strings& members);

/// The same for a struct, which also says if it is opaque.
std::string record_doc(const Docs& docs, const Record& record);

}  // namespace cudapack
