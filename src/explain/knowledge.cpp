#include "cudapack/explain/knowledge.hpp"

#include "cudapack/base/templates.hpp"
#include "cudapack/explain/messages.hpp"
#include "cudapack/manifest/document.hpp"

namespace cudapack {
namespace {

/// In the file's order.
std::vector<Value> tables_in(const std::string& file) {
    std::vector<Value> tables = parse_document(template_text(file), file).items;
    std::ranges::sort(tables, {}, &Value::line);
    return tables;
}

std::string text_in(const Value& table, const char* key) {
    const Value* value = table.find(key);
    return value == nullptr ? "" : value->text;
}

Strings list_in(const Value& table, const char* key) {
    Strings items;
    if (const Value* list = table.find(key)) {
        for (const Value& item : list->items) items.push_back(item.text);
    }
    return items;
}

/// The rows with a glob that matches the name, after their first two columns.
std::vector<Strings> rows_with(const std::string& file, const std::string& name) {
    std::vector<Strings> rows;
    for (const auto& line : split(template_text(file), "\n")) {
        Strings row = split(line, " ");
        if (line.starts_with('#') || row.size() < 3) continue;
        if (std::any_of(row.begin() + 2, row.end(), [&](const auto& glob) { return matches_glob(glob, name); }))
            rows.push_back(std::move(row));
    }
    return rows;
}

void add_fact(const std::string& name, NameHistory& history) {
    static const std::vector<Value> tables = tables_in("explain/names.toml");
    for (const Value& table : tables) {
        for (const auto& item : split(text_in(table, "names"), " \n")) {
            const size_t equals = item.find('=');
            if (!matches_glob(item.substr(0, equals), name)) continue;
            history.fact = filled_in(text_in(table, "fact"), {{"new", item.substr(equals + 1)}});
            history.is_tied_to_version = text_in(table, "any-version") != "true";
            if (history.removed.empty()) history.removed = text_in(table, "removed");
            return;
        }
    }
}

}  // namespace

const std::vector<KnownMessage>& known_messages() {
    static const std::vector<KnownMessage> messages = [] {
        std::vector<KnownMessage> all;
        for (const Value& table : tables_in("explain/messages.toml")) {
            all.push_back({.kind = table.key,
                           .signs = list_in(table, "signs"),
                           .unless = list_in(table, "unless"),
                           .cause = text_in(table, "cause"),
                           .nvcc_flags = list_in(table, "nvcc-flags"),
                           .needs_rdc = text_in(table, "needs-rdc") == "true",
                           .command = list_in(table, "command")});
        }
        return all;
    }();
    return messages;
}

NameHistory history_of(const std::string& name) {
    NameHistory history;
    for (const auto& row : rows_with("explain/history.txt", name)) {
        if (row[0] == "added") history.added = row[1];
        if (row[0] == "changed") history.changed = row[1];
        if (row[0] == "removed") history.removed = row[1];
    }
    add_fact(name, history);
    return history;
}

std::optional<NameNeeds> needs_of_name(const std::string& name) {
    const auto rows = rows_with("explain/headers.txt", name);
    if (rows.empty()) return std::nullopt;
    return NameNeeds{std::string(between(rows[0][0], "<", ">")), rows[0][1] == "-" ? "" : rows[0][1]};
}

}  // namespace cudapack
