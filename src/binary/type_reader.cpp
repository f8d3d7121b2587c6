#include "cudapack/binary/type_reader.hpp"

#include <dwarf.h>
#include <fmt/core.h>

#include <set>

#include "cudapack/base/hash.hpp"
#include "cudapack/binary/typedef_alignments.hpp"

namespace cudapack {
namespace {

using Kind = Type::Kind;

bool has_private_data(const Die& type) {
    const auto children = type.children();
    return std::any_of(children.begin(), children.end(), [&](const Die& child) {
        const uint64_t by_default = type.tag() == DW_TAG_class_type ? DW_ACCESS_private : DW_ACCESS_public;
        return is_data(child) && child.number(DW_AT_accessibility).value_or(by_default) != DW_ACCESS_public;
    });
}

bool has_data(const Die& type) {
    const auto children = type.children();
    return std::any_of(children.begin(), children.end(), is_data);
}

bool is_from_system(const Die& type) {
    return type.file().starts_with("/usr/include/") && cuda_header_of(type).empty();
}

/// Marks each byte of a small struct: 'f' where a floating-point number alone is there, and 'i' for any other data.
void mark_bytes(const Api& types, const Type& type, uint64_t at, std::string& bytes) {
    if (type.is(Kind::record)) {
        for (const auto& field : types.record(type.name).fields)
            mark_bytes(types, field.type, at + field.offset, bytes);
    } else if (type.is(Kind::array)) {
        for (uint64_t i = 0; i < type.size; ++i)
            mark_bytes(types, type.inner(), at + i * types.size_of(type.inner()), bytes);
    } else {
        for (uint64_t i = at; i < at + type.size; ++i)
            bytes.at(i) = type.is(Kind::floating) && bytes.at(i) != 'i' ? 'f' : 'i';
    }
}

Type scalar_of(const Die& type) {
    const uint64_t size = type.number(DW_AT_byte_size).value_or(0);
    const uint64_t encoding = type.number(DW_AT_encoding).value_or(0);
    const bool is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
    if (type.name() == "char") return {Kind::character, 1, false, is_signed ? "" : "unsigned"};
    if (encoding == DW_ATE_boolean) return {Kind::boolean, 1};
    if (encoding == DW_ATE_float)
        return size == 4 || size == 8 ? Type{Kind::floating, size} : Type{Kind::c_only, size, false, type.name()};
    if (size > 8) return {Kind::c_only, size, false, is_signed ? "__int128" : "unsigned __int128"};
    return {is_signed ? Kind::signed_integer : Kind::unsigned_integer, size};
}

/// NVIDIA's compiler gives only the size of an enum, so only a large value shows that it has no sign.
Type integer_that_holds(const Die& enumeration) {
    const uint64_t size = std::clamp<uint64_t>(enumeration.number(DW_AT_byte_size).value_or(4), 1, 8);
    const auto is_large = [&](const Die& value) { return value.enumerator_value() >> (8 * size - 1) > 0; };
    return {std::ranges::any_of(enumeration.children(), is_large) ? Kind::unsigned_integer : Kind::signed_integer,
            size};
}

Type pointer_to(Type pointee) { return {Kind::pointer, 8, false, {}, {std::move(pointee)}}; }

std::string from_global_scope(const std::string& qualified) {
    // An unnamed namespace leaves an empty part.
    return replace_all(replace_all("::" + qualified, "(anonymous namespace)::", ""), "::::", "::");
}

/// Neighbouring bit-fields become one array of the bytes that they occupy.
void add_bit_field(const Die& member, uint64_t base, Record& record) {
    const uint64_t bits = member.number(DW_AT_bit_size).value_or(0);
    const uint64_t unit_end = member.member_offset() * 8 + member.number(DW_AT_byte_size).value_or(0) * 8;
    const uint64_t first =
        member.number(DW_AT_data_bit_offset).value_or(unit_end - member.number(DW_AT_bit_offset).value_or(0) - bits);
    if (record.is_union || record.fields.empty() || !record.fields.back().name.starts_with("bit_fields_")) {
        const Type bytes{Kind::array, 0, false, {}, {{Kind::unsigned_integer, 1}}};
        record.fields.push_back({fmt::format("bit_fields_{}", record.fields.size()), bytes, base + first / 8});
    }
    record.fields.back().type.size = base + (first + bits + 7) / 8 - record.fields.back().offset;
}

}  // namespace

Type TypeReader::read(const std::optional<Die>& type, bool has_c_linkage) {
    const auto real = underlying_type(type);
    const auto object = is_reference(real) ? underlying_type(real->type()) : real;
    if (is_record(object) && !(has_c_linkage && is_reference(real))) {
        const std::string name = scope_of(*object) + object->name();
        const bool declared_only = object->has_own(DW_AT_declaration);
        const std::string why = declared_only        ? "a C++ class"
                                : for_kernels_       ? ""
                                : is_reference(real) ? facts_.why_not_plain(*object)
                                                     : facts_.why_not_by_value(*object);
        // A reference is a pointer to C, which is of use unless only C++ can make what it points to.
        const bool passes_as_pointer =
            is_reference(real) && (declared_only ? !name.starts_with("std::") : !cuda_header_of(*object).empty());
        if (!why.empty() && !passes_as_pointer) throw Inexpressible{"`" + name + "`, " + why};
    }
    Type converted = convert(type, true, {});
    converted.is_const = false;
    if (!for_kernels_ && is_record(real)) check_registers(*real, converted);
    return converted;
}

/// A small struct travels in a register for each eight bytes, of a kind that depends on all that is in them.
void TypeReader::check_registers(const Die& type, const Type& converted) {
    const uint64_t size = types_.size_of(converted);
    if (size > 16) return;
    std::string bytes(size, ' ');
    mark_bytes(types_, converted, 0, bytes);
    for (uint64_t at = 0; at < size; at += 8) {
        const std::string half = bytes.substr(at, 8);
        if (contains(half, "i") || !contains(half, " ")) continue;
        if (facts_.may_have_unnamed_bit_fields(type))
            throw Inexpressible{"`" + converted.name +
                                "`, a struct that may have an unnamed bit-field, on which compilers disagree"};
        // C++ gives it no register if only an empty member is there, and C's padding would take one.
        if (!contains(half, "f") && (at == 0 || types_.alignment_of(converted) < 16))
            throw Inexpressible{"`" + converted.name + "`, a struct with an empty member"};
    }
}

/// Differs for types that C would have to declare differently. Structs behind pointers count by name, which ends
/// cycles.
std::string TypeReader::shape_of(const std::optional<Die>& type, bool is_pointed_to) {
    const auto real = underlying_type(type);
    if (!real) return "void";
    std::string shape = fmt::format("{} {} ", real->tag(), real->name());
    if (is_record(real) && is_pointed_to) return shape;
    if (is_record(real) && shapes_.contains(real->identity())) return shapes_.at(real->identity());
    shape += std::to_string(real->number(DW_AT_byte_size).value_or(0)) + "(";
    const bool holds_its_type = real->tag() == DW_TAG_array_type || real->tag() == DW_TAG_enumeration_type;
    if (real->type()) shape += shape_of(real->type(), is_pointed_to || !holds_its_type);
    for (const Die& child : real->children()) {
        if (is_data(child))
            shape +=
                fmt::format("{}@{}:{}", child.name(), child.member_offset(), child.number(DW_AT_bit_size).value_or(0)) +
                shape_of(child.type(), false);
        if (child.tag() == DW_TAG_formal_parameter) shape += shape_of(child.type(), is_pointed_to);
        if (child.tag() == DW_TAG_enumerator) shape += child.name() + std::to_string(child.enumerator_value());
        if (child.tag() == DW_TAG_subrange_type)
            shape +=
                std::to_string(child.number(DW_AT_count).value_or(child.number(DW_AT_upper_bound).value_or(0) + 1));
    }
    // As a digest, or the text would double with each level of nesting.
    return is_record(real) ? shapes_[real->identity()] = hash_bytes(shape).hex() : shape + ")";
}

Type TypeReader::convert(const std::optional<Die>& type, bool by_value, const std::string& alias) {
    if (!type) return {};
    switch (type->tag()) {
        case DW_TAG_typedef:
            if (type->name() == "size_t") return {Kind::unsigned_integer, 8, false, "size_t"};
            if (type->name() == "uintptr_t" || type->name() == "CUdeviceptr")
                return {Kind::unsigned_integer, 8, false, "uintptr_t"};
            if (const auto named = type->type(); is_record(named) && named->name().empty())
                typedef_names_.emplace(named->identity(), scope_of(*type) + type->name());
            return convert(type->type(), by_value, type->name());
        case DW_TAG_const_type: {
            Type constant = convert(type->type(), by_value, alias);
            for (Type* part = &constant; part != nullptr; part = part->is(Kind::array) ? part->parts.data() : nullptr)
                part->is_const = true;
            return constant;
        }
        case DW_TAG_volatile_type:
        case DW_TAG_restrict_type:
        case DW_TAG_atomic_type: return convert(type->type(), by_value, alias);
        case DW_TAG_base_type:
            if (type->number(DW_AT_encoding) == DW_ATE_complex_float)
                return convert_complex(type->number(DW_AT_byte_size).value_or(0));
            return scalar_of(*type);
        case DW_TAG_unspecified_type: return type->name() == "void" ? Type{} : pointer_to({});
        case DW_TAG_pointer_type:
        case DW_TAG_reference_type:
        case DW_TAG_rvalue_reference_type: return convert_pointer(*type);
        case DW_TAG_array_type: return convert_array(*type, alias);
        case DW_TAG_subroutine_type: return convert_function(*type);
        case DW_TAG_enumeration_type: return convert_enum(*type, alias);
        case DW_TAG_structure_type:
        case DW_TAG_class_type:
        case DW_TAG_union_type: return convert_record(*type, by_value, alias);
        default: throw Inexpressible{"a pointer to a member"};
    }
}

Type TypeReader::convert_pointer(const Die& pointer) {
    try {
        Type pointee = convert(pointer.type(), false, {});
        while (pointee.is(Kind::array) && pointee.size == 0)
            pointee = Type(pointee.inner());  // of a length known only at run time
        if (const auto alignment = alignment_from_typedef(pointer.type())) {
            const Type* element = &pointee;
            while (element->is(Kind::array)) element = &element->inner();
            promised_alignments_[element->name] = std::max(promised_alignments_[element->name], *alignment);
        }
        Type converted = pointer_to(std::move(pointee));
        if (is_reference(pointer)) converted.name = "reference";
        return converted;
    } catch (const Inexpressible&) {
        return pointer_to({});  // C can still hold its address
    }
}

Type TypeReader::convert_array(const Die& array, const std::string& alias) {
    if (array.has_own(DW_AT_GNU_vector)) throw Inexpressible{"a vector of the host compiler's"};
    Type type = convert(array.type(), true, alias);  // C has no arrays of incomplete types
    const auto dimensions = array.children();
    for (auto dimension = dimensions.rbegin(); dimension != dimensions.rend(); ++dimension) {
        const auto last = dimension->number(DW_AT_upper_bound);
        type = {Kind::array, dimension->number(DW_AT_count).value_or(last ? *last + 1 : 0), type.is_const, {}, {type}};
    }
    return type;
}

Type TypeReader::convert_function(const Die& function) {
    Type type{Kind::function, 0, false, {}, {read(function.type())}};
    for (const Die& parameter : function.children()) {
        if (parameter.tag() != DW_TAG_formal_parameter) throw Inexpressible{"a variadic function"};
        type.parts.push_back(read(parameter.type()));
    }
    if (std::any_of(type.parts.begin(), type.parts.end(), [](const Type& part) { return part.is(Kind::c_only); })) {
        throw Inexpressible{"a function of types that only C has"};
    }
    return type;
}

Type TypeReader::convert_enum(const Die& type, const std::string& alias) {
    const std::vector<Die> values = type.children();
    const bool is_scoped = type.has_own(DW_AT_enum_class) || !scope_of(type).empty() ||
                           std::ranges::any_of(values, &Die::has_mangled_name);
    Enum definition{c_name(type, alias), is_scoped || is_from_system(type), !cuda_header_of(type).empty()};
    const auto base = underlying_type(type.type());
    definition.underlying = base ? scalar_of(*base) : integer_that_holds(type);
    if (definition.underlying.is(Kind::character))
        definition.underlying = {definition.underlying.name.empty() ? Kind::signed_integer : Kind::unsigned_integer, 1};
    if (definition.underlying.is(Kind::boolean)) definition.underlying.kind = Kind::unsigned_integer;
    if (definition.underlying.is(Kind::c_only)) return definition.underlying;
    for (const Die& value : values) definition.values.emplace_back(value.name(), value.enumerator_value());
    append_new(types_.enums, {definition});
    return {Kind::enumeration, definition.underlying.size, false, definition.name};
}

/// `float _Complex` is laid out and passed as a struct of two floats.
Type TypeReader::convert_complex(uint64_t size) {
    if (size != 8 && size != 16) return {Kind::c_only, size, false, "long double _Complex"};
    const Type part{Kind::floating, size / 2};
    const Record pair{size == 8 ? "ComplexFloat" : "ComplexDouble", false, false, false, size, size / 2, {},
                      {{"re", part, 0}, {"im", part, size / 2}}};
    append_new(types_.records, {pair});
    return {Kind::record, 0, false, pair.name};
}

/// Finding one reads the unit from its start, and every function that takes the type would ask.
const std::string& TypeReader::scope_of(const Die& type) {
    const auto [known, is_new] = scopes_.try_emplace(type.identity());
    if (is_new) known->second = type.scope();
    return known->second;
}

std::string TypeReader::c_name(const Die& type, const std::string& alias) {
    const std::string own = !type.name().empty() ? type.name() : !alias.empty() ? alias : "Anonymous";
    const std::string qualified = scope_of(type) + own;
    const std::string definition = type.has_own(DW_AT_declaration) ? "" : shape_of(type, false);
    auto& known = by_qualified_name_[qualified];
    for (auto& named : known) {
        if (named.definition.empty()) named.definition = definition;
        if (definition.empty() || named.definition == definition) return named.name;
    }
    std::string name = to_identifier(!alias.empty() && (contains(own, "<") || alias == own + "_t") ? alias : own);
    // A caller may well include the system's own definition too.
    const bool is_systems = is_from_system(type) && name != "_IO_FILE";
    if (is_systems || has(taken_names_, name))
        name = to_identifier(qualified == own && is_systems ? "system_" + own : qualified);
    const std::string stem = name;
    for (int number = 2; has(taken_names_, name); ++number) name = fmt::format("{}{}", stem, number);
    taken_names_.push_back(name);
    known.push_back({name, definition});
    return name;
}

std::map<std::string, std::string> TypeReader::spellings() const {
    std::map<std::string, std::string> spellings;
    for (const auto& [qualified, types] : by_qualified_name_) {
        for (const auto& type : types) spellings[type.name] = qualified;
    }
    return spellings;
}

Record* TypeReader::find_record(const std::string& name) {
    const auto found =
        std::find_if(types_.records.begin(), types_.records.end(), [&](const Record& r) { return r.name == name; });
    return found == types_.records.end() ? nullptr : &*found;
}

Type TypeReader::convert_record(const Die& type, bool by_value, const std::string& alias) {
    const std::string name = c_name(type, alias);
    if (find_record(name) == nullptr)
        types_.records.push_back({.name = name, .is_union = type.tag() == DW_TAG_union_type});
    if (!type.has_own(DW_AT_declaration)) {
        const Die& first = defined_here_.emplace(name, type).first->second;
        if (for_kernels_) kernel_structs_.note_use(name, type, first, facts_);
    }
    if (by_value) {
        lay_out(type, name);
    } else if (find_record(name)->is_opaque &&
               std::none_of(pointed_to_.begin(), pointed_to_.end(),
                            [&](const auto& queued) { return queued.first.same_as(type); })) {
        pointed_to_.emplace_back(type, name);
    }
    return {Kind::record, 0, false, name};
}

void TypeReader::add_fields(const Die& type, uint64_t base, Record& record) {
    for (const Die& member : type.children()) {
        if (!is_data(member)) continue;
        const auto real = underlying_type(member.type());
        if (is_record(real) && !real->has_own(DW_AT_declaration) && !has_data(*real)) continue;
        if (is_base(member)) {
            if (!real || real->has_own(DW_AT_declaration)) throw Inexpressible{"a C++ class"};
            add_fields(*real, base + member.member_offset(), record);
        } else if (member.has_own(DW_AT_bit_size)) {
            add_bit_field(member, base, record);
            record.alignment = std::max(record.alignment, real->number(DW_AT_byte_size).value_or(1));
        } else {
            std::string name = member.name().empty() ? fmt::format("anonymous_{}", record.fields.size())
                                                     : to_identifier(member.name());
            while (std::any_of(record.fields.begin(), record.fields.end(),
                               [&](const Field& field) { return field.name == name; }))
                name += '_';
            Type field = convert(member.type(), true, record.name + "_" + name);
            field.is_const = false;
            const uint64_t natural = types_.alignment_of(field);
            const uint64_t stated = member.number(DW_AT_alignment).value_or(natural);
            const uint64_t offset = base + member.member_offset();
            if (natural >= wide_alignment && stated < natural) record.is_packed = true;
            // Clang says it of the member alone, and even where packing has overruled it.
            if (stated > natural && offset % stated == 0 && record.size % stated == 0)
                record.alignment = std::max(record.alignment, stated);
            record.fields.push_back({name, std::move(field), offset});
        }
    }
}

void TypeReader::lay_out(const Die& type, const std::string& name) {
    // A struct may hold a callback that takes that struct.
    if (!find_record(name)->is_opaque || has(being_laid_out_, name)) return;
    if (type.has_own(DW_AT_declaration)) throw Inexpressible{"`" + type.name() + "`, a C++ class"};
    Record record{name,
                  false,
                  type.tag() == DW_TAG_union_type,
                  false,
                  type.number(DW_AT_byte_size).value_or(0),
                  1,
                  cuda_header_of(type)};
    being_laid_out_.push_back(name);
    try {
        add_fields(type, 0, record);
    } catch (const Inexpressible&) {
        being_laid_out_.pop_back();
        throw;
    }
    being_laid_out_.pop_back();
    if (record.fields.empty()) throw Inexpressible{"`" + type.name() + "`, a struct without data"};
    std::stable_sort(record.fields.begin(), record.fields.end(),
                     [](const Field& a, const Field& b) { return a.offset < b.offset; });
    uint64_t end = 0;
    for (const auto& field : record.fields) {
        if (!record.is_union && field.offset < end) throw Inexpressible{"`" + type.name() + "`, whose members overlap"};
        end = field.offset + types_.size_of(field.type);
        record.alignment = std::max(record.alignment, types_.alignment_of(field.type));
        record.is_packed = record.is_packed || field.offset % types_.alignment_of(field.type) != 0;
    }
    record.is_packed = record.is_packed || record.size % record.alignment != 0;
    const uint64_t stated = type.number(DW_AT_alignment).value_or(1);
    record.alignment = std::max(record.alignment, stated);
    if (record.is_packed) record.alignment = stated >= wide_alignment ? stated : 1;
    *find_record(name) = std::move(record);
}

std::string TypeReader::spelling_of(const Die& type) {
    if (type.name().empty()) {
        const std::string& alias = typedef_names_[type.identity()];
        return alias.empty() || type.is_written_in_c() ? alias : from_global_scope(alias);
    }
    if (type.is_written_in_c()) return (type.tag() == DW_TAG_union_type ? "union " : "struct ") + type.name();
    return from_global_scope((for_kernels_ ? kernel_structs_.scope_of(type) : scope_of(type)) + type.name());
}

void TypeReader::note_questions(const std::string& object, const std::string& name, const Die& type) {
    const Record& record = *find_record(name);
    // Of the toolkit's types only dim3 has defaults, and those are known.
    if (record.is_opaque || !cuda_header_of(type).empty()) return;
    ProbedStruct found{object, spelling_of(type)};
    found.may_have_defaults = facts_.may_have_defaults(type);
    // Debug information does not show packing that leaves every member in its place.
    found.may_be_packed = !for_kernels_ && record.alignment >= wide_alignment && !type.has_own(DW_AT_alignment);
    if (!found.may_have_defaults && !found.may_be_packed) return;
    found.has_own_values = !for_kernels_ || kernel_structs_.is_probed(name, type);
    const auto [known, is_new] = to_probe_.emplace(name, found);
    if (!is_new && !kernel_structs_.scope_of(type).empty() && known->second.spelling != found.spelling)
        known->second = found;
}

void TypeReader::finish_file(const std::string& object) {
    // Laying one out may queue more.
    for (size_t next = 0; next < pointed_to_.size(); ++next) {
        const auto& [type, name] = pointed_to_[next];
        const bool is_handle =
            !facts_.why_not_plain(type).empty() || has_private_data(type) || type.name().starts_with("_IO_");
        if (is_handle && cuda_header_of(type).empty() && !type.name().starts_with("complex<")) continue;
        try {
            lay_out(type, name);
        } catch (const Inexpressible&) {
            continue;  // it stays opaque
        }
    }
    for (const auto& [name, type] : defined_here_) note_questions(object, name, type);
    kernel_structs_.forget_entries();
    pointed_to_.clear();
    defined_here_.clear();
    typedef_names_.clear();
    shapes_.clear();
    scopes_.clear();
    facts_.forget_entries();
}

Defaults TypeReader::defaults() const {
    Defaults defaults{to_probe_, facts_.sources()};
    for (const auto& name : kernel_structs_.ambiguous()) defaults.structs[name] = {};
    return defaults;
}

void TypeReader::add_reachable_types(Api& api) const {
    std::set<std::string> added;
    std::deque<const Type*> later;
    const std::function<void(const Type&)> add = [&](const Type& type) {
        for (const auto& part : type.parts) type.is(Kind::array) ? add(part) : later.push_back(&part);
        if ((!type.is(Kind::record) && !type.is(Kind::enumeration)) || !added.insert(type.name).second) return;
        if (type.is(Kind::enumeration)) return api.enums.push_back(types_.enumeration(type.name));
        const Record& record = types_.record(type.name);
        for (const auto& field : record.fields) add(field.type);
        api.records.push_back(record);
    };
    for (const auto& function : api.functions) {
        add(function.result);
        for (const auto& parameter : function.parameters) add(parameter.type);
    }
    for (; !later.empty(); later.pop_front()) add(*later.front());
    for (auto& record : api.records) {
        if (promised_alignments_.contains(record.name))
            raise_alignment(api, record, promised_alignments_.at(record.name));
    }
}

}  // namespace cudapack
