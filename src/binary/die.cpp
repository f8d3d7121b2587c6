#include "cudapack/binary/die.hpp"

#include <dwarf.h>

#include <cstdlib>

#include <array>
#include <cstring>

#include "cudapack/binary/elf.hpp"
#include "cudapack/binary/names.hpp"
#include "cudapack/model/interface.hpp"

namespace cudapack {

std::string Die::text(unsigned attribute) const {
    Dwarf_Attribute found;
    const char* value = dwarf_formstring(dwarf_attr_integrate(&die_, attribute, &found));
    return value == nullptr ? "" : value;
}

std::optional<uint64_t> Die::number(unsigned attribute) const {
    Dwarf_Attribute found;
    Dwarf_Word value = 0;
    if (dwarf_formudata(dwarf_attr_integrate(&die_, attribute, &found), &value) != 0) return std::nullopt;
    return value;
}

bool Die::has_mangled_name() const {
    return (tag() == DW_TAG_enumeration_type || tag() == DW_TAG_enumerator) && text(DW_AT_name).starts_with("_Z");
}

std::string Die::name() const { return has_mangled_name() ? demangle(text(DW_AT_name)).base() : text(DW_AT_name); }

std::optional<Die> Die::type() const {
    Dwarf_Attribute found;
    Dwarf_Die target;
    if (dwarf_formref_die(dwarf_attr_integrate(&die_, DW_AT_type, &found), &target) == nullptr) return std::nullopt;
    return Die(target);
}

std::vector<Die> Die::children() const {
    std::vector<Die> all;
    Dwarf_Die child;
    for (int status = dwarf_child(&die_, &child); status == 0; status = dwarf_siblingof(&child, &child))
        all.emplace_back(child);
    return all;
}

std::string Die::scope() const {
    if (has_mangled_name()) return demangle(text(DW_AT_name)).scope();
    Dwarf_Attribute found;
    Dwarf_Die declaration = die_;
    dwarf_formref_die(dwarf_attr(&die_, DW_AT_specification, &found), &declaration);
    Dwarf_Die* scopes = nullptr;
    std::string text;
    // The first is the entry itself, and the last its unit.
    for (int i = dwarf_getscopes_die(&declaration, &scopes) - 2; i > 0; --i) text += Die(scopes[i]).name() + "::";
    std::free(scopes);
    return text;
}

std::string Die::file() const {
    const char* path = dwarf_decl_file(&die_);
    if (path == nullptr) return {};
    // An object from the cache names the checkout that compiled it, which may be gone, or hold other text by now.
    Dwarf_Die unit;
    Dwarf_Attribute attribute;
    const char* folder =
        dwarf_formstring(dwarf_attr(dwarf_diecu(&die_, &unit, nullptr, nullptr), DW_AT_comp_dir, &attribute));
    const std::string prefix = std::string(folder == nullptr ? "" : folder) + "/";
    return prefix.size() > 2 && std::string_view(path).starts_with(prefix) ? path + prefix.size() : path;
}

uint64_t Die::line() const {
    const uint64_t line = number(DW_AT_decl_line).value_or(0);
    if (line < first_renumbered_line) return line;
    const std::string pairs = ElfImage(dwarf_getelf(dwarf_cu_getdwarf(die_.cu)), {}).section_bytes(true_lines_section);
    std::array<uint32_t, 2> pair{};
    for (size_t at = 0; at + sizeof pair <= pairs.size(); at += sizeof pair) {
        std::memcpy(pair.data(), pairs.data() + at, sizeof pair);
        if (pair[0] == line) return pair[1];
    }
    return 0;
}

bool Die::is_written_in_c() const {
    Dwarf_Die unit;
    const int language = dwarf_srclang(dwarf_diecu(&die_, &unit, nullptr, nullptr));
    constexpr int c17 = 0x2c;  // which older libdw does not name
    return has(std::vector<int>{DW_LANG_C89, DW_LANG_C, DW_LANG_C99, DW_LANG_C11, c17}, language);
}

uint64_t Die::member_offset() const {
    if (const auto offset = number(DW_AT_data_member_location)) return *offset;
    // NVIDIA's compiler writes DWARF 2, where this is an expression.
    Dwarf_Attribute found;
    Dwarf_Op* operations = nullptr;
    size_t count = 0;
    const bool known =
        dwarf_getlocation(dwarf_attr(&die_, DW_AT_data_member_location, &found), &operations, &count) == 0;
    return known && count == 1 ? operations[0].number : 0;
}

int64_t Die::enumerator_value() const {
    Dwarf_Attribute found;
    Dwarf_Sword value = 0;
    if (dwarf_attr(&die_, DW_AT_const_value, &found) == nullptr) return 0;
    if (dwarf_whatform(&found) == DW_FORM_sdata || dwarf_whatform(&found) == DW_FORM_implicit_const) {
        dwarf_formsdata(&found, &value);
        return value;
    }
    return static_cast<int64_t>(number(DW_AT_const_value).value_or(0));
}

std::optional<Die> underlying_type(std::optional<Die> type) {
    const std::vector<int> wrappers = {DW_TAG_typedef, DW_TAG_const_type, DW_TAG_volatile_type, DW_TAG_restrict_type,
                                       DW_TAG_atomic_type};
    while (type && has(wrappers, type->tag())) type = type->type();
    return type;
}

std::optional<Die> element_type(const std::optional<Die>& type) {
    auto element = underlying_type(type);
    while (element && element->tag() == DW_TAG_array_type) element = underlying_type(element->type());
    return element;
}

bool is_record(const std::optional<Die>& type) {
    return type && has(std::vector<int>{DW_TAG_structure_type, DW_TAG_class_type, DW_TAG_union_type}, type->tag());
}

bool is_reference(const std::optional<Die>& type) {
    return type && (type->tag() == DW_TAG_reference_type || type->tag() == DW_TAG_rvalue_reference_type);
}

bool is_base(const Die& child) {
    // NVIDIA's compiler writes a base as a member.
    return child.tag() == DW_TAG_inheritance || (child.tag() == DW_TAG_member && child.name().starts_with("__b_"));
}

bool is_data(const Die& child) {
    return child.tag() == DW_TAG_inheritance || (child.tag() == DW_TAG_member && !child.has_own(DW_AT_declaration));
}

}  // namespace cudapack
