#include "cudapack/manifest/options.hpp"

#include <fmt/core.h>

#include <charconv>

#include <cmath>
#include "cudapack/os/environment.hpp"

namespace cudapack {
namespace {

std::optional<double> parse_real(std::string_view text) {
    double number = 0;
    const auto parsed = std::from_chars(text.begin(), text.end(), number);
    if (parsed.ec != std::errc() || parsed.ptr != text.end() || !std::isfinite(number)) return std::nullopt;
    return number;
}

std::string assigned_name(const std::string& assignment) { return assignment.substr(0, assignment.find('=')); }

}  // namespace

Options::Options(const FieldReader& fields, const Value* table, const OutsideSettings& settings) : fields_(fields) {
    if (table != nullptr) {
        fields.expect(*table, Value::Kind::table, "`options`", "a table");
        for (const auto& entry : table->items) declare(entry, settings);
    }
    for (const auto& assignment : settings.assignments) {
        const std::string name = assigned_name(assignment);
        if (!values_.contains(name)) throw usage_error("--set", "there is no option `" + name + "`", advice_on(name));
        if (name == assignment && values_.at(name).kind != Value::Kind::boolean)
            throw usage_error("--set", "`" + name + "` needs a value", "write " + name + "=VALUE");
        assign(name, name == assignment ? "true" : assignment.substr(name.size() + 1), "--set");
    }
}

void Options::declare(const Value& entry, const OutsideSettings& settings) {
    using Kind = Value::Kind;
    const std::string& name = entry.key;
    const std::string as_identifier = replace_all(name, "-", "_");
    if (!is_identifier(as_identifier) || name == "out")
        fields_.fail(entry, "`" + name + "` cannot name an option", "use letters, digits, _ and -; `out` is reserved");
    const bool is_table = entry.kind == Kind::table;
    if (is_table) fields_.check_keys(entry, {"env", "default"});
    const Value* fallback = is_table ? entry.find("default") : &entry;
    const Value& value = values_[name] = fallback != nullptr ? *fallback : Value{Kind::string};
    if (!has(std::vector{Kind::string, Kind::integer, Kind::real, Kind::boolean}, value.kind))
        fields_.fail(entry,
                     "the default of `" + name + "` must be text, a number, true or false, not " + describe(value));

    const Value* named = is_table ? entry.find("env") : nullptr;
    const std::string variable = named == nullptr ? "" : fields_.text(*named, "env");
    if (named != nullptr && !is_identifier(variable))
        fields_.fail(*named, "`" + variable + "` is not a variable's name", "write it without `$`");
    if (std::ranges::count(settings.assignments, name, assigned_name) != 0) return;
    if (named != nullptr) append_new(variables_, {variable});
    if (value.kind == Kind::boolean && has(settings.features, upper(as_identifier))) return assign(name, "true", {});
    if (named != nullptr && !env(variable).empty()) return assign(name, env(variable), variable);
    if (fallback == nullptr) {
        fields_.fail(entry, "the option `" + name + "` has no value",
                     fmt::format("give it with --set {}=VALUE{}, or give it a `default`", name,
                                 variable.empty() ? "" : " or in " + variable));
    }
}

void Options::assign(const std::string& name, std::string_view text, const std::string& where) {
    Value& value = values_.at(name);
    const auto refusal = [&](const std::string& kind) {
        return usage_error(where, fmt::format("the option `{}` is {}, and `{}` is not", name, kind, text));
    };
    if (value.kind != Value::Kind::string) text = trim(text);
    if (value.kind == Value::Kind::boolean) {
        const bool is_true = has(Strings{"true", "1", "on", "yes"}, lower(std::string(text)));
        if (!is_true && !has(Strings{"false", "0", "off", "no"}, lower(std::string(text))))
            throw refusal("true or false");
        text = is_true ? "true" : "false";
    }
    // A number is written anew, since to C 010 would be eight, and 4 would not be a real number.
    if (value.kind == Value::Kind::integer) {
        const auto number = parse_integer(text);
        if (!number) throw refusal("a whole number");
        value.text = std::to_string(*number);
    } else if (value.kind == Value::Kind::real) {
        const auto number = parse_real(text);
        if (!number) throw refusal("a number");
        value.text = real_text(*number);
    } else {
        value.text = text;
    }
    assigned_.insert(name);
}

std::string Options::advice_on(const std::string& name) const {
    Strings names;
    for (const auto& option : values_) names.push_back(option.first);
    return names.empty() ? "declare it in [options], with its default" : suggest(name, names);
}

void Options::add_place(const std::string& name, std::function<std::string()> locate) {
    places_[name] = std::move(locate);
}

void Options::substitute_in(Value& value, std::vector<Value*>* left_out) const {
    if (left_out != nullptr && value.find("files") != nullptr && value.key.empty() && !allows(value))
        return left_out->push_back(&value);
    for (auto& item : value.items) substitute_in(item, left_out);
    if (value.kind != Value::Kind::string) return;
    for (size_t at = value.text.find("${"); at != std::string::npos; at = value.text.find("${", at)) {
        const size_t end = value.text.find('}', at);
        const std::string name = end == std::string::npos ? "" : value.text.substr(at + 2, end - at - 2);
        if (!values_.contains(name) && !places_.contains(name)) {
            at += 2;
            continue;
        }
        const Value meant =
            values_.contains(name) ? values_.at(name) : Value{Value::Kind::string, {}, places_.at(name)()};
        const bool is_boolean = meant.kind == Value::Kind::boolean;
        // Alone, it stays a boolean, so that it can switch a key or leave a macro undefined.
        if (is_boolean && at == 0 && end + 1 == value.text.size()) value.kind = Value::Kind::boolean;
        const std::string text = value.kind == Value::Kind::string ? meant.text_to_insert() : meant.text;
        value.text.replace(at, end + 1 - at, text);
        value.inserted.push_back({at, text.size(), name, assigned_.contains(name)});
        at += text.size();
    }
}

std::map<std::string, bool> Options::switches() const {
    std::map<std::string, bool> found;
    for (const auto& [name, value] : values_) {
        if (value.kind == Value::Kind::boolean) found[name] = value.text == "true";
    }
    return found;
}

bool Options::allows(const Value& table) const {
    if (table.find("when") == nullptr) return true;
    Value condition = *table.find("when");
    substitute_in(condition);
    return holds(condition);
}

bool Options::holds(const Value& condition) const {
    if (condition.kind == Value::Kind::boolean) return fields_.flag(condition);
    const std::string written(trim(fields_.text(condition, "when")));
    const bool is_negated = written.starts_with('!');
    std::string name(trim(written.substr(is_negated ? 1 : 0)));
    if (condition.inserted.size() == 1 && (name == "0" || name == "1")) name = condition.inserted[0].name;
    if (!values_.contains(name)) fields_.fail(condition, "there is no option `" + name + "`", advice_on(name));
    if (values_.at(name).kind != Value::Kind::boolean)
        fields_.fail(condition, "`when` takes an option that is true or false, and `" + name + "` is not",
                     "add such an option");
    return (values_.at(name).text == "true") != is_negated;
}

}  // namespace cudapack
