#include "cudapack/explain/call.hpp"

#include <fmt/core.h>

#include "cudapack/explain/inquiry.hpp"

namespace cudapack {
namespace {

std::string template_name_in(const std::string& type) {
    const Strings words = words_of(type.substr(0, type.find('<')));
    return contains(type, "<") && !words.empty() ? words.back() : "";
}

/// What an argument of that type makes of a template's parameter, if the function's parameter shows it.
std::string deduced(const std::string& wanted, const std::string& parameter, std::string type) {
    if (find_word(parameter, wanted) == std::string::npos) return {};
    if (contains(parameter, "<")) {
        if (template_name_in(parameter) != template_name_in(type)) return {};
        const Strings theirs = split_arguments(enclosed(parameter.substr(parameter.find('<'))));
        const Strings ours = split_arguments(enclosed(type.substr(type.find('<'))));
        const auto at = static_cast<size_t>(std::ranges::find(theirs, wanted) - theirs.begin());
        return at < std::min(theirs.size(), ours.size()) ? ours[at] : "";
    }
    const bool is_pointer = contains(parameter, "*");
    type = replace_all(type, "&", "");
    if (is_pointer && contains(type, "*")) type.erase(type.rfind('*'));
    if (!is_pointer || contains(parameter, "const")) type = with_word_replaced(type, "const", "");
    return std::string(trim(type));
}

}  // namespace

std::pair<std::string, std::string> statement_up_to_caret(const Message& error) {
    const auto [shown, after] = error.around_caret();
    if (shown.empty() && after.empty()) return {};
    std::string before;
    for (size_t line = error.line - std::min<size_t>(error.line - 1, 12); line < error.line; ++line)
        before += line_of(error.file, line) + " ";
    before += shown;
    return {before.substr(before.find_last_of(';') + 1), after};
}

Strings callees_at_caret(const Message& error) {
    const auto [before, after] = statement_up_to_caret(error);
    // GCC points at a call's bracket, and nvcc at its name.
    return {callee_at_end((after.starts_with('(') ? before : "") + after.substr(0, after.find('(') + 1)),
            callee_at_end(before)};
}

Call::Call(const Message& error, const CodePlace& declared, std::string name)
    : error_(error),
      declared_(declared),
      name_(std::move(name)),
      parameters_(split_arguments(enclosed(declared.tail))) {
    if (parameters_ == Strings{"void"}) parameters_.clear();
    const std::string text = join(error.lines, "\n") + "\n";
    auto types = error.argument_types();
    if (const auto gccs = match_sign(text, "for call to '...({types})'"); gccs && !types) types = gccs->at("types");
    if (types) types_ = split_arguments(*types);
    const std::string before = statement_up_to_caret(error).first;
    const size_t callee = before.rfind(name_);
    const size_t open = before.find('(', std::max(callee, before.rfind(">>>") + 1));
    const size_t so_far = callee == std::string::npos || open == std::string::npos
                              ? 0
                              : split_arguments(before.substr(open + 1) + (before.ends_with('(') ? "" : " _")).size();
    if (types || contains(error.text, "matches the argument list")) given_ = types_.size();
    if (contains(error.text, "too few") && !contains(error.text, "template")) given_ = so_far;
    const auto numbered = match_any(text, {"argument #{number} ", "argument {number} "});
    const auto number = numbered ? parse_integer(numbered->at("number")) : std::nullopt;
    // Where the compiler points at the start of a call, it is the result that does not fit.
    const bool is_inside = callee != std::string::npos || types || contains(text, "argument");
    position_ = number ? static_cast<size_t>(*number) : is_inside ? std::max<size_t>(so_far, 1) : 0;
}

size_t Call::likeness() const {
    size_t shared = 0;
    for (size_t n = 0; n < std::min(parameters_.size(), types_.size()); ++n) {
        for (const auto& word : words_of(types_[n]))
            shared += word != "const" && find_word(parameters_[n], word) != std::string::npos ? 1 : 0;
    }
    return has_right_count() ? shared + 1 : 0;
}

std::optional<Misfit> Call::misfit() const {
    for (const auto look : {&Call::by_count, &Call::by_template_arguments, &Call::by_deduction, &Call::by_type}) {
        if (auto found = (this->*look)()) return found;
    }
    return std::nullopt;
}

Strings Call::template_parameters() const {
    const size_t at = declared_.head.rfind("template");
    return at == std::string::npos ? Strings() : split_arguments(enclosed(trim(declared_.head.substr(at + 8))));
}

Strings Call::template_arguments() const {
    const auto [before, after] = statement_up_to_caret(error_);
    const std::string line = before + after;
    const size_t at = line.rfind(name_ + "<");
    return at == std::string::npos || line.substr(at + name_.size()).starts_with("<<<")
               ? Strings()
               : split_arguments(enclosed(line.substr(at + name_.size())));
}

std::optional<Misfit> Call::by_count() const {
    if (!declared_.tail.starts_with('(') || contains(declared_.tail, "...")) return std::nullopt;
    if ((contains(error_.text, "too many arguments") && !contains(error_.text, "template")) ||
        given_.value_or(0) > parameters_.size())
        return Misfit{fmt::format("the call has more arguments than its {}", parameters_.size()),
                      "see whether another function is meant; if not, remove those that it does not take"};
    Strings lacking;
    for (size_t i = given_.value_or(parameters_.size()); i < parameters_.size(); ++i) {
        if (!contains(parameters_[i], "=")) lacking.push_back("`" + parameters_[i] + "`");
    }
    if (lacking.empty()) return std::nullopt;
    return Misfit{fmt::format("the call has {} of the {} arguments that it needs", given_.value_or(0),
                              given_.value_or(0) + lacking.size()),
                  "give one for each parameter, in that order; at the end, nothing is left for " + listed(lacking)};
}

std::optional<Misfit> Call::by_template_arguments() const {
    const Strings all = template_parameters();
    const Strings arguments = template_arguments();
    const size_t given = arguments.size();
    if (all.empty() || contains(declared_.head, "...")) return std::nullopt;
    if (given > all.size())
        return Misfit{fmt::format("it is given {} template arguments, and has {} parameters", given, all.size()),
                      "remove those that it does not take"};
    for (size_t i = 0; i < given; ++i) {
        const bool takes_type = all[i].starts_with("class") || all[i].starts_with("typename");
        const bool takes_number = match_any("^" + all[i], {"^int", "^unsigned", "^size_t", "^std::size_t", "^uint",
                                                           "^long", "^bool", "^auto", "^char"})
                                      .has_value();
        const bool is_type = has(Strings{"float", "double", "int", "half", "bool", "char", "long"}, arguments[i]);
        if (takes_type ? parse_integer(arguments[i]).has_value()
                       : is_type || (!takes_number && parse_integer(arguments[i])))
            return Misfit{
                fmt::format("template argument {} is `{}`, and its parameter is `{}`", i + 1, arguments[i], all[i]),
                "give them in the declaration's order, each of its parameter's sort and type"};
    }
    for (size_t i = given; i < all.size(); ++i) {
        const Strings words = words_of(all[i]);
        if (!contains(all[i], "=") && !words.empty() &&
            find_word(join(parameters_, ","), words.back()) == std::string::npos)
            return Misfit{fmt::format("nothing gives its template parameter `{}`", words.back()),
                          fmt::format("write it in < > after `{}`, with those before it", name_)};
    }
    return std::nullopt;
}

std::optional<Misfit> Call::by_deduction() const {
    const Strings all = template_parameters();
    for (size_t i = template_arguments().size(); i < all.size(); ++i) {
        const std::string parameter = words_of(all[i] + " _").size() > 2 ? words_of(all[i])[1] : "";
        Strings meanings;
        for (size_t n = 0; n < std::min(parameters_.size(), types_.size()) && !parameter.empty(); ++n) {
            if (const std::string type = deduced(parameter, parameters_[n], types_[n]); !type.empty())
                append_new(meanings, {"`" + type + "`"});
        }
        if (meanings.size() > 1)
            return Misfit{fmt::format("the arguments make `{}` both {}", parameter, listed(meanings)),
                          "cast them to one type, or name it in < >"};
    }
    if (!types_.empty() &&
        match_any(declared_.head + declared_.tail, {"enable_if", "requires", "template...::is_", "template...REQUIRE",
                                                    "template...std::integral", "template...std::floating_point"}))
        return Misfit{"its condition does not hold for (" + join(types_, ", ") + ")",
                      "pass types that meet it, or add an overload for these"};
    return std::nullopt;
}

std::optional<Misfit> Call::by_type() const {
    if (const auto unknown = std::ranges::find_if(types_, [](const auto& type) { return contains(type, "<un"); });
        unknown != types_.end())
        return Misfit{fmt::format("argument {} names a template or several overloads", unknown - types_.begin() + 1),
                      "say which one, with its template arguments or a cast"};
    const bool is_argument =
        match_any(join(error_.lines, " "), {"parameter of type", "argument #", "argument 1", "initializing argument",
                                            "for argument", "no suitable", "reference of type"})
            .has_value();
    if (!is_argument || position_ == 0 || position_ > parameters_.size()) return std::nullopt;
    const std::string& wanted = parameters_[position_ - 1];
    const std::string way = contains(wanted, "&") && !contains(wanted, "const") && !contains(wanted, "&&")
                                ? "give a variable of exactly that type, since it is taken by reference"
                                : way_to_convert(error_);
    return Misfit{fmt::format("argument {}{} does not convert to `{}`", position_,
                              position_ <= types_.size() ? ", of type `" + types_[position_ - 1] + "`," : "",
                              parameters_[position_ - 1]),
                  !way.empty()           ? way
                  : has(types_, "{...}") ? "write the type before the { }, as its constructor may be explicit"
                                         : "give a value of that type"};
}

}  // namespace cudapack
