#include "cudapack/seal/symbols.hpp"

#include "cudapack/base/error.hpp"
#include "cudapack/binary/elf.hpp"

namespace cudapack {
namespace {

/// nvcc gives a kernel a host function of the same name, which calls `__device_stub__Z<the kernel's mangled name>`.
void note_kernel(const Symbol& symbol, const std::vector<Symbol>& beside, std::set<std::string>& kernels) {
    constexpr std::string_view prefix = "__device_stub_";
    if (!contains(symbol.name, prefix)) return;
    const std::string stub = demangle(symbol.name).qualified;
    if (!stub.starts_with(prefix)) return;
    const std::string kernel = stub.substr(prefix.size());
    kernels.insert(symbol.name);
    kernels.insert(kernel);
    const bool is_extern_c =
        std::none_of(beside.begin(), beside.end(), [&](const Symbol& other) { return other.name == kernel; });
    if (is_extern_c && symbol.is_global) kernels.insert(demangle(kernel).qualified);
}

void note_instances(const ElfImage& object, const std::vector<Symbol>& symbols, LibrarySymbols& all) {
    for (const auto& variable : symbols) {
        if (!variable.name.starts_with(instance_variable)) continue;
        for (const auto& relocation : object.relocations()) {
            if (relocation.section != variable.section || relocation.offset != variable.value) continue;
            const Symbol& instance = symbols.at(relocation.symbol);
            all.instances[variable.name.substr(instance_variable.size())] = instance.is_global ? instance.name : "";
        }
    }
}

void note_object(const ElfImage& object, bool is_own, LibrarySymbols& all) {
    const auto symbols = object.symbols();
    for (const auto& symbol : symbols) {
        if (symbol.is_global && (symbol.is_defined || !symbol.is_weak))
            (symbol.is_defined ? all.defined : all.undefined).insert(symbol.name);
        if (symbol.is_defined && symbol.is_weak) all.weak.insert(symbol.name);
        if (!symbol.is_defined || !symbol.is_function) continue;
        if (symbol.name.starts_with("__cudaRegisterLinkedBinary")) all.registrations.push_back(symbol.name);
        if (!is_own) continue;
        note_kernel(symbol, symbols, all.kernels);
        if (symbol.is_global) all.functions.insert({symbol.name, {object.name(), symbol.is_weak, symbol.is_hidden}});
        if (!symbol.is_global) all.static_functions.insert(symbol.name);
    }
    if (is_own) note_instances(object, symbols, all);
}

}  // namespace

LibrarySymbols read_symbols(const StepSpec& spec) {
    LibrarySymbols all;
    for (const Strings* objects : {&spec.objects, &spec.other_objects}) {
        for (const auto& path : *objects) {
            if (!visit_elf_file(path,
                                [&](const ElfImage& object) { note_object(object, objects == &spec.objects, all); })) {
                throw failure("it is neither an object nor an archive", {}, path);
            }
        }
    }
    for (const auto& kernel : all.kernels) all.functions.erase(kernel);
    std::erase_if(all.undefined, [&](const auto& name) { return all.defined.contains(name); });
    return all;
}

}  // namespace cudapack
