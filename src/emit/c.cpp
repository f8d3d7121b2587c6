#include <fmt/core.h>

#include "cudapack/base/hash.hpp"
#include "cudapack/emit/bindings.hpp"
#include "cudapack/emit/comments.hpp"
#include "cudapack/emit/language.hpp"
#include "cudapack/model/description.hpp"

namespace cudapack {
namespace {

constexpr std::string_view c_keywords =
    "alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await co_return co_yield "
    "compl concept const "
    "const_cast consteval constexpr constinit continue decltype default delete do double dynamic_cast else enum "
    "explicit export extern "
    "false float for friend goto if inline int linux long mutable namespace new noexcept not not_eq nullptr operator "
    "or or_eq private "
    "protected public register reinterpret_cast requires restrict return short signed sizeof static static_assert "
    "static_cast struct "
    "switch template this thread_local throw true try typedef typeid typename typeof union unix unsigned using virtual "
    "void volatile "
    "while xor xor_eq";

class CWriter {
  public:
    /// The glue is written without comments, so that a new one does not compile it again.
    explicit CWriter(const Artifact& artifact, Docs docs = {})
        : artifact_(artifact), docs_(std::move(docs)), api_(artifact.api), names_(api_, c_keywords, "size_t") {}

    [[nodiscard]] TemplateData declarations() const {
        TemplateData all = common_data(artifact_);
        for (const auto& definition : api_.enums) {
            if (!definition.from_toolkit) all.add("enums", enum_data(definition));
            if (is_cuda_error(definition)) all.when("has_cuda_error", true);
        }
        for (const auto& record : api_.records) all.add("records", record_data(record));
        for (const auto& function : api_.functions) {
            if (function.has_signature) all.add("functions", function_data(function));
        }
        return all;
    }

    [[nodiscard]] TemplateData header_data() const {
        TemplateData all = declarations().set("interface", interface_id(api_));
        for (const auto& function : api_.functions) {
            if (artifact_.is_library() && api_.is_bindable(function)) all.add("calls", call_data(function));
        }
        return all;
    }

    [[nodiscard]] TemplateData glue_data() const {
        TemplateData all = declarations();
        std::map<std::tuple<Strings, bool, bool>, size_t> shapes;
        for (const auto& function : api_.functions) {
            if (!api_.is_bindable(function)) continue;
            const auto [shape, is_new] =
                shapes.try_emplace({types_of(function), function.checked, function.returns_status()}, shapes.size());
            const std::string number = std::to_string(shape->second);
            if (is_new) all.add("shapes", shape_data(function, number));
            all.add("calls", call_data(function).set("shape", number));
        }
        return all;
    }

    [[nodiscard]] std::string declaration(const Function& function, const std::string& name) const {
        const Strings names = names_.parameters(function);
        Strings parameters;
        for (size_t i = 0; i < names.size(); ++i) parameters.push_back(declare(function.parameters[i].type, names[i]));
        if (function.is_variadic) parameters.emplace_back("...");
        return declare(function.result, name + parameter_list(parameters));
    }

  private:
    static bool is_cuda_error(const Enum& definition) {
        return definition.from_toolkit && definition.name == "cudaError_t";
    }

    [[nodiscard]] Strings types_of(const Function& function) const {
        Strings types = {declare(function.result, "")};
        for (const auto& parameter : function.parameters) types.push_back(declare(parameter.type, ""));
        return types;
    }

    /// In C++, a field hides a type of its name throughout its struct.
    [[nodiscard]] Type unhidden(Type type, const Record& inside) const {
        for (auto& part : type.parts) part = unhidden(part, inside);
        if (!type.is(Type::Kind::record) && !type.is(Type::Kind::enumeration)) return type;
        const std::string& name = names_.type(type.name);
        if (std::none_of(inside.fields.begin(), inside.fields.end(),
                         [&](const Field& field) { return field.name == name; }))
            return type;
        const std::string spelling = type.is(Type::Kind::enumeration)
                                         ? base_name(api_.enumeration(type.name).underlying)
                                         : (api_.record(type.name).is_union ? "union " : "struct ") + name;
        return {Type::Kind::c_only, 0, type.is_const, spelling};
    }

    [[nodiscard]] std::string base_name(const Type& type) const {
        switch (type.kind) {
            case Type::Kind::boolean: return "bool";
            case Type::Kind::character: return "char";
            case Type::Kind::signed_integer: return fmt::format("int{}_t", type.size * 8);
            case Type::Kind::unsigned_integer:
                return type.name.empty() ? fmt::format("uint{}_t", type.size * 8) : type.name;
            case Type::Kind::floating: return type.size == 4 ? "float" : "double";
            case Type::Kind::record: return names_.type(type.name);
            case Type::Kind::c_only: return type.name;
            case Type::Kind::enumeration: {
                // The toolkit's headers may be included too, and C cannot declare an enum twice.
                const Enum& definition = api_.enumeration(type.name);
                return definition.from_toolkit && !is_cuda_error(definition) ? base_name(definition.underlying)
                                                                             : names_.type(type.name);
            }
            default: return "void";
        }
    }

    /// C declares from the inside out.
    [[nodiscard]] std::string declare(const Type& type, const std::string& inner) const {
        const auto grouped = [&] { return inner.starts_with('*') ? "(" + inner + ")" : inner; };
        if (type.is(Type::Kind::pointer)) return declare(type.inner(), (type.is_const ? "*const " : "*") + inner);
        if (type.is(Type::Kind::array)) return declare(type.inner(), fmt::format("{}[{}]", grouped(), type.size));
        if (type.is(Type::Kind::function)) {
            Strings parameters;
            for (size_t i = 1; i < type.parts.size(); ++i) parameters.push_back(declare(type.parts[i], ""));
            return declare(type.inner(), grouped() + parameter_list(parameters));
        }
        return std::string(trim((type.is_const ? "const " : "") + base_name(type) + " " + inner));
    }

    static std::string parameter_list(const Strings& parameters) {
        return "(" + (parameters.empty() ? "void" : join(parameters, ", ")) + ")";
    }

    [[nodiscard]] TemplateData enum_data(const Enum& definition) const {
        TemplateData data;
        data.set("type", names_.type(definition.name)).set("underlying", base_name(definition.underlying));
        data.set("doc", c_comment(docs_.of_type(definition.name)));
        std::string values;
        for (const auto& [name, value] : definition.values) {
            const std::string text = enumerator_text(definition, value);
            values += names_.enumerator(definition, name) + "=" + text + ",";
            const bool fits_int = parse_integer(text).value_or(INT64_MAX) == static_cast<int32_t>(value);
            const std::string wide =
                value == INT64_MIN && text[0] == '-' ? "INT64_MIN" : text + (text[0] == '-' ? "LL" : "ULL");
            data.add(fits_int ? "values" : "wide_values",
                     TemplateData()
                         .set("enumerator", names_.enumerator(definition, name))
                         .set("doc", c_comment(docs_.of_member(definition.name, name), fits_int ? 4 : 0))
                         .set("value", fits_int ? text : wide));
        }
        return data.set("guard", guard_for(definition.name, values));
    }

    /// Libraries that share a type can be included together. Two that differ on one cannot, as the compiler will say.
    [[nodiscard]] std::string guard_for(const std::string& type, const std::string& definition) const {
        return "CUDAPACK_HAS_" + names_.type(type) + "_" + hash_bytes(definition).hex().substr(0, 12);
    }

    [[nodiscard]] TemplateData record_data(const Record& record) const {
        TemplateData data = defaults_data(record);
        std::string definition = std::to_string(record.size);
        data.set("type", names_.type(record.name))
            .set("keyword", record.is_union ? "union" : "struct")
            .when("is_opaque", record.is_opaque);
        data.set("size", std::to_string(record.size))
            .set("cuda_header", record.cuda_header)
            .when("from_toolkit", !record.cuda_header.empty());
        data.set("doc", c_comment(docs_.of_type(record.name)));
        data.when("needs_cplusplus", record.cuda_header.starts_with("cuda_"));
        uint64_t natural = 1;
        for (const auto& field : padded_fields(
                 api_, record, [&](const Type& type) { return api_.alignment_of(type); }, record.alignment)) {
            natural = std::max(natural, api_.alignment_of(field.type));
            const std::string name = names_.member_of(record, field.name);
            definition += fmt::format(";{}@{}", declare(field.type, name), field.offset);
            data.add("fields", TemplateData()
                                   .set("declaration", declare(unhidden(field.type, record), name))
                                   .set("field", name)
                                   .set("doc", c_comment(docs_.of_member(record.name, field.name), 4))
                                   .set("offset", std::to_string(field.offset)));
        }
        data.set("guard", record.cuda_header.empty() ? guard_for(record.name, definition)
                                                     : "CUDAPACK_HAS_" + names_.type(record.name));
        std::string attribute = record.is_packed ? "__attribute__((packed)) " : "";
        if (record.alignment > (record.is_packed ? 1 : natural))
            attribute += fmt::format("__attribute__((aligned({}))) ", record.alignment);
        return data.set("attribute", attribute);
    }

    [[nodiscard]] TemplateData function_data(const Function& function) const {
        const std::string name = artifact_.is_module() ? artifact_.name + "_" + to_identifier(function.name) + "_kernel"
                                                       : names_.function(function.name);
        return TemplateData()
            .set("doc", c_comment(docs_.of_function(function.name)))
            .set("declaration", declaration(function, name))
            .set("symbol", function.name)
            .when("is_renamed", name != function.name);
    }

    static bool is_record(const Type& type) { return type.is(Type::Kind::record); }

    static std::string argument_name(size_t index) { return fmt::format("cudapack_{}", index); }

    /// Structs go through pointers, so that no foreign function interface has to know how they are passed.
    [[nodiscard]] std::string checked_declaration(const Function& function, const std::string& name,
                                                  const Strings& more = {}) const {
        Strings parameters;
        if (is_record(function.result)) parameters.emplace_back("void *cudapack_result");
        for (size_t i = 0; i < function.parameters.size(); ++i) {
            const Type& type = function.parameters[i].type;
            parameters.push_back(is_record(type) ? "const void *" + argument_name(i) : declare(type, argument_name(i)));
        }
        append(parameters, more);
        return declare(is_record(function.result) ? Type() : function.result, name + parameter_list(parameters));
    }

    [[nodiscard]] TemplateData call_data(const Function& function) const {
        Strings arguments;
        if (is_record(function.result)) arguments.emplace_back("cudapack_result");
        for (size_t i = 0; i < function.parameters.size(); ++i) arguments.push_back(argument_name(i));
        arguments.push_back(names_.function(function.name));
        return TemplateData()
            .set("declaration", checked_declaration(function, artifact_.helper("call_" + function.name)))
            .set("symbol", function.name)
            .set("function", names_.function(function.name))
            .set("arguments", join(arguments, ", "));
    }

    /// The glue's code for all the functions that have this one's signature and checks.
    [[nodiscard]] TemplateData shape_data(const Function& function, const std::string& number) const {
        const bool returns_record = is_record(function.result);
        const bool returns_number = !returns_record && !function.result.is(Type::Kind::nothing);
        Strings arguments;
        Strings packed;
        if (returns_record) packed.emplace_back("cudapack_result");
        for (size_t i = 0; i < function.parameters.size(); ++i) {
            const Type& type = function.parameters[i].type;
            const std::string value = fmt::format("cudapack_values[{}]", i);
            packed.push_back(is_record(type) ? value : "::cudapack::Packed{" + value + "}");
            arguments.push_back(is_record(type)
                                    ? fmt::format("::cudapack::load<{}>({})", base_name(type), argument_name(i))
                                    : argument_name(i));
        }
        const std::string pointer_type = fmt::format("decltype(&{})", names_.function(function.name));
        packed.push_back(fmt::format("reinterpret_cast<{}>(cudapack_function)", pointer_type));
        const auto stored = [](const std::string& value) {
            return "::cudapack::store(cudapack_result, " + value + ")";
        };

        std::string call = fmt::format("cudapack_function({})", join(arguments, ", "));
        if (returns_record) call = stored(call);
        if (function.returns_status()) call = "::cudapack::reported(" + call + ")";
        const std::string name = "cudapack_checked_" + number;
        const std::string packed_call = name + "(" + join(packed, ", ") + ")";
        return TemplateData()
            .set("shape", number)
            .set("declaration", checked_declaration(function, name, {pointer_type + " cudapack_function"}))
            .set("call", call)
            .set("packed_call", returns_number ? stored(packed_call) : packed_call)
            .when("checked", function.checked)
            .when("returns", returns_number);
    }

    const Artifact& artifact_;
    Docs docs_;
    const Api& api_;
    Naming names_;
};

}  // namespace

TemplateData c_interface(const Artifact& artifact) { return CWriter(artifact).glue_data(); }

std::string c_header(const Artifact& artifact) {
    return render_template("bindings/header.h", CWriter(artifact, artifact.docs).header_data());
}

std::map<std::string, std::string> c_declarations(const Artifact& artifact) {
    const CWriter writer(artifact);
    std::map<std::string, std::string> declarations;
    for (const auto& function : artifact.api.functions)
        declarations[function.name] = writer.declaration(function, function.name);
    return declarations;
}

}  // namespace cudapack
