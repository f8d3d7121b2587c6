#include "cudapack/base/text.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <array>
#include <cctype>
#include <charconv>
#include <cstring>
#include <numeric>

namespace cudapack {
namespace {

size_t edit_distance(std::string_view a, std::string_view b) {
    std::vector<size_t> row(b.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (size_t i = 0; i < a.size(); ++i) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < b.size(); ++j) {
            const size_t substitution = diagonal + (a[i] == b[j] ? 0 : 1);
            diagonal = row[j + 1];
            row[j + 1] = std::min({substitution, row[j] + 1, diagonal + 1});
        }
    }
    return row.back();
}

}  // namespace

Strings split(std::string_view text, std::string_view separators) {
    Strings parts;
    for (size_t start = text.find_first_not_of(separators); start != std::string_view::npos;) {
        const size_t end = text.find_first_of(separators, start);
        parts.emplace_back(text.substr(start, end - start));
        start = text.find_first_not_of(separators, end);
    }
    return parts;
}

std::string join(const Strings& parts, std::string_view separator) {
    std::string text;
    for (size_t i = 0; i < parts.size(); ++i) text.append(i == 0 ? "" : separator).append(parts[i]);
    return text;
}

std::string_view trim(std::string_view text) {
    const size_t start = text.find_first_not_of(" \t\r\n");
    if (start == std::string_view::npos) return {};
    return text.substr(start, text.find_last_not_of(" \t\r\n") - start + 1);
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
    std::string result;
    for (size_t at = 0; !from.empty() && (at = find_part(text, from)) != std::string_view::npos;) {
        result.append(text.substr(0, at)).append(to);
        text.remove_prefix(at + from.size());
    }
    return result.append(text);
}

std::string upper(std::string_view text) {
    std::string result(text);
    for (char& c : result) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
    return result;
}

std::string lower(std::string_view text) {
    std::string result(text);
    for (char& c : result) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    return result;
}

std::string_view between(std::string_view text, std::string_view open, std::string_view close) {
    const size_t start = text.find(open);
    if (start == std::string_view::npos) return {};
    text.remove_prefix(start + open.size());
    const size_t end = text.find(close);
    return end == std::string_view::npos ? std::string_view() : text.substr(0, end);
}

// Many times faster than `find` on megabytes of preprocessed text.
size_t find_part(std::string_view text, std::string_view part, size_t from) {
    if (from >= text.size()) return std::string_view::npos;
    const void* found = memmem(text.data() + from, text.size() - from, part.data(), part.size());
    return found == nullptr ? std::string_view::npos
                            : static_cast<size_t>(static_cast<const char*>(found) - text.data());
}

bool contains(std::string_view text, std::string_view part) {
    return part.empty() || find_part(text, part) != std::string_view::npos;
}

bool is_word_char(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

bool is_hex(std::string_view text, size_t digits) {
    return text.size() == digits && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

bool is_identifier(std::string_view text) {
    return !text.empty() && std::isdigit(static_cast<unsigned char>(text[0])) == 0 &&
           std::all_of(text.begin(), text.end(), is_word_char);
}

std::string to_identifier(std::string_view text) {
    std::string result;
    bool separated = false;
    for (const char c : text) {
        if (is_word_char(c)) result.append(separated && !result.empty() ? "_" : "").push_back(c);
        separated = !is_word_char(c);
    }
    return is_identifier(result) ? result : "_" + result;
}

size_t find_word(std::string_view text, std::string_view word, size_t from) {
    for (size_t at = text.find(word, from); at != std::string_view::npos; at = text.find(word, at + 1)) {
        const size_t end = at + word.size();
        if ((at == 0 || !is_word_char(text[at - 1])) && (end == text.size() || !is_word_char(text[end]))) return at;
    }
    return std::string_view::npos;
}

bool matches_glob(const std::string& pattern, const std::string& text) {
    return fnmatch(pattern.c_str(), text.c_str(), FNM_PERIOD) == 0;
}

Strings all_lines(std::string_view text) {
    Strings lines;
    for (size_t start = 0; start <= text.size();) {
        const size_t end = std::min(text.find('\n', start), text.size());
        lines.emplace_back(text.substr(start, end - start));
        start = end + 1;
    }
    return lines;
}

bool is_glob(std::string_view text) { return text.find_first_of("*?[") != std::string_view::npos; }

std::string escape_glob(std::string_view text) {
    std::string pattern;
    for (const char c : text) pattern += is_glob({&c, 1}) || c == '{' ? std::string{'[', c, ']'} : std::string{c};
    return pattern;
}

std::optional<long long> parse_integer(std::string_view text) {
    long long value = 0;
    const auto result = std::from_chars(text.data(), text.data() + text.size(), value);
    if (result.ec != std::errc() || result.ptr != text.data() + text.size()) return std::nullopt;
    return value;
}

std::optional<uint64_t> parse_size(std::string_view text) {
    const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
    const auto number = parse_integer(text.substr(0, digits));
    const std::string unit = upper(trim(text.substr(digits)));
    if (!number) return std::nullopt;
    int shift = 0;
    for (const std::string prefix : {"", "K", "M", "G", "T"}) {
        if (unit == prefix || unit == prefix + "B" || unit == prefix + "IB") {
            return static_cast<uint64_t>(*number) << shift;
        }
        shift += 10;
    }
    return std::nullopt;
}

std::string format_size(uint64_t bytes) {
    if (bytes < 1024) return fmt::format("{} B", bytes);
    constexpr std::array units = {"KiB", "MiB", "GiB", "TiB"};
    double value = static_cast<double>(bytes) / 1024;
    size_t unit = 0;
    for (; value >= 1024 && unit + 1 < units.size(); ++unit) value /= 1024;
    return fmt::format("{:.1f} {}", value, units[unit]);
}

std::vector<int> parse_version(std::string_view text) {
    std::vector<int> parts;
    for (const auto& part : split(text.substr(0, text.find_first_not_of("0123456789.")), ".")) {
        parts.push_back(static_cast<int>(parse_integer(part).value_or(0)));
    }
    return parts;
}

Strings near_matches(std::string_view word, const Strings& candidates, size_t limit) {
    const std::string wanted = lower(word.substr(0, 200));
    std::vector<std::pair<size_t, std::string>> ranked;
    for (const auto& candidate : candidates) {
        const std::string known = lower(candidate.substr(0, 200));
        const size_t distance = edit_distance(wanted, known);
        const bool related =
            wanted.size() > 2 && known.size() > 2 && (contains(known, wanted) || contains(wanted, known));
        if (related || distance <= std::max<size_t>(2, wanted.size() / 3)) ranked.emplace_back(distance, candidate);
    }
    sort_unique(ranked);
    Strings matches;
    for (size_t i = 0; i < std::min(limit, ranked.size()); ++i) matches.push_back(ranked[i].second);
    return matches;
}

std::string suggest(std::string_view word, const Strings& candidates) {
    const Strings nearest = near_matches(word, candidates, 1);
    return nearest.empty() ? "valid here: " + join(candidates, ", ") : "did you mean `" + nearest[0] + "`?";
}

std::string listed(Strings items, size_t most) {
    if (items.size() < 2) return join(items, "");
    const std::string last = items.size() > most ? std::to_string(items.size() - most + 1) + " more" : items.back();
    items.resize(std::min(items.size(), most) - 1);
    return join(items, ", ") + " and " + last;
}

}  // namespace cudapack
