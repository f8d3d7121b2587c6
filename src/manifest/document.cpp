#include "cudapack/manifest/document.hpp"

#include <fmt/core.h>

#define TOML_HEADER_ONLY 1
#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>

#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "cudapack/base/error.hpp"

namespace cudapack {
namespace {

Error too_deep(const std::string& file, size_t line) {
    return usage_error(fmt::format("{}:{}", file, line), fmt::format("values nest more than {} deep", deepest_nesting),
                       "no manifest needs more than five levels");
}

/// Keeps its point, so that C reads it as floating.
std::string real_text(double number) {
    const std::string text = fmt::format("{}", number);
    return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

Value from_toml(const toml::node& node, const std::string& file, size_t depth) {
    Value value{.kind = Value::Kind::date, .line = node.source().begin.line};
    if (depth > deepest_nesting) throw too_deep(file, value.line);
    if (const auto* table = node.as_table()) {
        value.kind = Value::Kind::table;
        for (const auto& [key, item] : *table) {
            value.items.push_back(from_toml(item, file, depth + 1));
            value.items.back().key = key.str();
            value.items.back().line = key.source().begin.line;
        }
    } else if (const auto* list = node.as_array()) {
        value.kind = Value::Kind::list;
        for (const auto& item : *list) value.items.push_back(from_toml(item, file, depth + 1));
    } else if (const auto* text = node.as_string()) {
        value.kind = Value::Kind::string;
        value.text = text->get();
    } else if (const auto* integer = node.as_integer()) {
        value.kind = Value::Kind::integer;
        value.text = std::to_string(integer->get());
    } else if (const auto* real = node.as_floating_point()) {
        value.kind = Value::Kind::real;
        value.text = real_text(real->get());
    } else if (const auto* boolean = node.as_boolean()) {
        value.kind = Value::Kind::boolean;
        value.text = boolean->get() ? "true" : "false";
    }
    return value;
}

/// What usually lies behind a syntax error on this line.
std::string syntax_help(std::string_view text, size_t line, bool is_json) {
    for (; line > 1 && contains(text, "\n"); --line) text.remove_prefix(text.find('\n') + 1);
    text = text.substr(0, text.find('\n'));
    for (const char* quote : {"“", "”", "‘", "’"}) {
        if (contains(text, quote)) return "this line has typographic quotes; type plain ones (\")";
    }
    if (contains(text, "\u00a0")) return "this line has a no-break space; type a plain one";
    if (contains(text, "\\")) return "a backslash starts an escape; write paths with /";
    return is_json ? "JSON needs double quotes around names and text, and no comma before ] or }"
                   : "TOML needs quotes around text, commas in lists, and # before a comment";
}

Value parse_toml(std::string_view text, const std::string& file) {
    // toml++ recurses once for each part of a dotted key, without a limit of its own.
    size_t line = 1;
    size_t dots = 0;
    for (const char c : text) {
        line += c == '\n' ? 1 : 0;
        dots = c == '\n' || c == ',' ? 0 : dots + (c == '.' ? 1 : 0);
        if (dots > 1000) throw too_deep(file, line);
    }
    try {
        return from_toml(toml::parse(text), file, 0);
    } catch (const toml::parse_error& error) {
        line = error.source().begin.line;
        throw usage_error(fmt::format("{}:{}", file, line), std::string(error.description()),
                          syntax_help(text, line, false));
    }
}

/// Builds values from the parser's events. The parser tells no positions, so they are read off its input stream.
class JsonBuilder : public nlohmann::json::json_sax_t {
  public:
    JsonBuilder(std::string_view text, std::string file)
        : text_(text), file_(std::move(file)), input_(std::string(text)) {}

    Value parse() {
        nlohmann::json::sax_parse(input_, this, nlohmann::json::input_format_t::json, true, /*ignore_comments=*/true);
        return std::move(open_.front().items.at(0));
    }

    bool null() override { return add(Value::Kind::null, ""); }
    bool boolean(bool value) override { return add(Value::Kind::boolean, value ? "true" : "false"); }
    bool number_integer(int64_t value) override { return add(Value::Kind::integer, std::to_string(value)); }
    bool number_unsigned(uint64_t value) override { return add(Value::Kind::integer, std::to_string(value)); }
    bool number_float(double value, const std::string& /*text*/) override {
        return add(Value::Kind::real, real_text(value));
    }
    bool string(std::string& value) override { return add(Value::Kind::string, value); }
    bool binary(binary_t& /*value*/) override { return false; }
    bool start_object(size_t /*size*/) override { return open(Value::Kind::table); }
    bool start_array(size_t /*size*/) override { return open(Value::Kind::list); }
    bool end_object() override { return close(); }
    bool end_array() override { return close(); }

    bool key(std::string& name) override {
        key_ = name;
        if (!keys_.back().insert(name).second)
            throw usage_error(where(), "`" + name + "` is set twice", "remove one of them");
        return true;
    }

    bool parse_error(size_t /*position*/, const std::string& /*token*/,
                     const nlohmann::json::exception& error) override {
        const std::string message = error.what();
        const size_t cause = message.find(": ");
        throw usage_error(where(), message.substr(cause == std::string::npos ? 0 : cause + 2),
                          syntax_help(text_, line(), true));
    }

  private:
    size_t line() {
        // The last character read may lie beyond the token.
        const auto position = static_cast<size_t>(input_.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in));
        for (; counted_ + 1 < position; ++counted_) line_ += text_[counted_] == '\n' ? 1 : 0;
        return line_;
    }
    std::string where() { return fmt::format("{}:{}", file_, line()); }

    bool add(Value::Kind kind, std::string text) {
        open_.back().items.push_back({kind, std::exchange(key_, {}), std::move(text), {}, line()});
        return true;
    }
    bool open(Value::Kind kind) {
        if (open_.size() > deepest_nesting) throw too_deep(file_, line());
        open_.push_back({kind, std::exchange(key_, {}), {}, {}, line()});
        keys_.emplace_back();
        return true;
    }
    bool close() {
        Value done = std::move(open_.back());
        open_.pop_back();
        keys_.pop_back();
        // As in TOML, the order of keys means nothing.
        std::stable_sort(done.items.begin(), done.items.end(),
                         [](const Value& a, const Value& b) { return a.key < b.key; });
        open_.back().items.push_back(std::move(done));
        return true;
    }

    std::string_view text_;
    std::string file_;
    std::istringstream input_;
    std::vector<Value> open_{1};
    std::vector<std::set<std::string>> keys_;
    std::string key_;
    size_t counted_ = 0;
    size_t line_ = 1;
};

}  // namespace

const Value* Value::find(std::string_view name) const {
    const auto found = std::find_if(items.begin(), items.end(), [&](const Value& item) { return item.key == name; });
    return found == items.end() ? nullptr : &*found;
}

Value parse_document(std::string_view text, const std::string& file) {
    if (contains(text, std::string_view("\0", 1))) {
        throw usage_error(file + ":1", "the manifest is not UTF-8 text", "save it as UTF-8 rather than UTF-16");
    }
    return file.ends_with(".json") ? JsonBuilder(text, file).parse() : parse_toml(text, file);
}

}  // namespace cudapack
