#include "cudapack/model/api.hpp"

#include <set>

#include "cudapack/base/error.hpp"

namespace cudapack {
namespace {

template <class T>
const T& find_named(const std::vector<T>& items, const std::string& name) {
    const auto found = std::find_if(items.begin(), items.end(), [&](const T& item) { return item.name == name; });
    if (found == items.end()) throw failure("the interface refers to the unknown type `" + name + "`");
    return *found;
}

std::string text_at(const std::map<std::string, std::string>& texts, const std::string& key) {
    const auto found = texts.find(key);
    return found == texts.end() ? "" : found->second;
}

}  // namespace

std::string Docs::of_function(const std::string& name) const { return text_at(functions, name); }
std::string Docs::of_type(const std::string& name) const { return text_at(types, name); }
std::string Docs::of_member(const std::string& type, const std::string& name) const {
    return text_at(members, type + "." + name);
}

Strings Record::member_names() const {
    Strings names;
    for (const auto& field : fields) names.push_back(field.name);
    return names;
}

Strings Enum::member_names() const {
    Strings names;
    for (const auto& value : values) names.push_back(value.first);
    return names;
}

const ArrayRule* Function::array(const std::string& parameter) const {
    const auto found = std::ranges::find(arrays, parameter, &ArrayRule::parameter);
    return found == arrays.end() ? nullptr : &*found;
}

size_t Function::position_of(const std::string& parameter) const {
    return static_cast<size_t>(std::ranges::find(parameters, parameter, &Parameter::name) - parameters.begin());
}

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

bool Api::holds(const Type& type, const std::function<bool(const Type&)>& is_meant) const {
    std::set<std::string> seen;  // each struct once, or the work would double with each level of nesting
    const std::function<bool(const Type&)> search = [&](const Type& part) {
        if (part.is(Type::Kind::array)) return search(part.inner());
        if (!part.is(Type::Kind::record)) return is_meant(part);
        return seen.insert(part.name).second &&
               std::ranges::any_of(record(part.name).fields, [&](const Field& field) { return search(field.type); });
    };
    return search(type);
}

std::string Api::why_unbound(const Function& function) const {
    if (!function.has_signature) return function.problem.empty() ? "its types are not known" : function.problem;
    if (function.is_variadic) return "it is variadic";
    const auto is_c_only = [](const Type& type) { return type.is(Type::Kind::c_only); };
    if (holds(function.result, is_c_only)) return "its result has a type that only C has";
    for (const auto& parameter : function.parameters) {
        if (holds(parameter.type, is_c_only)) return "`" + parameter.name + "` has a type that only C has";
    }
    return {};
}

}  // namespace cudapack
