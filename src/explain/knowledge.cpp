#include "cudapack/explain/knowledge.hpp"

#include "cudapack/base/templates.hpp"
#include "cudapack/manifest/document.hpp"

namespace cudapack {
namespace {

std::vector<Advice> read_advice(const std::string& file) {
    std::vector<Value> tables = parse_document(template_text(file), file).items;
    std::ranges::sort(tables, {}, &Value::line);
    std::vector<Advice> all;
    for (const auto& table : tables) {
        const auto text = [&](const char* key) { return table.find(key) == nullptr ? "" : table.find(key)->text; };
        const auto list = [&](const char* key) {
            Strings items;
            for (const auto& item : table.find(key) == nullptr ? std::vector<Value>() : table.find(key)->items)
                items.push_back(item.text);
            return items;
        };
        const bool is_language = file.ends_with("language.toml");
        all.push_back({table.key, list("signs"), list("in-source"), list("not-in-source"), list("in-output"),
                       list("at-caret"), split(text("names"), " \n"), text("removed"), text("cause"), text("fix"),
                       list("nvcc-flags"), list("declared-as"), list("edits"), text("edits-declaration") == "true",
                       text("needs-edit") == "true", is_language && text("in-libraries") != "true",
                       is_language || text("last-resort") == "true", text("needs-trials") == "true"});
        if (table.find("ptx-source") != nullptr) all.back().is_for_ptx = text("ptx-source") == "true";
    }
    return all;
}

/// The rows that have `word` after their two first columns.
std::vector<Strings> rows_with(const std::string& file, const std::string& word) {
    std::vector<Strings> rows;
    for (const auto& line : split(template_text(file), "\n")) {
        if (!line.starts_with('#') && contains(line + " ", " " + word + " ")) rows.push_back(split(line, " "));
    }
    return rows;
}

}  // namespace

const std::vector<Advice>& known_messages() {
    static const std::vector<Advice> messages = read_advice("explain/messages.toml");
    return messages;
}

const std::vector<Advice>& rules_of_language() {
    static const std::vector<Advice> rules = read_advice("explain/language.toml");
    return rules;
}

std::optional<Advice> advice_on_name(const std::string& name) {
    static const std::vector<Advice> names = read_advice("explain/names.toml");
    for (const auto& entry : names) {
        for (const auto& item : entry.names) {
            // `OLD=NEW` gives `{new}`.
            const size_t equals = item.find('=');
            if (!matches_glob(item.substr(0, equals), name)) continue;
            const Captures captures = {{"name", name},
                                       {"new", equals == std::string::npos ? "" : item.substr(equals + 1)}};
            Advice advice = entry;
            advice.cause = filled_in(advice.cause, captures);
            advice.fix = filled_in(advice.fix, captures);
            return advice;
        }
    }
    return std::nullopt;
}

History history_of(const std::string& name) {
    History history;
    for (const auto& row : rows_with("explain/history.txt", name))
        (row[0] == "added" ? history.added : row[0] == "changed" ? history.changed : history.removed) = row[1];
    return history;
}

std::optional<StandardName> find_standard_name(const std::string& name) {
    const auto rows = rows_with("explain/standard.txt", name);
    if (rows.empty()) return std::nullopt;
    return StandardName{std::string(between(rows[0][0], "<", ">")), rows[0][1] == "-" ? "" : rows[0][1]};
}

}  // namespace cudapack
