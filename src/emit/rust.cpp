#include <fmt/core.h>

#include "cudapack/base/path.hpp"
#include "cudapack/base/quote.hpp"
#include "cudapack/emit/bindings.hpp"
#include "cudapack/emit/comments.hpp"
#include "cudapack/emit/language.hpp"

namespace cudapack {
namespace {

constexpr std::string_view rust_keywords =
    "_ Self abstract as async await become box break const continue crate do dyn else enum extern false final fn for "
    "gen if impl in let "
    "loop macro match mod move mut override priv pub ref return self static struct super trait true try type typeof "
    "unsafe unsized use "
    "virtual where while yield";
constexpr std::string_view rust_reserved =
    "Aligned Default DeviceBuffer DeviceSlice Err Error None Ok Option Result Some String Vec bool c_char c_void CStr "
    "core f32 f64 ffi i8 i16 "
    "i32 i64 isize kernels raw "
    "std str u8 u16 u32 u64 usize";

/// A comment that more lines follow.
std::string first_paragraph(const std::string& text, size_t indent) {
    return text.empty() ? "" : rust_comment(text, indent) + std::string(indent, ' ') + "///\n";
}

class RustWriter {
  public:
    explicit RustWriter(const Artifact& artifact)
        : artifact_(artifact), api_(artifact.api), names_(api_, rust_keywords, rust_reserved) {}

    [[nodiscard]] TemplateData data() const {
        TemplateData all = common_data(artifact_).when("has_per_thread_stream", artifact_.per_thread_stream);
        for (const auto& definition : api_.enums) {
            TemplateData item;
            item.set("type", names_.type(definition.name)).set("underlying", spell(definition.underlying));
            item.set("doc", first_paragraph(artifact_.docs.of_type(definition.name), 8));
            all.add("types", TemplateData().set("type", names_.type(definition.name)));
            for (const auto& [name, value] : definition.values) {
                item.add("values", TemplateData()
                                       .set("doc", rust_comment(artifact_.docs.of_member(definition.name, name), 12))
                                       .set("enumerator", names_.member_of(definition, name))
                                       .set("value", enumerator_text(definition, value)));
            }
            all.add("enums", std::move(item));
        }
        for (const auto& record : api_.records) {
            all.add("records", record_data(record));
            all.add("types", TemplateData().set("type", names_.type(record.name)));
        }
        for (const auto& function : api_.functions) {
            if (artifact_.is_module() || api_.is_bindable(function)) all.add("functions", function_data(function));
            if (!function.arrays.empty()) all.when("has_arrays", true);
            if (!std::ranges::all_of(function.arrays, &ArrayRule::is_on_host)) all.when("has_buffers", true);
        }
        return all;
    }

  private:
    [[nodiscard]] std::string arrow(const Type& result, const std::string& path = {}) const {
        return result.is(Type::Kind::nothing) ? "" : " -> " + spell(result, path);
    }

    /// `path` leads to the interface's own types.
    [[nodiscard]] std::string spell(const Type& type, const std::string& path = {}) const {
        switch (type.kind) {
            case Type::Kind::boolean: return "bool";
            case Type::Kind::character: return "c_char";
            case Type::Kind::signed_integer: return fmt::format("i{}", type.size * 8);
            case Type::Kind::unsigned_integer: return type.name.empty() ? fmt::format("u{}", type.size * 8) : "usize";
            case Type::Kind::floating: return fmt::format("f{}", type.size * 8);
            case Type::Kind::record:
            case Type::Kind::enumeration: return path + names_.type(type.name);
            case Type::Kind::array: return fmt::format("[{}; {}]", spell(type.inner(), path), type.size);
            case Type::Kind::c_only: return spell(byte_array(type.size));
            case Type::Kind::pointer:
                // Each library would have a stream type of its own, and none would be the caller's.
                if (type.is_stream()) return "*mut c_void";
                return type.is_callback() ? spell(type.inner(), path)
                                          : (type.inner().is_const ? "*const " : "*mut ") + spell(type.inner(), path);
            case Type::Kind::function: {
                Strings parameters;
                for (size_t i = 1; i < type.parts.size(); ++i) parameters.push_back(spell(type.parts[i], path));
                return fmt::format("Option<unsafe extern \"C\" fn({}){}>", join(parameters, ", "),
                                   arrow(type.inner(), path));
            }
            default: return "c_void";
        }
    }

    [[nodiscard]] uint64_t alignment_of(const Type& type) const {
        return type.is(Type::Kind::array)    ? alignment_of(type.inner())
               : type.is(Type::Kind::c_only) ? 1
                                             : api_.alignment_of(type);
    }

    [[nodiscard]] bool holds_pointer(const Type& type) const {
        return api_.holds(type,
                          [](const Type& part) { return part.is(Type::Kind::pointer) || part.name == "uintptr_t"; });
    }

    [[nodiscard]] TemplateData record_data(const Record& record) const {
        TemplateData data = defaults_data(record);
        data.set("type", names_.type(record.name))
            .when("is_opaque", record.is_opaque)
            .when("is_union", record.is_union)
            .set("size", std::to_string(record.size));
        const Docs& docs = artifact_.docs;
        data.set("doc", rust_comment(record.is_opaque ? record_doc(docs, record) : docs.of_type(record.name), 8));
        // Rust cannot both pack and align a struct, so the fields that are out of place become bytes.
        const bool is_packed = record.is_packed && record.alignment == 1;
        uint64_t natural = 1;
        for (auto field : padded_fields(
                 api_, record, [&](const Type& type) { return alignment_of(type); }, record.alignment)) {
            // Rust cannot pack a type whose alignment has been raised.
            const bool is_raised = alignment_of(field.type) >
                                   plain_alignment(api_, field.type, [](const Record& r) { return r.is_packed; });
            const uint64_t wanted = alignment_of(field.type);
            const bool is_out_of_place = field.offset % wanted != 0 || wanted > record.alignment;
            if (is_packed ? is_raised : is_out_of_place) field.type = byte_array(api_.size_of(field.type));
            natural = std::max(natural, alignment_of(field.type));
            data.add("fields", TemplateData()
                                   .set("field", names_.member_of(record, field.name))
                                   .set("doc", rust_comment(docs.of_member(record.name, field.name), 12))
                                   .set("spelling", spell(field.type))
                                   .set("inner_spelling", spell(field.type, "super::"))
                                   .set("offset", std::to_string(field.offset)));
        }
        return data.set("repr", is_packed                    ? "C, packed"
                                : record.alignment > natural ? fmt::format("C, align({})", record.alignment)
                                                             : "C");
    }

    /// A slice has only its length. So a parameter is read from one only if it is all that the length depends on.
    static const ArrayRule* array_that_gives(const Function& function, const std::string& parameter) {
        const auto found = std::ranges::find(function.arrays, Strings{parameter},
                                             [](const ArrayRule& array) { return array.length().factors; });
        return found == function.arrays.end() ? nullptr : &*found;
    }

    static bool is_on_device(const ArrayRule& array) { return !array.is_on_host; }

    static std::string length_of(const ArrayRule& array, const std::string& name) {
        return name + (array.is_on_host ? ".len()" : ".cudapack_len()");
    }

    static void add_statement(TemplateData& data, const std::string& list, std::string statement) {
        data.add(list, TemplateData().set("statement", std::move(statement)));
    }

    /// A call's work is ordered with one stream. With several, only the caller knows which of them uses an array.
    [[nodiscard]] bool is_unsafe(const Function& function) const {
        size_t streams = 0;
        for (const auto& [name, type] : function.parameters) {
            const bool is_array = function.array(name) != nullptr;
            // Nothing says which elements an untyped array must have, or which values they can hold.
            if (is_array && type.inner().is(Type::Kind::nothing)) return true;
            if (!type.is_stream() && holds_pointer(is_array ? type.inner() : type)) return true;
            if (type.is_stream()) ++streams;
        }
        return streams > 1 && std::ranges::any_of(function.arrays, is_on_device);
    }

    /// The statement that chooses the call's stream and its GPU, if it has a stream or an array there.
    static void add_queue(const Function& function, const Strings& names, TemplateData& data) {
        const auto stream = std::ranges::find_if(function.parameters, &Type::is_stream, &Parameter::type);
        Strings owners;
        for (const auto& array : function.arrays) {
            if (is_on_device(array))
                owners.push_back(names[function.position_of(array.parameter)] + ".cudapack_slice_owner()");
        }
        if (stream == function.parameters.end() && owners.empty()) return;
        const std::string given = stream == function.parameters.end()
                                      ? "(core::ptr::null_mut(), None)"
                                      : names[function.position_of(stream->name)] + ".cudapack_stream()";
        const bool can_fail = function.checked || !function.arrays.empty();
        add_statement(data, "addresses",
                      fmt::format("let _queue = cudapack_order::Queue::new({}, &[{}]){};", given, join(owners, ", "),
                                  can_fail ? "?" : R"(.expect("the stream's context has failed"))"));
    }

    /// Adds the statements that turn slices, buffers and streams into what C takes. Returns the parameter, unless it
    /// is read from an array.
    std::string wrapper_parameter(const Function& function, const Strings& names, size_t index,
                                  TemplateData& data) const {
        const auto& [written, type] = function.parameters[index];
        const std::string& name = names[index];
        if (const ArrayRule* source = array_that_gives(function, written)) {
            const std::string length = length_of(*source, names[function.position_of(source->parameter)]);
            add_statement(data, "readings",
                          fmt::format("let {0}: {1} = _extent(\"{0}\", {2}, {3})?;", name, spell(type), length,
                                      source->length().constant));
            return {};
        }
        if (type.is_stream()) {
            add_statement(data, "addresses", fmt::format("let {0} = {0}.cudapack_stream().0;", name));
            return name + ": impl cudapack_streams::" + (is_unsafe(function) ? "StreamOrHandle" : "AsStream");
        }
        const ArrayRule* array = function.array(written);
        if (array == nullptr) return name + ": " + spell(type);

        const Extent length = array->length();
        Strings factors = {std::to_string(length.constant)};
        for (const auto& factor : length.factors) factors.push_back(names[function.position_of(factor)] + " as i128");
        add_statement(data, "checks",
                      fmt::format(R"(_check_length("{}", {}, "{}", &[{}])?;)", name, length_of(*array, name),
                                  length.text(), join(factors, ", ")));
        const bool is_written = array->access != ArrayRule::Access::in;
        const bool is_untyped = type.inner().is(Type::Kind::nothing);
        const std::string element = is_untyped ? "impl ::core::marker::Copy" : spell(type.inner());
        std::string container = "[" + element + "]";
        std::string address =
            fmt::format("let {0} = {0}.{1};", name, is_written ? "as_mut_ptr()" : "as_ptr().cast_mut()");
        if (is_on_device(*array)) {
            container = fmt::format("(impl cudapack_arrays::{}<Element = {}> + ?::core::marker::Sized)",
                                    is_written ? "DeviceOutput" : "DeviceInput", element);
            address =
                fmt::format("let ({0}, _use_of_{0}) = {0}.cudapack_{1}(&_queue);", name, is_written ? "write" : "read");
        }
        add_statement(data, "addresses", address);
        if (is_untyped) add_statement(data, "addresses", fmt::format("let {0} = {0}.cast();", name));
        return name + (is_written ? ": &mut " : ": &") + container;
    }

    [[nodiscard]] TemplateData function_data(const Function& function) const {
        const bool returns_record = function.result.is(Type::Kind::record);
        const Strings names = names_.parameters(function);
        Strings parameters;
        Strings call_parameters;
        Strings call_arguments;
        Strings wrapper_parameters;
        TemplateData data;
        add_queue(function, names, data);
        if (returns_record) {
            call_parameters.push_back("_result: *mut " + spell(function.result));
            call_arguments.emplace_back("_result.as_mut_ptr()");
        }
        for (size_t i = 0; i < names.size(); ++i) {
            const Type& type = function.parameters[i].type;
            parameters.push_back(names[i] + ": " + spell(type));
            call_parameters.push_back(type.is(Type::Kind::record) ? names[i] + ": *const " + spell(type)
                                                                  : parameters.back());
            call_arguments.push_back(type.is(Type::Kind::record) ? "&raw const " + names[i] : names[i]);
            if (artifact_.is_library()) wrapper_parameters.push_back(wrapper_parameter(function, names, i, data));
        }
        const std::string& name = names_.function(function.name);
        std::erase(wrapper_parameters, "");
        data.set("wrapper_parameters", join(wrapper_parameters, ", "));
        data.set("function", name)
            .set("symbol", function.name)
            .when("is_renamed", name != function.name)
            .when("is_unsafe", is_unsafe(function));
        const std::string doc = artifact_.docs.of_function(function.name);
        const std::string takes = function.has_signature ? "Takes `(" + join(parameters, ", ") + ")`." : "";
        data.set("doc", first_paragraph(doc, 4)).set("kernel_doc", rust_comment(paragraphs({doc, takes}), 8));
        data.set("parameters", join(parameters, ", ")).set("arrow", arrow(function.result));
        data.set("call_parameters", join(call_parameters, ", "))
            .set("call_arguments", join(call_arguments, ", "))
            .set("call_arrow", returns_record ? "" : arrow(function.result));
        const bool returns_nothing = function.result.is(Type::Kind::nothing) || function.returns_status();
        data.set("result", returns_nothing ? "()" : spell(function.result))
            .when("checked", function.checked)
            .when("can_fail", function.checked || !function.arrays.empty())
            .when("has_lengths", !function.arrays.empty());
        return data.when("returns_record", returns_record)
            .when("returns_nothing", returns_nothing)
            .when("returns_scalar", !returns_record && !returns_nothing);
    }

    const Artifact& artifact_;
    const Api& api_;
    Naming names_;
};

}  // namespace

std::string prefixed_rust_binding(const Artifact& artifact) {
    TemplateData data = RustWriter(artifact).data();
    data.set("name", artifact.cargo_name());
    return render_template("bindings/binding.rs", data.when("is_prefixed", true).set("prefix", artifact.prefixed("")));
}

std::string rust_binding(const Artifact& artifact, const std::string& binaries) {
    TemplateData data = RustWriter(artifact).data();
    for (const auto& [role, path] : artifact.files) {
        if (!path.starts_with("modules/")) continue;
        data.add(role == "ptx" ? "ptx" : "images",
                 TemplateData()
                     .set("constant", upper(to_identifier(role)))
                     .set("path", string_literal(path_join(binaries, file_name(path)))));
    }
    return render_template("bindings/binding.rs", data);
}

std::string rust_group_binding(const std::vector<Artifact>& artifacts, const std::string& group,
                               const std::string& binaries) {
    const Naming names({}, rust_keywords, "");
    TemplateData data = TemplateData().set("group", group);
    for (const auto& artifact : artifacts) {
        if (artifact.group != group) continue;
        data.set("version", artifact.version);
        data.add("members", TemplateData()
                                .set("name", artifact.name)
                                .set("NAME", upper(artifact.name))
                                .when("has_ptx", artifact.files.contains("ptx"))
                                .set("ptx", string_literal(path_join(binaries, artifact.name + ".ptx")))
                                .set("module", names.member(artifact.name))
                                .set("file", string_literal(file_name(artifact.files.at("rust")))));
    }
    return render_template("bindings/group.rs", data);
}

}  // namespace cudapack
