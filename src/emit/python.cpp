#include <fmt/core.h>

#include "cudapack/base/embedded.hpp"
#include "cudapack/base/path.hpp"
#include "cudapack/base/quote.hpp"
#include "cudapack/emit/bindings.hpp"
#include "cudapack/emit/comments.hpp"
#include "cudapack/emit/language.hpp"
#include "cudapack/model/description.hpp"
#include "cudapack/model/nvidia.hpp"

namespace cudapack {
namespace {

constexpr std::string_view python_keywords =
    "False None True and as assert async await break class continue def del elif else except finally for from global "
    "if import in is "
    "lambda mro nonlocal not or pass raise return try while with yield";
// Names that the bindings have, and builtins that a `from NAME import *` must not hide.
constexpr std::string_view python_reserved =
    "BaseException Error OSError OverflowError RuntimeError TypeError ValueError annotations bool bytes callable dict "
    "float getattr "
    "hasattr int "
    "isinstance issubclass len list memoryview object property raw reversed setattr sorted str super tuple type zip";

void set_doc(TemplateData& data, const std::string& text) {
    data.when("has_doc", !text.empty()).set("doc", python_docstring(text));
}

class PythonWriter {
  public:
    explicit PythonWriter(const Artifact& artifact)
        : artifact_(artifact),
          api_(artifact.api),
          names_(api_, python_keywords,
                 std::string(python_reserved) + (artifact.is_module() ? " block grid shared_bytes stream" : "")) {}

    [[nodiscard]] TemplateData data() const {
        TemplateData all = common_data(artifact_).set("interface", interface_id(artifact_.api));
        const auto publish = [&](const std::string& name) { all.add("public", TemplateData().set("symbol", name)); };
        for (const auto& definition : api_.enums) {
            TemplateData item;
            item.set("type", class_name(definition.name));
            set_doc(item, doc_with_members(artifact_.docs, definition.name, definition.member_names()));
            for (const auto& [name, value] : definition.values) {
                const std::string member = name == "name" || name == "value" || name.starts_with('_')
                                               ? field_name(name) + "_"
                                               : names_.member_of(definition, name);
                item.add("values",
                         TemplateData().set("enumerator", member).set("value", enumerator_text(definition, value)));
            }
            all.add("enums", std::move(item));
            publish(class_name(definition.name));
        }
        for (const auto& record : api_.records) {
            all.add("records", record_data(record));
            publish(class_name(record.name));
        }
        all.set("has_callbacks", has_callbacks() ? "True" : "False").set("uses_gpu", uses_gpu() ? "True" : "False");
        for (const auto& function : api_.functions) {
            if (const std::string why = api_.why_unbound(function); !why.empty()) {
                all.add("unbound", TemplateData().set("symbol", function.name).set("why", string_literal(why)));
                continue;
            }
            all.add("functions", function_data(function));
            publish(names_.function(function.name));
        }
        return all;
    }

  private:
    [[nodiscard]] bool uses_gpu() const {
        return artifact_.uses_runtime || std::ranges::any_of(artifact_.link.libraries, &NeededLibrary::from_toolkit);
    }

    [[nodiscard]] bool has_callbacks() const {
        const auto in = [](const auto& members) {
            return std::any_of(members.begin(), members.end(),
                               [](const auto& member) { return member.type.is_callback(); });
        };
        return std::any_of(api_.records.begin(), api_.records.end(),
                           [&](const Record& record) { return in(record.fields); }) ||
               std::any_of(api_.functions.begin(), api_.functions.end(),
                           [&](const Function& function) { return in(function.parameters); });
    }

    /// Python rewrites names with two leading underscores inside classes.
    [[nodiscard]] std::string class_name(const std::string& name) const {
        const std::string& chosen = names_.type(name);
        return chosen.starts_with("__") ? chosen.substr(2) + "_t" : chosen;
    }
    [[nodiscard]] std::string field_name(const std::string& name) const {
        const std::string bare = name.substr(std::min(name.find_first_not_of('_'), name.size() - 1));
        if (!is_identifier(bare)) return "_" + bare;
        return names_.member(bare) + (has(Strings{"int", "float", "bool", "bytes"}, name) ? "_" : "");
    }

    [[nodiscard]] const Type& as_integer(const Type& type) const {
        return type.is(Type::Kind::enumeration) ? api_.enumeration(type.name).underlying : type;
    }
    [[nodiscard]] bool is_narrow_float(const Type& type) const { return !narrow_float_name(api_, type).empty(); }
    static bool is_text(const Type& type) {
        return type.is(Type::Kind::pointer) && type.inner().is(Type::Kind::character) && type.inner().is_const;
    }
    static bool points_to_record(const Type& type) {
        return type.is(Type::Kind::pointer) && type.inner().is(Type::Kind::record) && !type.is_stream();
    }

    [[nodiscard]] std::string ctype(const Type& type) const {
        switch (type.kind) {
            case Type::Kind::boolean: return "_c.c_bool";
            case Type::Kind::character: return type.name == "unsigned" ? "_c.c_ubyte" : "_c.c_byte";
            case Type::Kind::signed_integer: return fmt::format("_c.c_int{}", type.size * 8);
            case Type::Kind::unsigned_integer: return fmt::format("_c.c_uint{}", type.size * 8);
            case Type::Kind::floating: return type.size == 4 ? "_c.c_float" : "_c.c_double";
            case Type::Kind::enumeration: return ctype(as_integer(type));
            case Type::Kind::record: return class_name(type.name);
            case Type::Kind::array: return fmt::format("{} * {}", ctype(type.inner()), type.size);
            case Type::Kind::c_only: return ctype(byte_array(type.size));
            case Type::Kind::pointer: return "_c.c_void_p";
            default: return "None";
        }
    }

    [[nodiscard]] std::string result_ctype(const Type& type) const {
        return is_text(type)            ? "_c.c_char_p"
               : points_to_record(type) ? "_c.POINTER(" + ctype(type.inner()) + ")"
                                        : ctype(type);
    }

    /// What ctypes gives for a field or a result.
    [[nodiscard]] std::string annotation(const Type& type) const {
        switch (type.kind) {
            case Type::Kind::nothing: return "None";
            case Type::Kind::boolean: return "bool";
            case Type::Kind::floating: return "float";
            case Type::Kind::record: return class_name(type.name);
            case Type::Kind::pointer: return "int | None";
            case Type::Kind::array:
            case Type::Kind::c_only: return "_t.Any";
            default: return "int";
        }
    }

    [[nodiscard]] bool refers_to_number(const Type& type) const {
        if (!type.is(Type::Kind::pointer) || type.name != "reference") return false;
        const Element element = element_of(api_, type.inner());
        return type.inner().is(Type::Kind::record) ? is_narrow_float(type.inner())
                                                   : !element.name.empty() && element.name != "pointer";
    }

    [[nodiscard]] std::string parameter_annotation(const Type& type) const {
        if (type.is_callback()) return artifact_.is_module() ? "int" : "_t.Callable[..., object] | int | None";
        if (type.is_stream()) return "_rt.Stream";
        if (is_text(type)) return "str | _rt.Pointer";
        if (refers_to_number(type)) return type.inner().is_const ? "float | _rt.Pointer" : "_rt.Pointer";
        if (type.is(Type::Kind::pointer)) return "_rt.Pointer";
        if (type.is(Type::Kind::enumeration)) return class_name(type.name) + " | int";
        return is_narrow_float(type) ? annotation(type) + " | float" : annotation(type);
    }

    /// The runtime's object that checks and converts values of this type.
    [[nodiscard]] std::string rule(const Type& type, const std::string& name, const std::string& shaped = {}) const {
        if (type.is_stream()) return fmt::format("_rt.StreamParameter(\"{}\")", name);
        if (type.is_callback()) return callback_rule(type.inner(), name);
        switch (type.kind) {
            case Type::Kind::pointer: return pointer_rule(type, name, shaped);
            case Type::Kind::record: return fmt::format("_rt.StructParameter(\"{}\", {})", name, ctype(type));
            case Type::Kind::floating: return fmt::format("_rt.Floating(\"{}\", {})", name, type.size);
            case Type::Kind::boolean: return fmt::format("_rt.Boolean(\"{}\")", name);
            case Type::Kind::character: return fmt::format("_rt.Integer(\"{}\", {}, any_sign=True)", name, ctype(type));
            case Type::Kind::enumeration:
                return fmt::format("_rt.Integer(\"{}\", {}, {})", name, ctype(type), class_name(type.name));
            default: return fmt::format("_rt.Integer(\"{}\", {})", name, ctype(type));
        }
    }

    static const Type& innermost(const Type& type) {
        return type.is(Type::Kind::array) ? innermost(type.inner()) : type;
    }

    [[nodiscard]] std::string pointer_rule(const Type& pointer, const std::string& name,
                                           const std::string& shaped) const {
        const Type& pointee = innermost(pointer.inner());
        const Element element = element_of(api_, pointee);
        Strings arguments = {string_literal(name), string_literal(element.name)};
        if (pointee.is(Type::Kind::record)) arguments.push_back(class_name(pointee.name));
        if (element.lanes > 1) arguments.push_back(fmt::format("lanes={}", element.lanes));
        if (!pointee.is(Type::Kind::nothing) && api_.alignment_of(pointee) > 1)
            arguments.push_back(fmt::format("alignment={}", api_.alignment_of(pointee)));
        if (pointee.is_const || pointer.inner().is_const) arguments.emplace_back("is_const=True");
        if (pointer.name == "reference") arguments.emplace_back("is_reference=True");
        if (refers_to_number(pointer)) arguments.push_back("referent=" + rule(pointee, name));
        if (artifact_.is_module()) arguments.emplace_back("for_kernel=True");
        if (!shaped.empty()) arguments.push_back("shaped=" + shaped);
        return "_rt.PointerTo(" + join(arguments, ", ") + ")";
    }

    /// ctypes passes a struct as if it had no packing, no raised alignment and no union in it.
    [[nodiscard]] bool ctypes_can_pass(const Type& type) const {
        const Type& inner = innermost(type);
        if (!inner.is(Type::Kind::record)) return !inner.is(Type::Kind::c_only);
        const Record& record = api_.record(inner.name);
        return !record.is_packed && !record.is_union && !record.fields.empty() && record.alignment <= sizeof(double) &&
               std::ranges::all_of(record.fields, [&](const Field& field) { return ctypes_can_pass(field.type); });
    }

    [[nodiscard]] std::string callback_rule(const Type& function, const std::string& name) const {
        const Type& result = function.inner();
        std::string why_not = artifact_.is_module() ? "a kernel calls it on the GPU" : "";
        if (result.is(Type::Kind::record) || result.is(Type::Kind::c_only)) why_not = "ctypes cannot return its result";
        Strings ctypes = {ctype(result)};
        for (size_t i = 1; i < function.parts.size(); ++i) {
            ctypes.push_back(result_ctype(function.parts[i]));
            if (!ctypes_can_pass(function.parts[i])) why_not = fmt::format("ctypes would misread its argument {}", i);
        }
        if (!why_not.empty()) return fmt::format("_rt.Callback(\"{}\", _target, why_not=\"{}\")", name, why_not);
        return fmt::format("_rt.Callback(\"{}\", _target, [{}]{})", name, join(ctypes, ", "),
                           result.is(Type::Kind::nothing) ? "" : ", " + rule(result, "what " + name + " returns"));
    }

    [[nodiscard]] TemplateData record_data(const Record& record) const {
        TemplateData data = defaults_data(record);
        const std::string narrow = narrow_float_name(api_, {Type::Kind::record, 0, false, record.name});
        data.set("type", class_name(record.name))
            .set("base", !narrow.empty()   ? "NarrowFloat"
                         : record.is_union ? "Union"
                                           : "Struct")
            .when("is_narrow_float", !narrow.empty())
            .set("element", narrow)
            .when("is_opaque", record.is_opaque);
        set_doc(data, record_doc(artifact_.docs, record));
        data.when("is_packed", record.is_packed).set("size", std::to_string(record.size));
        std::set<std::string> used;
        const AlignmentOf alignment_of = [&](const Type& type) {
            return plain_alignment(api_, type, [](const Record& r) { return r.is_packed; });
        };
        for (const auto& field :
             padded_fields(api_, record, alignment_of, alignment_of({Type::Kind::record, 0, false, record.name}))) {
            std::string name = is_padding(field) ? field.name : field_name(field.name);
            const auto is_another = [&](const Field& other) { return other.name == name && other.name != field.name; };
            while (std::any_of(record.fields.begin(), record.fields.end(), is_another) || !used.insert(name).second)
                name += '_';
            const Type& stored = innermost(field.type);
            const bool is_checked =
                !is_padding(field) && !stored.is(Type::Kind::record) && !stored.is(Type::Kind::c_only);
            data.add("fields", TemplateData()
                                   .set("field", name)
                                   .set("ctype", ctype(field.type))
                                   .set("offset", std::to_string(field.offset))
                                   .set("rule", is_checked ? rule(stored, name) : "None"));
            if (!is_padding(field))
                data.add("annotated", TemplateData()
                                          .set("field", name)
                                          .set("annotation",
                                               field.type.is(Type::Kind::pointer) ? "_t.Any" : annotation(field.type)));
        }
        return data;
    }

    static std::string shaped(const Function& function, const ArrayRule& array) {
        Strings extents;
        for (const auto& extent : array.extents) {
            std::string factors;
            for (const auto& factor : extent.factors) factors += fmt::format("{}, ", function.position_of(factor));
            extents.push_back(fmt::format("_rt.Extent({}, ({})),", extent.constant, trim(factors)));
        }
        return fmt::format("_rt.Shaped(\"{}\", {}, ({}))", name_of(array.access), array.is_on_host ? "True" : "False",
                           join(extents, " "));
    }

    [[nodiscard]] std::string result_annotation(const Type& result) const {
        return is_text(result)                      ? "bytes | None"
               : points_to_record(result)           ? "_c._Pointer[" + ctype(result.inner()) + "]"
               : result.is(Type::Kind::enumeration) ? class_name(result.name) + " | int"
                                                    : annotation(result);
    }

    /// Outputs have the type of the arrays that they are made from.
    void add_signature(const Function& function, const Type& result, TemplateData& data) const {
        const Strings names = names_.parameters(function);
        const std::vector<bool> optional = optional_parameters(function);
        const auto outputs = static_cast<size_t>(std::ranges::count_if(function.arrays, &ArrayRule::is_output));
        const bool is_generic = outputs > 0 && outputs < function.arrays.size();
        Strings required;
        Strings others;
        for (size_t i = 0; i < names.size(); ++i) {
            const Type& type = function.parameters[i].type;
            const std::string array = is_generic ? "_rt.AnyArray" : "_rt.Array";
            const std::string given =
                function.array(function.parameters[i].name) != nullptr ? array : parameter_annotation(type);
            if (!optional[i]) required.push_back(names[i] + ": " + given);
            if (optional[i])
                others.push_back(names[i] + ": " + given + (type.is_stream() ? " = None" : " | None = None"));
        }
        append(required, others);
        for (const auto& parameter : required) data.add("parameters", TemplateData().set("parameter", parameter));
        Strings results(outputs, is_generic ? "_rt.AnyArray" : "_t.Any");
        if (!result.is(Type::Kind::nothing) || results.empty())
            results.insert(results.begin(), result_annotation(result));
        data.set("returns", results.size() == 1 ? results[0] : "tuple[" + join(results, ", ") + "]")
            .when("returns_nothing", results == Strings{"None"});
    }

    [[nodiscard]] TemplateData function_data(const Function& function) const {
        Strings names = names_.parameters(function);
        const Type result = function.returns_status() ? Type() : function.result;
        TemplateData data;
        add_signature(function, result, data);
        for (size_t i = 0; i < names.size(); ++i) {
            const ArrayRule* array = function.array(function.parameters[i].name);
            const std::string described =
                rule(function.parameters[i].type, names[i], array == nullptr ? "" : shaped(function, *array));
            data.add("rules", TemplateData().set("rule", described));
        }
        for (const auto& [parameter, array, axis] : derivations(function.arrays)) {
            data.add("derived",
                     TemplateData().set("derivation", fmt::format("({}, {}, {})", function.position_of(parameter),
                                                                  function.position_of(array), axis)));
        }
        const auto takes_array = [](const Parameter& parameter) {
            return parameter.type.is(Type::Kind::pointer) && !parameter.type.is_stream();
        };
        if (artifact_.is_module()) append(names, {"grid", "block", "shared_bytes", "stream"});
        const std::string enumeration = result.is(Type::Kind::enumeration) ? ", " + class_name(result.name) : "";
        return data.set("function", names_.function(function.name))
            .set("symbol", function.name)
            .set("doc", python_docstring(
                            paragraphs({artifact_.docs.of_function(function.name), declarations_.at(function.name)})))
            .set("result", result_ctype(result) + enumeration)
            .set("values", join(names, ", "))
            .when("takes_arrays", std::ranges::any_of(function.parameters, takes_array));
    }

    const Artifact& artifact_;
    const Api& api_;
    Naming names_;
    std::map<std::string, std::string> declarations_ = c_declarations(artifact_);
};

}  // namespace

bool is_python_keyword(const std::string& name) { return has(split(python_keywords, " "), name); }

FileSet python_runtime_in(const std::string& folder) {
    FileSet files;
    for (auto& [name, content] : embedded_folder("python"))
        files[fmt::format("{}/{}/{}", folder, python_runtime_name(), name)] = std::move(content);
    return files;
}

std::string nvidia_sonames_literal(const Artifact& artifact) {
    Strings sonames;
    for (const auto& library : artifact.link.libraries) {
        if (find_nvidia_library(library.name) != nullptr) sonames.push_back(string_literal(library.soname));
    }
    return "[" + join(sonames, ", ") + "]";
}

std::string python_binding(const Artifact& artifact, const std::string& binaries) {
    TemplateData data = PythonWriter(artifact).data();
    add_module_files(artifact, data);
    data.set("from_wheels", nvidia_sonames_literal(artifact));
    Strings helpers;
    for (const auto& library : helper_libraries(artifact))
        helpers.push_back(string_literal(library.soname) + ": " + string_literal(library.path));
    // A package gives its helpers names of their own.
    data.set("helpers", "{" + join(helpers, ", ") + "}").when("has_helpers", !helpers.empty() && binaries != ".");
    // PyTorch's operators have one table for the whole process, and many packages have a target named `kernels`.
    const std::string package = to_identifier(artifact.package);
    data.set("operator_namespace", package == artifact.name ? package : package + "_" + artifact.name);
    data.set("runtime", python_runtime_name()).when("is_in_package", binaries == ".");
    return render_template("bindings/binding.py", data.set("binaries", string_literal(binaries)));
}

}  // namespace cudapack
