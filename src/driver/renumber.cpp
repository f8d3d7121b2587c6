#include "cudapack/driver/renumber.hpp"

#include <charconv>
#include <iterator>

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

class Renumbering {
  public:
    Renumbering(std::string_view text, uint32_t base)
        : text_(text), is_hosts_(base == host_base), result_{{}, LineMap(base)} {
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
        } else if (line.size() > 2 && line.starts_with("# ") &&
                   std::isdigit(static_cast<unsigned char>(line[2])) != 0) {
            return read_marker(line);
        } else if (!trim(line).empty() || continues_) {
            write(line, count);
        }
        number_ += count;
    }

    /// `# NUMBER "FILE" FLAGS`, where 1 and 2 enter and leave a header, and 3 and 4 say what kind it is.
    void read_marker(std::string_view line) {
        const char* const after = std::from_chars(line.begin() + 2, line.end(), number_).ptr;
        const std::string_view place(after, line.end());
        if (trim(place).empty()) return;
        const size_t name_end = place.rfind('"') + 1;
        const bool nests = place.substr(name_end).starts_with(" 1") || place.substr(name_end).starts_with(" 2");
        // The first marker names the source. Only if its number is low does nvcc warn of what that leaves unused.
        if (result_.text.empty()) result_.text.append("# 1").append(place.substr(0, name_end)).push_back('\n');
        // One that leaves a header is checked against the includer's name.
        if (nests && written_place_ != place_) write_marker(place_);
        place_ = nests ? std::string(place.substr(0, name_end)).append(place.substr(name_end + 2)) : place;
        if (!nests) return;
        write_marker(place);
        written_place_ = place_;
    }

    void write_marker(std::string_view place) {
        result_.lines.add(number_);
        result_.text.append("# ").append(std::to_string(result_.lines.next())).append(place).push_back('\n');
        written_place_ = place;
    }

    void write(std::string_view line, uint32_t count) {
        if (written_place_ != place_ && !continues_) write_marker(place_);
        if (is_hosts_ && opens_definition(line)) result_.definitions.push_back(result_.lines.next());
        for (uint32_t i = 0; i < count; ++i) result_.lines.add(number_ + i);
        result_.text.append(line).push_back('\n');
        continues_ = line.ends_with('\\');
        // A marker before it may have stood in a branch that is not taken.
        if (line.starts_with("#e")) written_place_.clear();
    }

    std::string_view text_;
    bool is_hosts_;
    Renumbered result_;
    uint32_t number_ = 1;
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

bool sees_line_numbers(std::string_view preprocessed) {
    return contains(preprocessed, "__builtin_LINE") || contains(preprocessed, "__builtin_source_location");
}

Renumbered renumber_preprocessed(std::string_view text) { return Renumbering(text, preprocessed_base).run(); }
Renumbered renumber_host_text(std::string_view text) { return Renumbering(text, host_base).run(); }
Renumbered renumber_stub(std::string_view text) { return Renumbering(text, stub_base).run(); }

}  // namespace cudapack
