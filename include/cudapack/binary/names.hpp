#pragma once

#include "cudapack/base/text.hpp"

namespace cudapack {

/// A symbol, as the source spells it.
struct SourceName {
    std::string qualified;                  ///< "vm::scale<float>"
    std::optional<std::string> parameters;  ///< "float*, int"; nothing for a variable or a C function
    bool is_mangled = false;

    /// "scale"
    [[nodiscard]] std::string base() const;
    /// "vm::"
    [[nodiscard]] std::string scope() const;
    /// "float*" and "int"
    [[nodiscard]] Strings parameter_types() const;
    [[nodiscard]] bool is_global() const { return is_identifier(qualified); }
    [[nodiscard]] std::string spelling() const { return qualified + (parameters ? "(" + *parameters + ")" : ""); }
    /// Whether a `from` such as "vm::add" or "add(const float* x, size_t n)" means this symbol.
    [[nodiscard]] bool is_meant_by(std::string_view from) const;
};

/// As a linker prints it.
std::string readable_name(const std::string& symbol);
/// As in `thrust::THRUST_300001_SM_800_NS::sort`, which no source spells.
bool is_version_namespace(const std::string& word);

SourceName demangle(const std::string& symbol);
/// Takes "f", "ns::f<int>" and "f(float*, int)" apart.
SourceName parse_source_name(std::string_view text);

}  // namespace cudapack
