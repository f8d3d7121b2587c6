#include "cudapack/commands/reached_files.hpp"

#include <set>

#include "cudapack/base/path.hpp"
#include "cudapack/driver/lexer.hpp"
#include "cudapack/os/glob.hpp"

namespace cudapack {
namespace {

class FileSearch {
  public:
    explicit FileSearch(const PossibleInputs& inputs) : folders_(inputs.include_dirs), macros_(inputs.defines) {
        folders_.emplace_back(".");
        take_flags(inputs.flags);
    }

    Strings from(const Strings& sources) {
        for (const auto& source : sources) add(source);
        while (!unread_.empty()) {
            while (!unread_.empty()) scan(unread_.extract(unread_.begin()).value());
            follow_embedding_macros();
            // A macro may be defined in a file that is read later than the `#include` that uses it.
            for (const auto& [text, folder] : computed_) {
                std::set<std::string> expanded;
                follow_macros(text, folder, expanded);
            }
        }
        return {found_.begin(), found_.end()};
    }

  private:
    void add(const std::string& path) {
        if (!path.starts_with('/') && stamp_of(path).is_file() && found_.insert(normalized(path)).second)
            unread_.insert(normalized(path));
    }

    /// In every folder that has it, since the order of the folders may depend on an option.
    void add_named(std::string_view name, const std::string& own_folder) {
        if (name.empty() || name.starts_with('/')) return;
        Strings folders = folders_;
        folders.push_back(own_folder);
        for (const auto& folder : folders) {
            if (folder.starts_with('/')) continue;
            for (const auto& path : expand_glob(path_join(escape_glob(folder), name), files_)) add(path);
        }
    }

    void take_flags(const Strings& flags) {
        for (const auto& word : split(join(flags, " "), " \t\r\n")) {
            if (word.starts_with("-D")) continue;
            for (std::string piece : split(word, ",=@\"'")) {
                if (piece.starts_with("-I")) piece.erase(0, 2);
                if (stamp_of(piece).is_folder()) append_new(folders_, {normalized(piece)});
                if (piece.starts_with('/') || !stamp_of(piece).is_file() || found_.contains(normalized(piece)))
                    continue;
                add(piece);
                if (contains(word, "@") || has(flags, "--options-file") || contains(word, "--options-file"))
                    take_flags({read_file(piece)});
            }
        }
    }

    void follow_macros(const std::string& text, const std::string& folder, std::set<std::string>& expanded) {
        for (const auto& piece : split(text, "\"<>(), \t")) {
            if (!expanded.insert(piece).second) continue;
            if (const std::string extension = extension_of(piece); !extension.empty() && !is_glob(extension))
                add_named(piece, folder);
            // A macro may be the whole name, or a part of it, as in STRING(config/KIND.h).
            for (const auto& part : split(piece, "/.")) {
                for (auto [macro, end] = macros_.equal_range(part); macro != end; ++macro) {
                    if (part == piece || !contains(macro->second, part))
                        follow_macros(replace_all(piece, part, trim(macro->second)), folder, expanded);
                }
            }
        }
    }

    /// Takes the file after each directive in a string that the assembler may get. False if there is no such directive.
    bool scan_assembly(const Tokens& tokens, const std::string& folder) {
        bool reads = false;
        for (size_t i = 0; i < tokens.size(); ++i) {
            if (!tokens[i].text.ends_with('"')) continue;
            const Strings words =
                split(replace_all(replace_all(tokens[i].text, "\\n", " "), "\\t", " "), "\\\" \t\n,;(");
            for (size_t at = 0; at < words.size(); ++at) {
                if (!words[at].ends_with(".incbin") && words[at] != ".include") continue;
                reads = true;
                if (at + 1 < words.size()) {
                    add_named(words[at + 1], folder);
                } else if (i + 1 < tokens.size()) {
                    computed_.emplace(tokens[i + 1].text, folder);
                }
            }
        }
        return reads;
    }

    /// The arguments of a macro that leads to such a directive may name the file.
    void follow_embedding_macros() {
        for (size_t known = 0; known != embedding_macros_.size();) {
            known = embedding_macros_.size();
            for (const auto& macro : macros_) {
                const auto is_used = [&](const std::string& name) { return uses_word(macro.second, name); };
                if (std::ranges::any_of(embedding_macros_, is_used)) embedding_macros_.insert(macro.first);
            }
        }
        for (const auto& path : embedding_macros_.empty() ? std::set<std::string>() : found_) {
            const std::string text = read_file(path);
            const Tokens tokens = code_tokens(text);
            for (size_t i = 0; i + 1 < tokens.size(); ++i) {
                if (!tokens[i + 1].is("(") || !embedding_macros_.contains(std::string(tokens[i].text))) continue;
                const size_t end = std::min(closing_bracket(tokens, i + 1), tokens.size() - 1);
                computed_.emplace(text_between(tokens[i + 1], tokens[end]), parent_of(path));
            }
        }
    }

    void scan(const std::string& path) {
        const std::string text = read_file(path);
        const std::string folder = parent_of(path);
        scan_assembly(code_tokens(text), folder);
        int open_conditions = 0;
        bool is_first = true;
        Lexer lexer(text);
        while (const Token token = lexer.next()) {
            const bool may_be_guard = std::exchange(is_first, false) && language_of(path) == Language::unknown;
            if (token.kind != Token::Kind::directive) continue;
            const Directive directive = read_directive(token);
            if (directive.name.starts_with("if") && !(may_be_guard && directive.name == "ifndef")) ++open_conditions;
            if (directive.name == "endif") --open_conditions;
            if (const auto macro = read_definition(directive)) {
                macros_.emplace(macro->name, macro->body);
                if (scan_assembly(code_tokens(macro->body, false), folder)) embedding_macros_.emplace(macro->name);
            }
            if (!directive.name.starts_with("include") && directive.name != "embed") continue;
            const auto included = read_header_name(directive.rest);
            if (!included) {
                computed_.emplace(directive.rest, folder);
            } else if (open_conditions <= 0 || !normalized(path_join(folder, included->name)).starts_with("../")) {
                // What a condition takes from outside the project is for a build in a larger tree.
                add_named(included->name, folder);
            }
        }
    }

    Strings folders_;
    std::multimap<std::string, std::string> macros_;
    std::set<std::string> embedding_macros_;
    FileTable files_;
    std::set<std::string> found_;
    std::set<std::string> unread_;
    std::set<std::pair<std::string, std::string>> computed_;  // text in which macros name a file, and its own folder
};

}  // namespace

Strings reached_files(const PossibleInputs& inputs, const Strings& sources) { return FileSearch(inputs).from(sources); }

}  // namespace cudapack
