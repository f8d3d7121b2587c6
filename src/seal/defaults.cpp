#include "cudapack/seal/defaults.hpp"

#include "cudapack/base/error.hpp"
#include "cudapack/binary/elf.hpp"
#include "cudapack/binary/typedef_alignments.hpp"

namespace cudapack {
namespace {

/// From the variable that the source's trailer defines.
void read_answers(const ElfImage& object, const ProbedStruct& definition, Record& record) {
    const auto symbols = object.symbols();
    const auto value = std::ranges::find(symbols, std::string(constructor_value) + record.name, &Symbol::name);
    if (value == symbols.end()) return;
    if (!object.is_cubin()) {
        if (definition.may_have_defaults && value->size % 2 == 1) record.defaults = Record::Defaults::computed;
        if (definition.may_be_packed && value->size / 2 < record.alignment) {
            record.is_packed = true;
            record.alignment = value->size / 2 >= wide_alignment ? value->size / 2 : 1;
        }
        return;
    }
    // The address of something on the GPU is not known until the module is loaded.
    for (const auto& relocation : object.relocations()) {
        if (relocation.section == value->section && relocation.offset - value->value < value->size) return;
    }
    const std::string section = object.section_bytes(object.sections().at(value->section - 1).name);
    const std::string bytes = section.empty() ? "" : section.substr(value->value, value->size);
    const bool is_zero = bytes.find_first_not_of('\0') == std::string::npos;
    record.defaults = is_zero ? Record::Defaults::zero : Record::Defaults::constant;
    if (!is_zero) record.default_bytes.assign(bytes.begin(), bytes.end());
}

}  // namespace

void settle_defaults(const std::string& target, const TypeSources& types, const Defaults& defaults, Api& api) {
    Constructors wanted;
    for (auto& record : api.records) {
        if (record.name == "dim3" && !record.cuda_header.empty()) {
            record.defaults = Record::Defaults::constant;
            record.default_bytes = {1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0};
        }
        const auto found = defaults.structs.find(record.name);
        if (found == defaults.structs.end()) continue;
        const ProbedStruct& definition = found->second;
        if (definition.may_have_defaults) record.defaults = Record::Defaults::unknown;
        if (definition.spelling.empty() || types.uncallable.contains(record.name)) continue;
        wanted.push_back({types.sources.at(definition.object), record.name, definition.spelling});
        if (!definition.has_own_values) continue;
        visit_elf_file(definition.object, [&](const ElfImage& object) { read_answers(object, definition, record); });
    }
    if (wanted != types.constructors) throw failure("`" + target + "` " + constructors_verdict(wanted));
}

}  // namespace cudapack
