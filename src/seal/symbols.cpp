#include "cudapack/seal/symbols.hpp"

#include "cudapack/base/error.hpp"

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

/// Which of two definitions a linker keeps.
int strength_of(const Symbol& symbol) { return symbol.is_weak ? 0 : symbol.is_common ? 1 : 2; }

void note_global(const Symbol& symbol, LibrarySymbols& all) {
    if (!symbol.is_defined) {
        if (!all.defined.contains(symbol.name)) (symbol.is_weak ? all.optional : all.undefined).insert(symbol.name);
        return;
    }
    all.undefined.erase(symbol.name);
    all.optional.erase(symbol.name);
    if (symbol.is_unique) all.unique.insert(symbol.name);
    Symbol& kept = all.defined.try_emplace(symbol.name, symbol).first->second;
    if (strength_of(symbol) > strength_of(kept)) kept = symbol;
    if (symbol.is_common && kept.is_common) {
        kept.size = std::max(kept.size, symbol.size);
        kept.value = std::max(kept.value, symbol.value);
    }
}

bool takes_errors(const std::vector<Symbol>& symbols) {
    return std::ranges::any_of(symbols, [](const Symbol& symbol) { return symbol.name == "cudaGetLastError"; });
}

bool names_thrust_or_cub(const std::vector<Symbol>& symbols) {
    return std::ranges::any_of(
        symbols, [](const Symbol& s) { return contains(s.name, "6thrust") || contains(s.name, "N3cub"); });
}

/// For code of which inlining has left no symbol.
bool has_lines_of_thrust_or_cub(const ElfImage& object) {
    const std::string files = object.section_bytes(".debug_line_str") + object.section_bytes(".debug_line");
    return contains(files, "thrust/system/cuda") || contains(files, "util_debug.cuh");
}

void note_functions(const ElfImage& object, const std::vector<Symbol>& symbols, LibrarySymbols& all) {
    std::map<std::pair<size_t, uint64_t>, Strings> by_place;
    for (const auto& symbol : symbols) {
        if (symbol.is_defined && symbol.is_function && !symbol.is_indirect && !symbol.is_vague)
            by_place[{symbol.section, symbol.value}].push_back(symbol.name);
    }
    for (const auto& symbol : symbols) {
        if (!symbol.is_defined || !symbol.is_function) continue;
        note_kernel(symbol, symbols, all.kernels);
        if (!symbol.is_global) {
            all.static_functions.insert(symbol.name);
            continue;
        }
        // A weak default gives way to another source's definition.
        if (all.functions.contains(symbol.name) && symbol.is_weak) continue;
        Strings aliases = symbol.is_indirect || symbol.is_vague ? Strings() : by_place[{symbol.section, symbol.value}];
        std::erase(aliases, symbol.name);
        all.functions[symbol.name] = {object.name(), symbol.is_vague, symbol.is_hidden, std::move(aliases)};
    }
}

void note_possible_stubs(const ElfImage& object, const std::vector<Symbol>& symbols, LibrarySymbols& all) {
    constexpr uint64_t longest_stub = 256;
    const auto needs = [&](std::string_view name) {
        return std::ranges::any_of(symbols, [&](const Symbol& one) { return one.name.starts_with(name); });
    };
    const bool may_have_stubs = needs("exit") && needs("__cudaRegister");
    for (const auto& symbol : symbols) {
        if (symbol.is_global && !symbol.is_defined) all.users[symbol.name].push_back(object.name());
        if (may_have_stubs && symbol.is_global && symbol.is_defined && symbol.is_function &&
            symbol.size <= longest_stub)
            all.may_be_device_stubs[object.name()].push_back(symbol);
    }
}

void note_object(const ElfImage& object, bool is_own, bool is_prebuilt, LibrarySymbols& all) {
    const auto symbols = object.symbols();
    if (!is_prebuilt) note_possible_stubs(object, symbols, all);
    for (const auto& symbol : symbols) {
        if (symbol.is_global) note_global(symbol, all);
        if (symbol.is_defined && symbol.name.starts_with("__cudaRegisterLinkedBinary"))
            all.registrations.push_back(symbol.name);
    }
    all.drops_errors = all.drops_errors ||
                       (takes_errors(symbols) && (names_thrust_or_cub(symbols) || has_lines_of_thrust_or_cub(object)));
    if (!is_own) return;
    note_functions(object, symbols, all);
    note_instances(object, symbols, all);
}

}  // namespace

LibrarySymbols read_symbols(const LibraryInputs& inputs) {
    LibrarySymbols all;
    for (const Strings* objects : {&inputs.own.objects, &inputs.other_objects, &inputs.prebuilt}) {
        for (const auto& path : *objects) {
            if (!visit_elf_file(path, [&](const ElfImage& object) {
                    note_object(object, objects == &inputs.own.objects, objects == &inputs.prebuilt, all);
                })) {
                throw failure("it is neither an object nor an archive", {}, path);
            }
        }
    }
    for (const auto& kernel : all.kernels) all.functions.erase(kernel);
    return all;
}

void add_archives(const Strings& archives, LibrarySymbols& symbols) {
    std::vector<std::vector<Symbol>> members;
    for (const auto& path : archives) {
        visit_elf_file(path, [&](const ElfImage& member) {
            std::erase_if(members.emplace_back(member.symbols()),
                          [](const Symbol& symbol) { return !symbol.is_global; });
        });
    }
    const auto is_wanted = [&](const Symbol& symbol) {
        if (!symbol.is_defined || symbols.undefined.contains(symbol.name)) return symbol.is_defined;
        const auto known = symbols.defined.find(symbol.name);
        return known != symbols.defined.end() && known->second.is_common && !symbol.is_function &&
               strength_of(symbol) == 2;
    };
    const auto take = [&](const std::vector<Symbol>& member) {
        if (std::ranges::none_of(member, is_wanted)) return false;
        for (const auto& symbol : member) note_global(symbol, symbols);
        symbols.drops_errors = symbols.drops_errors || (takes_errors(member) && names_thrust_or_cub(member));
        return true;
    };
    while (std::erase_if(members, take) > 0) {
    }
}

}  // namespace cudapack
