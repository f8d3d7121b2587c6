#include <set>

#include "cudapack/binary/names.hpp"
#include "cudapack/configure/includes.hpp"
#include "cudapack/configure/units.hpp"
#include "cudapack/driver/lexer.hpp"

namespace cudapack {
namespace {

struct Scanned {
    Strings headers;
    Strings functions;  ///< that it declares or defines, but for static ones
    bool has_c_linkage = false;
    bool has_thrust_or_cub = false;
};

/// The names before parentheses, outside functions' bodies.
Strings functions_in(std::string_view text) {
    Strings names;
    const Tokens tokens = code_tokens(text);
    bool is_static = false;
    bool has_parameters = false;
    for (size_t i = 1; i < tokens.size(); ++i) {
        const Token& token = tokens[i];
        if (tokens[i - 1].is("static")) is_static = true;
        if (token.is("(")) {
            if (!is_static && tokens[i - 1].is_word()) names.emplace_back(tokens[i - 1].text);
            has_parameters = true;
            i = closing_bracket(tokens, i);
        } else if (token.is("{") || token.is(";")) {
            if (token.is("{") && has_parameters) i = closing_bracket(tokens, i);
            is_static = has_parameters = false;
        }
    }
    return names;
}

class SourceScanner {
  public:
    SourceScanner(Strings include_dirs, FileTable& files) : include_dirs_(std::move(include_dirs)), files_(files) {}

    const Scanned& scan(const std::string& path) {
        const auto [entry, is_new] = scanned_.try_emplace(path);
        Scanned& file = entry->second;
        if (!is_new || is_generated(path)) return file;
        const std::string text = try_read_file(path).value_or("");
        file.has_c_linkage = contains(text, "extern \"C\"");
        for (const IncludedName& included : included_names(text)) {
            if (contains(included.name, "thrust/") || contains(included.name, "cub/")) file.has_thrust_or_cub = true;
        }
        file.functions = functions_in(text);
        file.headers = included_files(path, text, include_dirs_, files_);
        for (const auto& header : file.headers)
            file.has_thrust_or_cub = scan(header).has_thrust_or_cub || file.has_thrust_or_cub;
        return file;
    }

    [[nodiscard]] std::set<std::string> c_functions() const {
        std::set<std::string> names;
        for (const auto& entry : scanned_) {
            if (entry.second.has_c_linkage) names.insert(entry.second.functions.begin(), entry.second.functions.end());
        }
        return names;
    }

  private:
    Strings include_dirs_;
    FileTable& files_;
    std::map<std::string, Scanned> scanned_;
};

}  // namespace

void guess_typed_units(Configured& configured, FileTable& files) {
    constexpr size_t least_worth_guessing = 16;
    const Target& target = configured.target;
    if (target.kind != TargetKind::library || configured.units.size() < least_worth_guessing) return;
    Strings folders = target.compile.include_dirs;
    for (const auto& settings : target.file_settings) append(folders, settings.compile.include_dirs);
    SourceScanner scanner(folders, files);
    for (const auto& unit : configured.units) scanner.scan(unit.source);
    const std::set<std::string> c_functions = scanner.c_functions();
    // With neither, every global function is exported.
    if (!target.exports && c_functions.empty()) return;
    const auto is_exported = [&](const std::string& name) {
        if (!target.exports) return c_functions.contains(name);
        return std::ranges::any_of(*target.exports, [&](const ExportRule& rule) {
            return rule.from.empty() ? matches_glob(rule.name, name) : parse_source_name(rule.from).base() == name;
        });
    };
    for (auto& unit : configured.units) {
        const Scanned& file = scanner.scan(unit.source);
        // Where Thrust or CUB was inlined, only the debug information shows that it is there.
        unit.needs_types = unit.language != Language::cuda || file.has_c_linkage || file.has_thrust_or_cub ||
                           is_generated(unit.source) || std::ranges::any_of(file.functions, is_exported);
    }
}

}  // namespace cudapack
