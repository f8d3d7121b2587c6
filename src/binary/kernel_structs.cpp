#include "cudapack/binary/kernel_structs.hpp"

#include <dwarf.h>

#include "cudapack/binary/names.hpp"
#include "cudapack/model/interface.hpp"

namespace cudapack {

void KernelStructs::note_unit(const Die& unit) {
    for (const Die& child : unit.children()) {
        if (child.tag() != DW_TAG_variable || !child.name().starts_with(constructor_value)) continue;
        if (const auto type = underlying_type(child.type()))
            probed_[child.name().substr(constructor_value.size())] = type->identity();
    }
}

void KernelStructs::note_kernel(const std::string& symbol, const Die& kernel) {
    std::vector<Die> parameters = kernel.children();
    std::erase_if(parameters, [](const Die& child) { return child.tag() != DW_TAG_formal_parameter; });
    const Strings spellings = demangle(symbol).parameter_types();
    if (spellings.size() != parameters.size()) return;
    for (size_t i = 0; i < parameters.size(); ++i) {
        auto type = underlying_type(parameters[i].type());
        while (type && (type->tag() == DW_TAG_pointer_type || is_reference(type))) type = underlying_type(type->type());
        // What follows the name, such as ` const*`, has no colon.
        const SourceName written{spellings[i]};
        const std::string bare = written.base().substr(0, written.base().find_first_of(" *&"));
        if (is_record(type) && bare == SourceName{type->name()}.base())
            scopes_.emplace(type->identity(), written.scope());
    }
}

void KernelStructs::note_use(const std::string& name, const Die& type, const Die& first, ClassFacts& facts) {
    Uses& uses = uses_[name];
    if (scopes_.contains(type.identity())) uses.scopes.insert(scope_of(type));
    uses.has_twins = uses.has_twins || !type.same_as(first);
    if (cuda_header_of(type).empty() && facts.may_have_defaults(type)) uses.may_have_defaults = true;
}

void KernelStructs::forget_entries() {
    scopes_.clear();
    probed_.clear();
}

std::string KernelStructs::scope_of(const Die& type) const {
    return scopes_.contains(type.identity()) ? scopes_.at(type.identity()) : "";
}

bool KernelStructs::is_probed(const std::string& name, const Die& type) const {
    return probed_.contains(name) && probed_.at(name) == type.identity();
}

Strings KernelStructs::ambiguous() const {
    Strings names;
    for (const auto& [name, uses] : uses_) {
        if (uses.may_have_defaults && (uses.has_twins || uses.scopes.size() > 1)) names.push_back(name);
    }
    return names;
}

}  // namespace cudapack
