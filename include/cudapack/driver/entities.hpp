#pragma once

// The functions and types that one file declares, as its text shows them. Macros are not expanded, so what a macro
// declares is not found.

#include "cudapack/base/text.hpp"

namespace cudapack {

struct Entity {
    enum class Kind : uint8_t { function, type, member };

    Kind kind = Kind::function;
    /// With its namespaces and classes, unless it has C linkage. A member is a field or an enumerator.
    std::string name;
    std::string doc;
    // Of a function.
    std::string parameters;  ///< without their defaults
    bool has_body = false;
    bool is_private = false;  ///< it is static, and no kernel
    bool is_for_device = false;
    bool has_c_linkage = false;

    void fields(auto& io) { io(kind, name, doc, parameters); }
};
using Entities = std::vector<Entity>;

Entities declared_entities(std::string_view text);

}  // namespace cudapack
