#include "cudapack/model/description.hpp"

#include "cudapack/base/error.hpp"
#include "cudapack/base/hash.hpp"
#include "cudapack/model/json.hpp"

namespace cudapack {

NLOHMANN_JSON_SERIALIZE_ENUM(Type::Kind, {{Type::Kind::nothing, "void"},
                                          {Type::Kind::boolean, "bool"},
                                          {Type::Kind::character, "char"},
                                          {Type::Kind::signed_integer, "int"},
                                          {Type::Kind::unsigned_integer, "uint"},
                                          {Type::Kind::floating, "float"},
                                          {Type::Kind::pointer, "pointer"},
                                          {Type::Kind::array, "array"},
                                          {Type::Kind::function, "function"},
                                          {Type::Kind::record, "record"},
                                          {Type::Kind::enumeration, "enum"},
                                          {Type::Kind::c_only, "c-only"}})

// Types make up most of NAME.json, so their defaults are left out.
static void to_json(nlohmann::json& json, const Type& type) {
    json["kind"] = type.kind;
    if (type.size != 0) json[type.is(Type::Kind::array) ? "count" : "size"] = type.size;
    if (type.is_const) json["const"] = true;
    if (!type.name.empty()) json["name"] = type.name;
    for (const auto& part : type.parts) to_json(json["of"].emplace_back(), part);
}

static void from_json(const nlohmann::json& json, Type& type) {
    json.at("kind").get_to(type.kind);
    type.size = json.value(type.is(Type::Kind::array) ? "count" : "size", uint64_t{0});
    type.is_const = json.value("const", false);
    type.name = json.value("name", "");
    if (!json.contains("of")) return;
    for (const auto& part : json["of"]) from_json(part, type.parts.emplace_back());
}

NLOHMANN_JSON_SERIALIZE_ENUM(Record::Defaults, {{Record::Defaults::zero, "zero"},
                                                {Record::Defaults::computed, "computed"},
                                                {Record::Defaults::constant, "constant"},
                                                {Record::Defaults::unknown, "unknown"}})

// What an earlier version did not write has its default.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Field, name, type, offset)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Record, name, is_opaque, is_union, is_packed, size, alignment,
                                                cuda_header, fields, defaults, default_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Enum, name, is_scoped, from_toolkit, underlying, values)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Parameter, name, type)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Function, name, symbol, result, parameters, is_variadic, checked,
                                                has_signature, problem, arrays)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Api, functions, variables, records, enums)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(NeededLibrary, name, path, soname, from_toolkit, version)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LinkNeeds, libraries, run_path)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Docs, functions, types, members)

#define CUDAPACK_ARTIFACT_FIELDS                                                                                       \
    name, package, version, kind, cuda, archs, rdc, uses_runtime, finds_kernels, late_link, offload, files, api, link, \
        lto, per_thread_stream, checksums, target, glibc, provides, import_name, python_tag, sealed, imports, group,   \
        docs

// The library's own macro would make these inline, and every file that has a spec would compile them.
void to_json(nlohmann::json& nlohmann_json_j, const Artifact& nlohmann_json_t) {
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(NLOHMANN_JSON_TO, CUDAPACK_ARTIFACT_FIELDS))
}

void from_json(const nlohmann::json& nlohmann_json_j, Artifact& nlohmann_json_t) {
    const Artifact nlohmann_json_default_obj;
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(NLOHMANN_JSON_FROM_WITH_DEFAULT, CUDAPACK_ARTIFACT_FIELDS))
}

std::string interface_id(const Api& api) { return hash_bytes(nlohmann::json(api).dump()).hex(); }

std::string to_json_text(const Artifact& artifact) {
    nlohmann::json json = artifact;
    json["format"] = description_format;
    return json.dump(2) + "\n";
}

Artifact parse_artifact(std::string_view text) {
    const auto json = nlohmann::json::parse(text);
    if (json.value("format", 1) > description_format)
        throw failure("a newer cudapack wrote the description of `" + json.value("name", "") + "`", "build again");
    return json.get<Artifact>();
}

}  // namespace cudapack
