#include "cudapack/manifest/fields.hpp"

#include <fmt/core.h>

#include "cudapack/base/path.hpp"
#include "cudapack/manifest/sources.hpp"
#include "cudapack/os/glob.hpp"

namespace cudapack {

std::string describe(const Value& value) {
    switch (value.kind) {
        case Value::Kind::string: return "the text \"" + value.shown_text() + "\"";
        case Value::Kind::list: return "a list";
        case Value::Kind::table: return "a table";
        case Value::Kind::date: return "a date";
        case Value::Kind::null: return "null";
        default: return value.text;
    }
}

std::string FieldReader::where(const Value& value) const {
    return fmt::format("{}:{}", file_, std::max<size_t>(value.line, 1));
}

void FieldReader::fail(const Value& value, const std::string& why, const std::string& help) const {
    throw usage_error(where(value), why, help);
}

void FieldReader::expect(const Value& value, Kind kind, const std::string& what, const std::string& wanted) const {
    if (value.kind == kind) return;
    const bool wrap = kind == Kind::list && value.kind == Kind::string;
    const Strings items = value.key == "archs" ? split(value.text, ",; ") : Strings{value.shown_text()};
    fail(value, what + " must be " + wanted + ", not " + describe(value),
         wrap ? "write [\"" + join(items, "\", \"") + "\"]" : "");
}

void FieldReader::check_keys(const Value& table, const Strings& known) const {
    for (const auto& item : table.items) {
        if (has(known, item.key)) continue;
        const bool is_for_linker =
            has(known, "host-flags") && (item.key.starts_with("link") || item.key.starts_with("ld")) &&
            (item.key.ends_with("flags") || item.key.ends_with("args") || item.key.ends_with("options"));
        fail(item, "unknown key `" + item.key + "`",
             is_for_linker ? "the linker's flags go in `host-flags`, as \"-Wl,...\"" : suggest(item.key, known));
    }
}

std::string FieldReader::text(const Value& value, const std::string& key) const {
    expect(value, Kind::string, "`" + key + "`", "text in quotes");
    if (std::any_of(value.text.begin(), value.text.end(), [](unsigned char c) { return c < ' ' && c != '\t'; })) {
        fail(value, "`" + key + "` holds a line break or another control character",
             "a backslash starts an escape; write paths with /");
    }
    return value.text;
}

std::string FieldReader::pattern(const Value& value, const std::string& key) const {
    std::string pattern = text(value, key);
    for (auto part = value.inserted.rbegin(); part != value.inserted.rend(); ++part) {
        const std::string inserted = pattern.substr(part->start, part->size);
        const bool would_exclude = part->start == 0 && inserted.starts_with('!');
        pattern.replace(part->start, part->size, (would_exclude ? "./" : "") + escape_glob(inserted));
    }
    return pattern;
}

const std::vector<Value>& FieldReader::list(const Value& value) const {
    expect(value, Kind::list, "`" + value.key + "`", "a list");
    return value.items;
}

Strings FieldReader::texts(const Value& value) const {
    Strings all;
    for (const auto& item : list(value)) {
        all.push_back(text(item, value.key));
        if (all.back().empty()) fail(item, "`" + value.key + "` has an empty entry", "remove it");
    }
    return all;
}

Strings FieldReader::flags(Value value) const {
    std::erase_if(value.items, [](const Value& item) { return item.text.empty() && !item.inserted.empty(); });
    return texts(value);
}

bool FieldReader::flag(const Value& value) const {
    expect(value, Kind::boolean, "`" + value.key + "`", "true or false");
    return value.text == "true";
}

Switch FieldReader::three_way(const Value& value) const {
    if (value.kind != Kind::boolean && value.text != "auto")
        fail(value, "`" + value.key + "` must be true, false or \"auto\", not " + describe(value));
    return value.text == "auto" ? Switch::automatic : flag(value) ? Switch::on : Switch::off;
}

std::string FieldReader::choice(const Value& value, const std::string& key, const Strings& valid) const {
    std::string chosen = text(value, key);
    if (!has(valid, chosen)) fail(value, "`" + chosen + "` is not a value of `" + key + "`", suggest(chosen, valid));
    return chosen;
}

Strings FieldReader::choices(const Value& value, const Strings& valid) const {
    Strings chosen;
    for (const auto& item : list(value)) append_new(chosen, {choice(item, value.key, valid)});
    if (chosen.empty()) fail(value, "`" + value.key + "` is empty", "valid here: " + join(valid, ", "));
    return chosen;
}

Strings FieldReader::folders(const Value& value) const {
    Strings paths = texts(value);
    for (auto& path : paths) {
        const auto is_inside = [&](const std::string& output) {
            return is_within(parent_of(output), normalized(path));
        };
        if (is_generated(path) ? std::ranges::none_of(generated, is_inside)
                               : !files_.exists(path) || !stamp_of(path).is_folder())
            fail(value, "the folder " + path + " does not exist", path_help(path));
        while (path.size() > 1 && path.ends_with('/')) path.pop_back();
        if (path.starts_with("./")) path.erase(0, 2);
        if (path.starts_with('-') || path.starts_with('=')) path.insert(0, "./");
    }
    return paths;
}

std::vector<Located> FieldReader::archs(const Value& value) const {
    std::vector<Located> all;
    for (const auto& item : list(value)) {
        const Strings words = split(item.text, ",; ");
        const auto is_arch = [](const std::string& word) {
            const std::string plain = lower(word);
            return has(Strings{"native", "all", "all-major"}, plain) ||
                   parse_arch(plain.substr(0, plain.size() - (plain.ends_with("+ptx") ? 4 : 0)));
        };
        const Strings inside = split(item.text, "[]<>(){}'\"");
        if (words.empty() || !std::ranges::all_of(words, is_arch))
            fail(item, describe(item) + " is not an architecture",
                 inside.size() == 1 && is_arch(inside[0])
                     ? "write \"" + inside[0] + "\", with nothing around it"
                     : R"(write "sm_90" for machine code or "compute_90" for PTX)");
        for (const auto& word : words) all.push_back({word, where(item)});
    }
    if (all.empty()) fail(value, "`archs` is empty", "remove it to get the default");
    return all;
}

void FieldReader::add_defines(Strings& defines, Strings& redefined, const Value& table) const {
    expect(table, Kind::table, "`defines`", "a table, as in { TILE = 32 }");
    for (const auto& value : table.items) {
        if (!is_identifier(value.key)) fail(value, "`" + value.key + "` is not a macro's name", "write NAME = VALUE");
        append_new(redefined, {value.key});
        std::erase_if(defines, [&](const std::string& define) { return define.starts_with(value.key + "="); });
        if (value.kind == Kind::boolean) {
            if (flag(value)) defines.push_back(value.key + "=1");
        } else {
            const bool is_number = value.kind == Kind::integer || value.kind == Kind::real;
            defines.push_back(value.key + "=" + (is_number ? value.text : text(value, value.key)));
        }
    }
}

Strings FieldReader::matches(const std::string& pattern) const {
    if (!is_generated(pattern)) return expand_glob(pattern, files_);
    Strings found = generated;
    std::erase_if(found, [&](const auto& path) { return !matches_path(pattern, path); });
    sort_unique(found);
    return found;
}

std::string FieldReader::standard(const Value& value) const {
    return choice(value, value.key,
                  {"c++11", "c++14", "c++17", "c++20", "c++23", "gnu++11", "gnu++14", "gnu++17", "gnu++20", "gnu++23"});
}

}  // namespace cudapack
