#pragma once

// What the generators of all languages share.

#include <functional>
#include <set>

#include "cudapack/base/templates.hpp"
#include "cudapack/model/api.hpp"

namespace cudapack {

/// An interface's names in one language. A name that the language, or another name, has taken gets an underscore.
class Naming {
  public:
    /// `keywords` can name nothing; `reserved` can name a field. Both are separated by spaces.
    Naming(const Api& api, std::string_view keywords, std::string_view reserved);

    [[nodiscard]] const std::string& function(const std::string& name) const { return top_.at("function " + name); }
    [[nodiscard]] const std::string& type(const std::string& name) const { return top_.at("type " + name); }
    /// For languages in which enumerators stand at the top level.
    [[nodiscard]] const std::string& enumerator(const Enum& owner, const std::string& name) const {
        return top_.at(owner.name + " " + name);
    }
    [[nodiscard]] std::string member(std::string name, const Strings& siblings = {}) const;
    /// Of a record or an enum. Only a keyword needs the list of the other members, which may be long.
    template <class Owner>
    [[nodiscard]] std::string member_of(const Owner& owner, const std::string& name) const {
        return keywords_.contains(name) ? member(name, owner.member_names()) : name;
    }
    [[nodiscard]] Strings parameters(const Function& function) const;

  private:
    void claim(const std::string& key, std::string name);

    std::set<std::string> keywords_;
    std::set<std::string> taken_;
    std::map<std::string, std::string> top_;
};

/// How a language aligns a type when left to itself.
using AlignmentOf = std::function<uint64_t(const Type&)>;

/// A record's fields, with `_padN` wherever the language would not leave the gap by itself.
std::vector<Field> padded_fields(const Api& api, const Record& record, const AlignmentOf& alignment_of,
                                 uint64_t own_alignment);
/// The alignment in a language that cannot raise it. `is_bytes` tells which records it holds as plain bytes.
uint64_t plain_alignment(const Api& api, const Type& type, const std::function<bool(const Record&)>& is_bytes);
/// The scalar of a vector or complex type, whose arrays serve as arrays of that type.
std::optional<Type> lane_of(const Api& api, const Record& record);
/// How an array holds values of a type: as `lanes` scalars each, of the type that NumPy calls `name`.
struct Element {
    std::string name;  ///< empty for a struct of the user's, and for void
    uint64_t lanes = 1;
};
Element element_of(const Api& api, const Type& type);
/// NumPy's name for a class that holds a float of 16 or 8 bits, or nothing.
std::string narrow_float_name(const Api& api, const Type& type);
/// Which parameters a caller may leave out: with `arrays`, the outputs, the extents that can be read, and streams.
std::vector<bool> optional_parameters(const Function& function);
bool is_padding(const Field& field);
Type byte_array(uint64_t size);
std::string enumerator_text(const Enum& owner, int64_t value);

/// The name, version and flags that every template may use.
TemplateData common_data(const Artifact& artifact);
/// Where a struct's defaults come from.
TemplateData defaults_data(const Record& record);
/// "VecMath" from "vec_math".
std::string camel_case(const std::string& name);
/// Adds `files`: those that a module's launchers try to load, best first.
void add_module_files(const Artifact& artifact, TemplateData& data);

/// The shared libraries that it needs from the user's own folders.
std::vector<NeededLibrary> helper_libraries(const Artifact& artifact);

}  // namespace cudapack
