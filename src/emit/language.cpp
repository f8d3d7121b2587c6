#include "cudapack/emit/language.hpp"

#include <fmt/core.h>

#include "cudapack/base/path.hpp"
#include "cudapack/model/nvidia.hpp"

namespace cudapack {

Naming::Naming(const Api& api, std::string_view keywords, std::string_view reserved) {
    for (auto& word : split(keywords, " ")) keywords_.insert(std::move(word));
    taken_ = keywords_;
    for (auto& word : split(reserved, " ")) taken_.insert(std::move(word));
    for (const auto& function : api.functions) claim("function " + function.name, function.name);
    for (const auto& record : api.records) claim("type " + record.name, record.name);
    for (const auto& definition : api.enums) claim("type " + definition.name, definition.name);
    for (const auto& definition : api.enums) {
        for (const auto& value : definition.values) {
            claim(definition.name + " " + value.first,
                  definition.is_scoped ? definition.name + "_" + value.first : value.first);
        }
    }
}

void Naming::claim(const std::string& key, std::string name) {
    name = to_identifier(name);
    while (!taken_.insert(name).second) name += '_';
    top_[key] = name;
}

std::string Naming::member(std::string name, const Strings& siblings) const {
    if (!keywords_.contains(name)) return name;
    while (keywords_.contains(name) || has(siblings, name)) name += '_';
    return name;
}

Strings Naming::parameters(const Function& function) const {
    Strings names;
    for (const auto& parameter : function.parameters) {
        // Names with a leading underscore are the generated code's own.
        std::string name =
            parameter.name.substr(std::min(parameter.name.find_first_not_of('_'), parameter.name.size()));
        if (!is_identifier(name)) name.insert(0, "arg");
        const auto is_function = [&] {
            return top_.contains("function " + name) && top_.at("function " + name) == name;
        };
        while ((taken_.contains(name) && !is_function()) || has(names, name)) name += '_';
        names.push_back(name);
    }
    return names;
}

Type byte_array(uint64_t size) { return {Type::Kind::array, size, false, {}, {{Type::Kind::unsigned_integer, 1}}}; }

std::optional<Type> lane_of(const Api& api, const Record& record) {
    if (record.fields.empty() || (record.cuda_header.empty() && !contains(lower(record.name), "complex")))
        return std::nullopt;
    const Type& lane = record.fields[0].type;
    if (!std::all_of(record.fields.begin(), record.fields.end(),
                     [&](const Field& field) { return field.type == lane; }))
        return std::nullopt;
    return lane.name.starts_with("Complex") ? lane_of(api, api.record(lane.name)) : lane;
}

std::string narrow_float_name(const Api& api, const Type& type) {
    // The toolkit's, CUTLASS's and PyTorch's.
    static const std::vector<std::pair<std::string, Strings>> classes = {
        {"float16", {"__half", "half_t", "Half"}},
        {"bfloat16", {"__nv_bfloat16", "bfloat16_t", "BFloat16"}},
        {"float8_e4m3fn", {"__nv_fp8_e4m3", "float_e4m3_t", "Float8_e4m3fn"}},
        {"float8_e5m2", {"__nv_fp8_e5m2", "float_e5m2_t", "Float8_e5m2"}}};
    for (const auto& [name, spellings] : classes) {
        if (!type.is(Type::Kind::record) || !has(spellings, type.name)) continue;
        const Record& record = api.record(type.name);
        if (record.size == (name.ends_with("16") ? 2 : 1) && record.fields.size() == 1 &&
            record.fields[0].type.is(Type::Kind::unsigned_integer))
            return name;
    }
    return {};
}

Element element_of(const Api& api, const Type& type) {
    switch (type.kind) {
        case Type::Kind::boolean: return {"bool"};
        case Type::Kind::character: return {"char"};
        case Type::Kind::signed_integer: return {fmt::format("int{}", type.size * 8)};
        case Type::Kind::unsigned_integer: return {fmt::format("uint{}", type.size * 8)};
        case Type::Kind::floating: return {fmt::format("float{}", type.size * 8)};
        case Type::Kind::pointer: return {"pointer"};
        case Type::Kind::enumeration: return element_of(api, api.enumeration(type.name).underlying);
        case Type::Kind::record: break;
        default: return {};
    }
    if (std::string name = narrow_float_name(api, type); !name.empty()) return {std::move(name)};
    const Record& record = api.record(type.name);
    if (record.name.starts_with("__nv_fp8") && !record.is_opaque) {
        const std::string format = record.name.substr(record.name.rfind('_'));
        return {"float8" + format + (format == "_e4m3" ? "fn" : format == "_e8m0" ? "fnu" : ""), record.size};
    }
    const auto lane = lane_of(api, record);
    return lane ? Element{element_of(api, *lane).name, record.size / api.size_of(*lane)} : Element();
}

std::vector<bool> optional_parameters(const Function& function) {
    const std::vector<Derivation> derived = derivations(function.arrays);
    std::vector<bool> optional;
    for (const auto& [name, type] : function.parameters) {
        const ArrayRule* array = function.array(name);
        const bool is_last = optional.size() + 1 == function.parameters.size();
        optional.push_back((type.is_stream() && (is_last || !function.arrays.empty())) ||
                           (array != nullptr && array->is_output()) ||
                           std::ranges::count(derived, name, &Derivation::parameter) != 0);
    }
    return optional;
}

bool is_padding(const Field& field) { return field.name.starts_with("_pad") && parse_integer(field.name.substr(4)); }

std::vector<Field> padded_fields(const Api& api, const Record& record, const AlignmentOf& alignment_of,
                                 uint64_t own_alignment) {
    std::vector<Field> fields;
    uint64_t end = 0;
    const auto reach = [&](uint64_t offset, uint64_t alignment) {
        if ((end + alignment - 1) / alignment * alignment >= offset) return;
        // Floats leave a small struct in the registers that it would be passed in without them.
        const uint64_t start = record.is_union ? 0 : end;
        const bool floats = start % 4 == 0 && offset % 4 == 0 && record.alignment >= 4;
        const Type filler = floats
                                ? Type{Type::Kind::array, (offset - start) / 4, false, {}, {{Type::Kind::floating, 4}}}
                                : byte_array(offset - start);
        fields.push_back({fmt::format("_pad{}", fields.size()), filler, start});
    };
    for (const auto& field : record.fields) {
        reach(field.offset, record.is_packed ? 1 : alignment_of(field.type));
        fields.push_back(field);
        end = std::max(end, field.offset + api.size_of(field.type));
    }
    reach(record.size, own_alignment);
    return fields;
}

uint64_t plain_alignment(const Api& api, const Type& type, const std::function<bool(const Record&)>& is_bytes) {
    uint64_t alignment = 1;
    std::set<std::string> seen;
    const std::function<void(const Type&)> raise = [&](const Type& part) {
        if (part.is(Type::Kind::array)) return raise(part.inner());
        if (!part.is(Type::Kind::record)) {
            if (!part.is(Type::Kind::c_only)) alignment = std::max(alignment, api.alignment_of(part));
        } else if (seen.insert(part.name).second && !is_bytes(api.record(part.name))) {
            for (const auto& field : api.record(part.name).fields) raise(field.type);
        }
    };
    raise(type);
    return alignment;
}

std::string enumerator_text(const Enum& owner, int64_t value) {
    const uint64_t unused_bits = 64 - 8 * owner.underlying.size;
    const uint64_t shifted = static_cast<uint64_t>(value) << unused_bits;
    return owner.underlying.is(Type::Kind::signed_integer)
               ? std::to_string(static_cast<int64_t>(shifted) >> unused_bits)
               : std::to_string(shifted >> unused_bits);
}

TemplateData common_data(const Artifact& artifact) {
    TemplateData data;
    data.set("name", artifact.name)
        .set("NAME", upper(artifact.name))
        .set("version", artifact.version)
        .set("archs", join(artifact.archs, ", "));
    const std::vector<int> cuda = parse_version(artifact.cuda);
    // cudaStreamPerThread, or the legacy stream.
    data.set("default_stream", artifact.per_thread_stream ? "2" : "0");
    data.set("cuda_minor", std::to_string(cuda.at(1)));
    data.set("cuda", std::to_string(cuda[0]))
        .when("is_library", artifact.is_library())
        .when("is_module", artifact.is_module())
        .when("uses_runtime", artifact.uses_runtime);
    return data.when("late_link", artifact.late_link)
        .when("finds_kernels", artifact.finds_kernels)
        .when("offloads", !artifact.offload.empty());
}

TemplateData defaults_data(const Record& record) {
    Strings bytes;
    for (const uint8_t byte : record.default_bytes) bytes.push_back(std::to_string(byte));
    return TemplateData()
        .set("record", record.name)
        .set("default_bytes", join(bytes, ", "))
        .set("alignment", std::to_string(record.alignment))
        .when("starts_as_zero", record.defaults == Record::Defaults::zero)
        .when("computes_defaults", record.defaults == Record::Defaults::computed)
        .when("has_constant_defaults", record.defaults == Record::Defaults::constant)
        .when("needs_every_field", record.defaults == Record::Defaults::unknown);
}

std::string camel_case(const std::string& name) {
    std::string result;
    for (const auto& word : split(name, "_-")) result += upper(word.substr(0, 1)) + word.substr(1);
    return result;
}

std::vector<NeededLibrary> helper_libraries(const Artifact& artifact) {
    std::vector<NeededLibrary> helpers = artifact.link.libraries;
    std::erase_if(helpers, [](const NeededLibrary& library) {
        return library.path.empty() || library.from_toolkit || find_nvidia_library(library.name) != nullptr;
    });
    return helpers;
}

void add_module_files(const Artifact& artifact, TemplateData& data) {
    Strings roles = {"fatbin"};
    if (!artifact.files.contains("fatbin")) {
        for (auto arch = artifact.archs.rbegin(); arch != artifact.archs.rend(); ++arch)
            roles.push_back("cubin." + *arch);
        roles.emplace_back("ptx");
    }
    for (const auto& role : roles) {
        if (!artifact.files.contains(role)) continue;
        const std::string file = file_name(artifact.files.at(role));
        data.add("files",
                 TemplateData().set("file", file).set("checksum", std::to_string(artifact.checksums.at(file))));
    }
}

}  // namespace cudapack
