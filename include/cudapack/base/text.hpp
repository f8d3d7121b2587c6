#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cudapack {

using Strings = std::vector<std::string>;

/// The non-empty pieces between any of the separators.
Strings split(std::string_view text, std::string_view separators);
/// Unlike `split`, it keeps empty lines, so joining them with line breaks gives the text again.
Strings all_lines(std::string_view text);
std::string join(const Strings& parts, std::string_view separator);
/// "a, b and c", or the first few "and 4 more".
std::string listed(Strings items, size_t most = 4);
std::string_view trim(std::string_view text);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
std::string upper(std::string_view text);
std::string lower(std::string_view text);
/// The text between `open` and the next `close`, or nothing.
std::string_view between(std::string_view text, std::string_view open, std::string_view close);

/// As `text.find`, and much quicker in a long text.
size_t find_part(std::string_view text, std::string_view part, size_t from = 0);
bool contains(std::string_view text, std::string_view part);
bool is_word_char(char c);
/// Whether it is so many hexadecimal digits, in lower case.
bool is_hex(std::string_view text, size_t digits);
bool is_identifier(std::string_view text);
/// Every run of other characters becomes one underscore.
std::string to_identifier(std::string_view text);
/// Where `word` next stands as a whole identifier, or npos.
size_t find_word(std::string_view text, std::string_view word, size_t from = 0);
/// Shell-style `*`, `?` and `[...]`.
bool matches_glob(const std::string& pattern, const std::string& text);
bool is_glob(std::string_view text);
/// A pattern that matches this text alone.
std::string escape_glob(std::string_view text);

std::optional<long long> parse_integer(std::string_view text);
/// "512M", "10G" and the like, in bytes.
std::optional<uint64_t> parse_size(std::string_view text);
std::string format_size(uint64_t bytes);
/// "12.4.131" as {12, 4, 131}; stops at the first other character.
std::vector<int> parse_version(std::string_view text);

/// The candidates that look like `word`, closest first.
Strings near_matches(std::string_view word, const Strings& candidates, size_t limit);
/// "did you mean `x`?" or, when nothing is close, the list of candidates.
std::string suggest(std::string_view word, const Strings& candidates);

template <class Range, class Value>
bool has(const Range& range, const Value& value) {
    return std::find(std::begin(range), std::end(range), value) != std::end(range);
}

template <class T>
void append(std::vector<T>& to, const std::vector<T>& more) {
    to.insert(to.end(), more.begin(), more.end());
}

template <class T>
void append_new(std::vector<T>& to, const std::vector<T>& more) {
    for (const T& item : more) {
        if (!has(to, item)) to.push_back(item);
    }
}

template <class T>
void sort_unique(std::vector<T>& items) {
    std::sort(items.begin(), items.end());
    items.erase(std::unique(items.begin(), items.end()), items.end());
}

}  // namespace cudapack
