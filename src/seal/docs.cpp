#include "cudapack/seal/docs.hpp"

#include <nlohmann/json.hpp>
#include <set>

#include "cudapack/binary/names.hpp"

namespace cudapack {
namespace {

/// As the text spells it: without template arguments, and without unnamed namespaces.
std::string written_name(const std::string& qualified) {
    std::string name;
    int depth = 0;
    for (const char c : replace_all(qualified, "(anonymous namespace)", "")) {
        if (c == '<') ++depth;
        if (depth == 0) name += c;
        if (c == '>') --depth;
    }
    return join(split(name, ":"), "::");
}

/// A source may be in any encoding, and the bindings are in UTF-8.
std::string as_utf8(const std::string& text) {
    return nlohmann::json::parse(nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
}

using Namesakes = std::vector<const Entity*>;

Namesakes declarations_of(const SourceName& function, Namesakes namesakes) {
    const auto is_same = [](const std::string& parameters, const Entity* entity) {
        return SourceName{"f", parameters}.is_meant_by("f(" + entity->parameters + ")");
    };
    if (function.parameters) {
        Namesakes same = namesakes;
        std::erase_if(same, [&](const Entity* one) { return !is_same(*function.parameters, one); });
        if (!same.empty()) return same;
    } else {
        // A C function has no overloads, but may have another form in each branch of an `#if`.
        std::erase_if(namesakes, [](const Entity* one) { return one->doc.empty(); });
    }
    // A typedef or a template's parameter hides the types. That does not matter if there is only one overload.
    const auto differs = [&](const Entity* one) { return !is_same(namesakes[0]->parameters, one); };
    if (std::ranges::any_of(namesakes, differs)) namesakes.clear();
    return namesakes;
}

void add_first_doc(const Namesakes& declarations, const std::string& key, std::map<std::string, std::string>& docs) {
    const auto found = std::ranges::find_if(declarations, [](const Entity* one) { return !one->doc.empty(); });
    if (found != declarations.end()) docs[key] = as_utf8((*found)->doc);
}

}  // namespace

Entities worth_keeping(Entities entities) {
    std::erase_if(entities, [](const Entity& entity) { return entity.is_private; });
    std::set<std::string> documented;
    for (const auto& entity : entities) {
        if (!entity.doc.empty()) documented.insert(entity.name);
    }
    std::erase_if(entities, [&](const Entity& entity) { return !documented.contains(entity.name); });
    // A header's comment is written for callers, and a definition's perhaps for its maintainers.
    std::ranges::stable_sort(entities, {}, &Entity::has_body);
    return entities;
}

Docs docs_for(const Api& api, const std::map<std::string, std::string>& type_spellings, const Entities& entities) {
    if (entities.empty()) return {};
    std::map<std::pair<Entity::Kind, std::string>, Namesakes> by_name;
    for (const auto& entity : entities) by_name[{entity.kind, entity.name}].push_back(&entity);

    Docs docs;
    for (const auto& function : api.functions) {
        const SourceName source = demangle(function.symbol);
        const Namesakes& namesakes = by_name[{Entity::Kind::function, written_name(source.qualified)}];
        add_first_doc(declarations_of(source, namesakes), function.name, docs.functions);
    }
    const auto add_type = [&](const std::string& type, const Strings& members) {
        if (!type_spellings.contains(type)) return;
        const std::string written = written_name(type_spellings.at(type));
        add_first_doc(by_name[{Entity::Kind::type, written}], type, docs.types);
        for (const auto& member : members)
            add_first_doc(by_name[{Entity::Kind::member, written + "::" + member}], type + "." + member, docs.members);
    };
    for (const auto& record : api.records) add_type(record.name, record.member_names());
    for (const auto& definition : api.enums) add_type(definition.name, definition.member_names());
    return docs;
}

}  // namespace cudapack
