#include <fmt/core.h>

#include "cudapack/base/quote.hpp"
#include "cudapack/emit/bindings.hpp"
#include "cudapack/emit/comments.hpp"
#include "cudapack/emit/language.hpp"
#include "cudapack/model/description.hpp"

namespace cudapack {
namespace {

constexpr std::string_view julia_keywords =
    "_ baremodule begin break catch ccall const continue do else elseif end export false finally for function global "
    "if import in isa "
    "let local macro module quote return struct true try using where while";
constexpr std::string_view julia_reserved =
    "Base Bool Cchar Core Csize_t Cstring Cvoid Error Float32 Float64 GC Int8 Int16 Int32 Int64 Integer NTuple Ptr "
    "Real Ref Runtime "
    "Symbol UInt8 UInt16 UInt32 UInt64 Union eval include nothing";

/// Julia has no unions and no packed structs, so these are bytes with named properties.
bool is_julia_blob(const Record& record) { return record.is_union || record.is_packed; }

bool is_bfloat16(const std::string& name) { return name == "__nv_bfloat16"; }

class JuliaWriter {
  public:
    explicit JuliaWriter(const Artifact& artifact)
        : artifact_(artifact),
          api_(artifact.api),
          names_(api_, julia_keywords,
                 fmt::format("{} {} lib{} {}", julia_reserved, camel_case(artifact.name), artifact.name,
                             artifact.is_module() ? "block grid shared_bytes stream" : "")) {}

    [[nodiscard]] TemplateData data() const {
        TemplateData all = common_data(artifact_).when("launches", artifact_.is_module() || artifact_.finds_kernels);
        all.set("interface", interface_id(artifact_.api));
        for (const auto& definition : api_.enums) {
            TemplateData item;
            item.set("type", names_.type(definition.name)).set("underlying", spell(definition.underlying));
            item.set("doc",
                     julia_docstring(doc_with_members(artifact_.docs, definition.name, definition.member_names())));
            std::set<int64_t> seen;
            for (const auto& [name, value] : definition.values) {
                item.add(seen.insert(value).second ? "values" : "aliases",
                         TemplateData()
                             .set("enumerator", names_.enumerator(definition, name))
                             .set("value", enumerator_text(definition, value)));
            }
            all.add("enums", std::move(item));
        }
        for (const auto& record : api_.records) all.add("records", record_data(record));
        for (const auto& function : api_.functions) {
            if (api_.is_bindable(function)) all.add("functions", function_data(function));
            if (!function.arrays.empty()) all.when("has_arrays", true);
        }
        return all;
    }

  private:
    /// A struct can name only the types that stand before it, so its pointers to structs are untyped.
    [[nodiscard]] std::string spell(const Type& type, bool in_record = false) const {
        switch (type.kind) {
            case Type::Kind::boolean: return "Bool";
            case Type::Kind::character: return "Cchar";
            case Type::Kind::signed_integer: return fmt::format("Int{}", type.size * 8);
            case Type::Kind::unsigned_integer:
                return type.name.empty() ? fmt::format("UInt{}", type.size * 8) : "Csize_t";
            case Type::Kind::floating: return fmt::format("Float{}", type.size * 8);
            case Type::Kind::record: return type.name == "__half" ? "Base.Float16" : names_.type(type.name);
            case Type::Kind::enumeration: return names_.type(type.name);
            case Type::Kind::array: return fmt::format("NTuple{{{},{}}}", type.size, spell(type.inner(), in_record));
            case Type::Kind::c_only: return spell(byte_array(type.size));
            case Type::Kind::pointer: {
                const bool is_compound = type.inner().is(Type::Kind::record) || type.inner().is(Type::Kind::array);
                return type.is_stream() || (in_record && is_compound) ? "Ptr{Cvoid}"
                                                                      : "Ptr{" + spell(type.inner(), in_record) + "}";
            }
            default: return "Cvoid";
        }
    }

    [[nodiscard]] TemplateData record_data(const Record& record) const {
        TemplateData data = defaults_data(record);
        const bool is_blob = !record.is_opaque && is_julia_blob(record);
        const std::string usage =
            "A union or a packed struct. Make one with keywords, and read its members as properties.";
        data.set("doc", julia_docstring(paragraphs({record_doc(artifact_.docs, record), is_blob ? usage : ""})));
        data.when("is_bfloat16", is_bfloat16(record.name));
        data.set("type", names_.type(record.name))
            .set("size", std::to_string(record.size))
            .when("is_opaque", record.is_opaque);
        data.set("type_of", "Base.Type{" + names_.type(record.name) + "}").set("bytes", spell(byte_array(record.size)));
        data.when("is_blob", is_blob).when("is_struct", !record.is_opaque && !is_julia_blob(record));
        const AlignmentOf alignment_of = [&](const Type& type) { return plain_alignment(api_, type, is_julia_blob); };
        Strings named;
        Strings keywords;
        Strings values;
        const auto fields =
            is_julia_blob(record)
                ? record.fields
                : padded_fields(api_, record, alignment_of, alignment_of({Type::Kind::record, 0, false, record.name}));
        for (const auto& field : fields) {
            const std::string name = names_.member_of(record, field.name);
            data.add("fields", TemplateData()
                                   .set("field", name)
                                   .set("spelling", spell(field.type, true))
                                   .set("offset", std::to_string(field.offset)));
            if (!is_padding(field)) named.push_back(name);
            if (!is_padding(field))
                keywords.push_back(record.defaults == Record::Defaults::unknown ? name : name + "=Runtime.UNSET");
            values.push_back(is_padding(field) ? "Runtime.zeroed(" + spell(field.type) + ")" : name);
        }
        if (const auto lane = lane_of(api_, record); lane && record.name != "__half")
            data.when("is_vector", true).set("lane", spell(*lane)).set("alignment", std::to_string(record.alignment));
        return data.set("named", join(named, ", "))
            .set("keywords", join(keywords, ", "))
            .set("values", join(values, ", "));
    }

    [[nodiscard]] std::string annotation(const Type& type) const {
        if (type.is(Type::Kind::pointer) || is_bfloat16(type.name)) return "";
        if (type.is(Type::Kind::floating) || type.name == "__half") return "::Real";
        if (type.is(Type::Kind::enumeration)) return "::Union{" + spell(type) + ",Integer}";
        return type.is(Type::Kind::record) || type.is(Type::Kind::boolean) ? "::" + spell(type) : "::Integer";
    }

    /// Adds the statements that read and check extents, and make outputs. Returns the outputs.
    Strings add_array_statements(const Function& function, const Strings& names, TemplateData& data) const {
        const auto name_for = [&](const std::string& parameter) { return names[function.position_of(parameter)]; };
        const auto add = [&](std::string statement) {
            data.add("statements", TemplateData().set("statement", std::move(statement)));
        };
        const auto element = [&](const std::string& array) {
            return spell(function.parameters[function.position_of(array)].type.inner());
        };
        const auto declared = [&](const ArrayRule& array) {
            return fmt::format("Runtime.Declared({}, \"{}\", {}, {})", element(array.parameter),
                               name_for(array.parameter), array.extents.size(), array.is_on_host);
        };
        const auto product = [&](const Extent& extent, const std::string& left_out) {
            Strings factors = {std::to_string(extent.constant)};
            for (const auto& factor : extent.factors) {
                if (factor != left_out) factors.push_back(name_for(factor));
            }
            return "Runtime.product(" + join(factors, ", ") + ")";
        };
        for (const auto& [parameter, array, axis] : derivations(function.arrays)) {
            const ArrayRule& source = *function.array(array);
            add(fmt::format("{0} = Runtime.extent({0}, \"{0}\", {1}, {2}, {3}, {4})", name_for(parameter),
                            declared(source), name_for(array), axis + 1, product(source.extents[axis], parameter)));
        }
        Strings outputs;
        for (const auto& array : function.arrays) {
            std::string extents;
            std::string models;
            std::string twin = "nothing";
            for (const auto& extent : array.extents)
                extents += fmt::format("\"{}\" => {}, ", extent.text(), product(extent, ""));
            for (const auto& other : function.arrays) {
                if (other.is_output() || other.is_on_host != array.is_on_host) continue;
                models += name_for(other.parameter) + ", ";
                if (twin == "nothing" && array.extents.size() == 1 && other.extents == array.extents)
                    twin = declared(other) + " => " + name_for(other.parameter);
            }
            const std::string name = name_for(array.parameter);
            if (array.is_output()) {
                add(fmt::format("{0} = Runtime.output({0}, {1}, ({2}), ({3}), {4})", name, declared(array),
                                trim(extents), trim(models), twin));
                outputs.push_back(name);
            }
            add(fmt::format("Runtime.check_extents({}, {}, ({}))", declared(array), name, trim(extents)));
        }
        return outputs;
    }

    /// Without `arrays` all are positional. With them, those that can be left out are keywords.
    [[nodiscard]] std::string signature(const Function& function, const Strings& names) const {
        const std::vector<bool> optional = optional_parameters(function);
        Strings positional;
        Strings keywords;
        for (size_t i = 0; i < names.size(); ++i) {
            const std::string parameter =
                names[i] + (optional[i] ? "=nothing" : annotation(function.parameters[i].type));
            (optional[i] && !function.arrays.empty() ? keywords : positional).push_back(parameter);
        }
        if (artifact_.is_module()) append(keywords, {"grid", "block", "shared_bytes::Integer=0", "stream=nothing"});
        return join(positional, ", ") + (keywords.empty() ? "" : "; " + join(keywords, ", "));
    }

    [[nodiscard]] TemplateData function_data(const Function& function) const {
        const Strings names = names_.parameters(function);
        const bool returns_record = function.result.is(Type::Kind::record);
        TemplateData data;
        Strings results = add_array_statements(function, names, data);
        Strings arguments;
        Strings pointers;
        std::string stream = artifact_.is_module() ? "stream" : "";
        bool hides_pointers = false;
        if (returns_record) arguments.emplace_back("_result::Ptr{Cvoid}");
        for (size_t i = 0; i < names.size(); ++i) {
            const Type& type = function.parameters[i].type;
            const std::string& name = names[i];
            if (type.name == "reference") {
                data.add(
                    "statements",
                    TemplateData().set("statement", fmt::format("{0} = Runtime.referent({1}, {0}, \"{0}\", {2})", name,
                                                                spell(type.inner()), !type.inner().is_const)));
            }
            if (type.is_stream() && stream.empty()) stream = name;
            const Type& object = type.is(Type::Kind::pointer) ? type.inner() : type;
            hides_pointers =
                hides_pointers || (object.is(Type::Kind::record) &&
                                   api_.holds(object, [](const Type& part) { return part.is(Type::Kind::pointer); }));
            std::string value = is_bfloat16(type.name) ? fmt::format("Runtime.field({}, {})", spell(type), name) : name;
            std::string passed = spell(type);
            if (type.is(Type::Kind::pointer)) {
                pointers.push_back(name);
                passed = "Ptr{Cvoid}";
                value = type.is_stream() ? "Runtime.stream_handle(" + name + ", _cuda)"
                                         : fmt::format("Runtime.address({0}, {1}, \"{1}\", {2})", spell(type.inner()),
                                                       name, !type.inner().is_const);
            } else if (type.is(Type::Kind::enumeration)) {
                passed = spell(api_.enumeration(type.name).underlying);
                value = fmt::format("{}({})", passed, name);
            } else if (type.is(Type::Kind::record)) {
                passed = "Ref{" + passed + "}";
            }
            const std::string boxed = type.is(Type::Kind::record) ? passed : "Ref{" + passed + "}";
            arguments.push_back(artifact_.is_module() ? fmt::format("{}({})", boxed, value)
                                                      : fmt::format("{}::{}", value, passed));
        }
        const Type& result = function.result;
        const bool returns_text =
            result.is(Type::Kind::pointer) && result.inner().is(Type::Kind::character) && result.inner().is_const;
        data.set("function", names_.function(function.name))
            .set("symbol", function.name)
            .set("doc", julia_docstring(artifact_.docs.of_function(function.name)))
            .set("parameters", signature(function, names));
        for (const auto& argument : arguments) data.add("arguments", TemplateData().set("argument", argument));
        data.set("preserve", pointers.empty() ? "" : "GC.@preserve " + join(pointers, " ") + " ")
            .set("result_box", "Ref{" + spell(result) + "}");
        const bool has_stream = !stream.empty();
        const bool has_memory = hides_pointers || !pointers.empty();
        if (has_stream) append_new(pointers, {stream});
        data.set("cuda_of", fmt::format("Runtime.cuda_of({}, ({}))", hides_pointers,
                                        pointers.empty() ? "" : join(pointers, ", ") + ","));
        data.when("finds_cuda", has_stream || has_memory)
            .set("indent", has_stream || has_memory ? "    " : "")
            .when("has_stream", has_stream)
            .set("given_stream", has_stream ? stream : "nothing")
            .when("waits", !has_stream && has_memory);
        data.set("call_result", returns_record ? "Cvoid" : spell(result))
            .when("returns_record", returns_record)
            .when("checked", function.checked);
        if (!result.is(Type::Kind::nothing) && !function.returns_status())
            results.insert(results.begin(), returns_record ? "_result[]"
                                            : returns_text ? "Runtime.text(_result)"
                                                           : "_result");
        return data.set("value", results.empty() ? "nothing" : join(results, ", "));
    }

    const Artifact& artifact_;
    const Api& api_;
    Naming names_;
};

}  // namespace

std::string julia_binding(const Artifact& artifact, const std::string& binaries) {
    TemplateData data = JuliaWriter(artifact).data();
    add_module_files(artifact, data);
    data.when("is_artifact", binaries.empty());
    return render_template("bindings/binding.jl",
                           data.set("Name", camel_case(artifact.name)).set("binaries", julia_literal(binaries)));
}

}  // namespace cudapack
