#include "cudapack/model/api.hpp"

#include "cudapack/base/error.hpp"

namespace cudapack {
namespace {

template <class T>
const T& find_named(const std::vector<T>& items, const std::string& name) {
    const auto found = std::find_if(items.begin(), items.end(), [&](const T& item) { return item.name == name; });
    if (found == items.end()) throw failure("the interface refers to the unknown type `" + name + "`");
    return *found;
}

bool holds_c_only(const Api& api, const Type& type) {
    if (type.is(Type::Kind::array)) return holds_c_only(api, type.inner());
    if (!type.is(Type::Kind::record)) return type.is(Type::Kind::c_only);
    const auto& fields = api.record(type.name).fields;
    return std::any_of(fields.begin(), fields.end(), [&](const Field& field) { return holds_c_only(api, field.type); });
}

}  // namespace

const Record& Api::record(const std::string& name) const { return find_named(records, name); }
const Enum& Api::enumeration(const std::string& name) const { return find_named(enums, name); }

uint64_t Api::size_of(const Type& type) const {
    if (type.is(Type::Kind::array)) return type.size * size_of(type.inner());
    return type.is(Type::Kind::record) ? record(type.name).size : type.size;
}

uint64_t Api::alignment_of(const Type& type) const {
    if (type.is(Type::Kind::array)) return alignment_of(type.inner());
    return type.is(Type::Kind::record) ? record(type.name).alignment : std::clamp<uint64_t>(type.size, 1, 16);
}

bool Api::is_bindable(const Function& function) const {
    return function.has_signature && !function.is_variadic && !holds_c_only(*this, function.result) &&
           std::none_of(function.parameters.begin(), function.parameters.end(),
                        [&](const Parameter& parameter) { return holds_c_only(*this, parameter.type); });
}

}  // namespace cudapack
