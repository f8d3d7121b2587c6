#include "cudapack/binary/typedef_alignments.hpp"

#include <dwarf.h>
#include <fmt/core.h>

#include "cudapack/base/error.hpp"

namespace cudapack {
namespace {

/// Clang leaves a member's alignment unsaid on the struct that holds it.
uint64_t stated_alignment(const Die& record) {
    uint64_t alignment = record.number(DW_AT_alignment).value_or(1);
    for (const Die& member : record.children()) {
        if (!is_data(member)) continue;
        alignment = std::max(alignment, member.number(DW_AT_alignment).value_or(1));
        if (const auto part = element_type(member.type()); is_record(part))
            alignment = std::max(alignment, stated_alignment(*part));
    }
    return alignment;
}

bool is_the_record(const Type& type, const Record& record) {
    return type.is(Type::Kind::array) ? is_the_record(type.inner(), record)
                                      : type.is(Type::Kind::record) && type.name == record.name;
}

/// Whether a callback anywhere in this type takes or returns the record.
bool has_callback_with(const Type& type, const Record& record) {
    return std::ranges::any_of(type.parts, [&](const Type& part) {
        return (type.is(Type::Kind::function) && is_the_record(part, record)) || has_callback_with(part, record);
    });
}

/// An argument's place on the stack follows the struct's own alignment, and so may a member's offset.
bool needs_own_alignment(const Api& api, const Record& record, uint64_t alignment) {
    const auto passes_it = [&](const Type& type) {
        return is_the_record(type, record) || has_callback_with(type, record);
    };
    for (const auto& function : api.functions) {
        if (passes_it(function.result) || std::ranges::any_of(function.parameters, passes_it, &Parameter::type))
            return true;
    }
    for (const auto& holder : api.records) {
        for (const auto& field : holder.fields) {
            const bool is_aligned = holder.alignment >= alignment && field.offset % alignment == 0;
            if ((is_the_record(field.type, record) && !is_aligned) || has_callback_with(field.type, record))
                return true;
        }
    }
    return record.size % alignment != 0;
}

}  // namespace

std::optional<uint64_t> alignment_from_typedef(std::optional<Die> type) {
    const auto record = element_type(type);
    if (!is_record(record)) return std::nullopt;
    // A typedef of an array aligns only its first element.
    while (underlying_type(type)->tag() == DW_TAG_array_type) type = underlying_type(type)->type();
    while (!type->has_own(DW_AT_alignment) && !type->same_as(*record)) type = type->type();
    const uint64_t alignment = type->number(DW_AT_alignment).value_or(1);
    if (alignment < wide_alignment || alignment <= stated_alignment(*record)) return std::nullopt;
    return alignment;
}

void raise_alignment(Api& api, Record& record, uint64_t alignment) {
    if (record.is_opaque || record.alignment >= alignment) return;
    if (needs_own_alignment(api, record, alignment)) {
        throw failure(
            fmt::format("only a typedef aligns `{0}` to {1} bytes, and the bindings have one alignment for a "
                        "struct; write `struct __attribute__((aligned({1})))` on its definition",
                        record.name, alignment));
    }
    record.alignment = alignment;
}

}  // namespace cudapack
