#include "cudapack/binary/signatures.hpp"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fmt/core.h>

#include "cudapack/binary/elf.hpp"
#include "cudapack/binary/type_reader.hpp"

namespace cudapack {
namespace {

std::string symbol_of(const Die& function) {
    for (const unsigned attribute : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name}) {
        if (std::string symbol = function.text(attribute); !symbol.empty()) return symbol;
    }
    return function.name();
}

void find_definitions(const Die& scope, const std::set<std::string>& symbols, std::map<std::string, Die>& found) {
    for (const Die& child : scope.children()) {
        if (child.tag() == DW_TAG_namespace) find_definitions(child, symbols, found);
        // An optimised copy has an origin, and may have lost parameters.
        if (child.tag() != DW_TAG_subprogram || child.has_own(DW_AT_declaration) ||
            child.has_own(DW_AT_abstract_origin))
            continue;
        if (const std::string symbol = symbol_of(child); symbols.contains(symbol)) found.emplace(symbol, child);
    }
}

bool has_c_linkage(const Function& function) { return !function.symbol.starts_with("_Z"); }

void read_parameters(const Die& owner, TypeReader& types, Signature& signature) {
    auto& parameters = signature.function.parameters;
    for (const Die& child : owner.children()) {
        if (child.tag() == DW_TAG_GNU_formal_parameter_pack) read_parameters(child, types, signature);
        if (child.tag() == DW_TAG_unspecified_parameters) signature.function.is_variadic = true;
        if (child.tag() == DW_TAG_variable && child.name() == "___") signature.is_device_stub = true;
        if (child.tag() != DW_TAG_formal_parameter) continue;
        std::string name = child.name();
        const auto is_taken = [&](const Parameter& other) { return other.name == name; };
        if (!is_identifier(name)) name = fmt::format("arg{}", parameters.size() + 1);
        while (std::any_of(parameters.begin(), parameters.end(), is_taken)) name += '_';
        parameters.push_back({name, {}});
        try {
            parameters.back().type = types.read(child.type(), has_c_linkage(signature.function));
        } catch (const Inexpressible& cause) {
            if (signature.problem.empty()) signature.problem = "parameter `" + name + "` is " + cause.why;
        }
    }
}

/// What the callers of a C function without a prototype pass, and so what it expects.
Type promoted(const Type& type) {
    using Kind = Type::Kind;
    if (type.is(Kind::floating)) return {Kind::floating, 8};
    const bool is_integer = has(
        std::vector{Kind::boolean, Kind::character, Kind::signed_integer, Kind::unsigned_integer, Kind::enumeration},
        type.kind);
    return is_integer && type.size < 4 ? Type{Kind::signed_integer, 4} : type;
}

std::map<std::string, Signature> read_units(const std::string& path, Dwarf* dwarf, const std::set<std::string>& symbols,
                                            TypeReader& types, bool are_kernels) {
    std::map<std::string, Die> definitions;
    Dwarf_CU* unit = nullptr;
    Dwarf_Die root;
    while (dwarf != nullptr && dwarf_get_units(dwarf, unit, &unit, nullptr, nullptr, &root, nullptr) == 0) {
        find_definitions(Die(root), symbols, definitions);
        if (are_kernels) types.kernel_structs().note_unit(Die(root));
    }
    for (const auto& [symbol, definition] : definitions) {
        if (are_kernels) types.kernel_structs().note_kernel(symbol, definition);
    }
    std::map<std::string, Signature> signatures;
    for (const auto& [symbol, definition] : definitions) {
        Signature& signature = signatures[symbol];
        signature.function.symbol = symbol;
        if (definition.number(DW_AT_virtuality).value_or(0) != 0)
            signature.problem = "it is virtual, and a direct call would skip overrides";
        read_parameters(definition, types, signature);
        if (definition.is_written_in_c() && !definition.has_own(DW_AT_prototyped)) {
            for (auto& parameter : signature.function.parameters) parameter.type = promoted(parameter.type);
        }
        try {
            signature.function.result = types.read(definition.type(), has_c_linkage(signature.function));
        } catch (const Inexpressible& cause) {
            if (signature.problem.empty()) signature.problem = "its result is " + cause.why;
        }
    }
    types.finish_file(path);
    return signatures;
}

}  // namespace

SignatureReader::SignatureReader(bool for_kernels)
    : for_kernels_(for_kernels), types_(std::make_unique<TypeReader>(for_kernels)) {}
SignatureReader::~SignatureReader() = default;

std::map<std::string, Signature> SignatureReader::read(const std::string& path, const std::set<std::string>& symbols) {
    if (for_kernels_) {
        std::map<std::string, Signature> signatures;
        visit_elf_file(path, [&](const ElfImage& cubin) {
            const std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf(dwarf_begin_elf(cubin.handle(), DWARF_C_READ, nullptr),
                                                                dwarf_end);
            signatures = read_units(path, dwarf.get(), symbols, *types_, for_kernels_);
        });
        return signatures;
    }
    // An object's debug sections need relocating, which libdwfl does. It is given no way to look for other files.
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = [](auto...) { return -1; },
                                             .section_address = dwfl_offline_section_address};
    const std::unique_ptr<Dwfl, void (*)(Dwfl*)> session(dwfl_begin(&callbacks), dwfl_end);
    Dwfl_Module* module = dwfl_report_offline(session.get(), "", path.c_str(), -1);
    dwfl_report_end(session.get(), nullptr, nullptr);
    Dwarf_Addr bias = 0;
    return read_units(path, dwfl_module_getdwarf(module, &bias), symbols, *types_, for_kernels_);
}

void SignatureReader::complete(Api& api) const { types_->add_reachable_types(api); }

Defaults SignatureReader::defaults() const { return types_->defaults(); }

std::map<std::string, std::string> SignatureReader::type_spellings() const { return types_->spellings(); }

}  // namespace cudapack
