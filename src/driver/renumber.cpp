#include "cudapack/driver/renumber.hpp"

#include <charconv>
#include <iterator>

#include <map>
#include "cudapack/driver/lexer.hpp"
#include "cudapack/model/interface.hpp"

namespace cudapack {
namespace {

constexpr uint32_t preprocessed_base = first_renumbered_line;
constexpr uint32_t host_base = preprocessed_base + 100'000'000;
constexpr uint32_t stub_base = host_base + 100'000'000;

/// Where the line at `start` ends. A raw string literal may hold anything, so it takes in all of that.
size_t end_of_line(std::string_view text, size_t start) {
    const auto next_break = [&](size_t at) { return std::min(text.find('\n', at), text.size()); };
    size_t end = next_break(start);
    if (!contains(text.substr(start, end - start), "R\"")) return end;
    Lexer lexer(text.substr(start), false);
    for (Token token = lexer.next(); token && token.text.begin() < text.begin() + end; token = lexer.next()) {
        const auto token_end = static_cast<size_t>(token.text.end() - text.begin());
        if (token_end > end) end = next_break(token_end);
    }
    return end;
}

bool opens_definition(std::string_view line) {
    const size_t brace = line.find('{');
    if (brace == std::string_view::npos) return false;
    const std::string_view head = trim(line.substr(0, brace));
    if (head.ends_with(')') && !head.ends_with("))")) return false;
    return contains(head, "struct") || contains(head, "class") || contains(head, "union");
}

/// cicc numbers the stub's parameters after the temporaries of the device code, as in `__T327`.
std::string with_temporaries_in_order(std::string_view stub) {
    std::map<std::string_view, size_t> ordinals;
    std::string result;
    const char* copied = stub.begin();
    Lexer lexer(stub);
    while (const Token token = lexer.next_code()) {
        if (!token.text.starts_with("__T") || !parse_integer(token.text.substr(3))) continue;
        const size_t ordinal = ordinals.emplace(token.text, ordinals.size()).first->second;
        result.append(copied, token.text.begin()).append("__T" + std::to_string(ordinal));
        copied = token.text.end();
    }
    return result.append(copied, stub.end());
}

bool is_line_marker(std::string_view line) {
    return line.size() > 2 && line.starts_with("# ") && std::isdigit(static_cast<unsigned char>(line[2])) != 0;
}

constexpr std::string_view asked_place = "__builtin_FILE (), __builtin_LINE ()";

/// Whether `rest` starts with the last arguments of an `assert` that is a whole statement. Within a default argument,
/// the same words would give the caller's place.
bool ends_assert_statement(std::string_view rest) {
    constexpr std::string_view function = ", __extension__ __PRETTY_FUNCTION__))";
    if (!rest.starts_with(asked_place) || !rest.substr(asked_place.size()).starts_with(function)) return false;
    return Lexer(rest.substr(asked_place.size() + function.size())).next_code().is(";");
}

class Renumbering {
  public:
    Renumbering(std::string_view text, uint32_t base, Numbering numbering)
        : text_(text), is_hosts_(base == host_base), numbering_(numbering), result_{{}, LineMap(base)} {
        result_.text.reserve(text.size());
    }

    Renumbered run() {
        for (size_t start = 0; start < text_.size();) {
            const size_t end = end_of_line(text_, start);
            read(text_.substr(start, end - start));
            start = end + 1;
        }
        return std::move(result_);
    }

  private:
    void read(std::string_view line) {
        const auto count = static_cast<uint32_t>(std::ranges::count(line, '\n')) + 1;
        if (dead_depth_ > 0 || (is_hosts_ && line == "#if 0")) {
            dead_depth_ += line.starts_with("#if") ? 1 : line.starts_with("#endif") ? -1 : 0;
        } else if (is_line_marker(line)) {
            return read_marker(line);
        } else if (!trim(line).empty() || continues_) {
            write(line, count);
        }
        number_ += count;
    }

    /// `# NUMBER "FILE" FLAGS`, where 1 and 2 enter and leave a header, and 3 and 4 say what kind it is. Who included
    /// what is left out, since the front ends do not report it and it differs between files with the same text.
    void read_marker(std::string_view line) {
        const char* const after = std::from_chars(line.begin() + 2, line.end(), number_).ptr;
        const std::string_view place(after, line.end());
        if (trim(place).empty()) return;
        const size_t name_end = place.rfind('"') + 1;
        std::string_view flags = place.substr(name_end);
        if (flags.starts_with(" 1") || flags.starts_with(" 2")) flags.remove_prefix(2);
        const std::string_view file = place.substr(0, name_end);
        place_.assign(file).append(flags);
        if (source_.empty()) source_ = file;
        // cudafe++ starts with code of its own, which it says is the source's. It is the same for every source.
        is_past_start_ = is_past_start_ || file != source_;
        if (is_hosts_ && !is_past_start_) place_ = " \"<nvcc>\" 3";
        // The first marker names the source. Only if its number is low does nvcc warn of what that leaves unused.
        if (result_.text.empty() && !is_hosts_) result_.text.append("# 1").append(file).push_back('\n');
    }

    void write_marker(uint32_t number) {
        result_.text.append("# ").append(std::to_string(number)).append(place_).push_back('\n');
        written_place_ = place_;
    }

    void number_by_position(std::string_view line, uint32_t count) {
        if (written_place_ != place_ && !continues_) {
            result_.lines.add(number_);
            write_marker(result_.lines.next());
        }
        if (is_hosts_ && opens_definition(line)) result_.definitions.push_back(result_.lines.next());
        for (uint32_t i = 0; i < count; ++i) result_.lines.add(number_ + i);
    }

    void keep_true_number(uint32_t count) {
        constexpr uint32_t most_blank_lines = 8;
        const bool is_near = number_ >= written_number_ && number_ - written_number_ <= most_blank_lines;
        if (written_place_ == place_ && is_near) {
            result_.text.append(number_ - written_number_, '\n');
        } else if (!continues_) {
            write_marker(number_);
        }
        written_number_ = number_ + count;
    }

    void write(std::string_view line, uint32_t count) {
        if (numbering_ == Numbering::by_position) {
            number_by_position(line, count);
        } else {
            keep_true_number(count);
        }
        result_.text.append(line).push_back('\n');
        continues_ = line.ends_with('\\');
        // A marker before it may have stood in a branch that is not taken.
        if (line.starts_with("#e")) written_place_.clear();
    }

    std::string_view text_;
    bool is_hosts_;
    Numbering numbering_;
    Renumbered result_;
    uint32_t number_ = 1;
    uint32_t written_number_ = 1;  // that the next line of the result has
    std::string_view source_;
    bool is_past_start_ = false;
    std::string place_;
    std::string written_place_;
    int dead_depth_ = 0;
    bool continues_ = false;
};

}  // namespace

uint32_t LineMap::add(uint32_t original) {
    const uint32_t number = base_ + ++count_;
    if (runs_.empty() || runs_.back().second + (number - runs_.back().first) != original)
        runs_.emplace_back(number, original);
    return number;
}

uint32_t LineMap::original(uint32_t number) const {
    if (number <= base_ || number > base_ + count_) return number;
    const auto run = std::prev(std::ranges::upper_bound(runs_, number, {}, &std::pair<uint32_t, uint32_t>::first));
    return run->second + (number - run->first);
}

std::string LineMap::translate(std::string_view messages) const {
    std::string translated;
    while (!messages.empty()) {
        const size_t size = std::max<size_t>(
            static_cast<size_t>(std::ranges::find_if_not(messages, is_word_char) - messages.begin()), 1);
        const std::string_view word = messages.substr(0, size);
        const auto number = size == 9 ? parse_integer(word) : std::nullopt;
        translated += number && word[0] != '0' ? std::to_string(original(static_cast<uint32_t>(*number))) : word;
        messages.remove_prefix(size);
    }
    return translated;
}

std::string without_renumbered_lines(std::string messages) {
    for (size_t at = 0; (at = messages.find(':', at)) != std::string::npos; ++at) {
        const std::string_view number = between(std::string_view(messages).substr(at), ":", ":");
        if (number.size() == 9 && parse_integer(number) > preprocessed_base) messages.erase(at, 10);
    }
    return messages;
}

std::string with_places_in_asserts(std::string preprocessed, const Strings& mapped) {
    if (!contains(preprocessed, asked_place)) return preprocessed;
    const std::string_view text = preprocessed;
    std::string result;
    const char* copied = text.begin();
    std::string_view file;
    uint32_t number = 1;
    for (size_t start = 0, end = 0; start < text.size(); start = end + 1) {
        end = end_of_line(text, start);
        const std::string_view line = text.substr(start, end - start);
        if (is_line_marker(line)) {
            const std::string_view place(std::from_chars(line.begin() + 2, line.end(), number).ptr, line.end());
            if (!trim(place).empty()) file = trim(place.substr(0, place.rfind('"') + 1));
            continue;
        }
        const auto breaks = static_cast<uint32_t>(std::ranges::count(line, '\n'));
        const auto is_mapped = [&](const std::string& start) { return file.starts_with('"' + start); };
        if (breaks == 0 && contains(line, asked_place) && std::ranges::none_of(mapped, is_mapped)) {
            for (const Token& token : code_tokens(line, false)) {
                if (!token.is_word() || !ends_assert_statement({token.text.begin(), text.end()})) continue;
                result.append(copied, token.text.begin()).append(file).append(", " + std::to_string(number));
                copied = token.text.begin() + asked_place.size();
            }
        }
        number += breaks + 1;
    }
    return result.append(copied, text.end());
}

bool sees_line_numbers(std::string_view preprocessed) {
    return contains(preprocessed, "__builtin_LINE") || contains(preprocessed, "__builtin_source_location");
}

Renumbered renumber_preprocessed(std::string_view text, Numbering numbering) {
    return Renumbering(text, preprocessed_base, numbering).run();
}

Renumbered renumber_host_text(std::string_view text, Numbering numbering) {
    return Renumbering(text, host_base, numbering).run();
}

Renumbered renumber_stub(std::string_view text, Numbering numbering) {
    return Renumbering(with_temporaries_in_order(text), stub_base, numbering).run();
}

}  // namespace cudapack
