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
            if (contains(piece, ".")) add_named(piece, folder);
            if (!expanded.insert(piece).second) continue;
            for (auto [macro, end] = macros_.equal_range(piece); macro != end; ++macro)
                follow_macros(macro->second, folder, expanded);
        }
    }

    void scan_assembly(std::string_view text, const std::string& folder) {
        for (const std::string_view directive : {".incbin", ".include"}) {
            for (size_t at = 0; (at = text.find(directive, at)) != std::string_view::npos; ++at) {
                const size_t start = at + directive.size();
                const std::string rest = replace_all(text.substr(start, text.find('\n', start) - start), "\\n", " ");
                const Strings names = split(rest, "\\\" \t,");
                if (!names.empty()) add_named(names[0], folder);
                computed_.emplace(replace_all(rest, "\\", " "), folder);
            }
        }
    }

    void scan(const std::string& path) {
        const std::string text = read_file(path);
        const std::string folder = parent_of(path);
        scan_assembly(text, folder);
        Lexer lexer(text);
        while (const Token token = lexer.next()) {
            if (token.kind != Token::Kind::directive) continue;
            const Directive directive = read_directive(token);
            if (const auto macro = read_definition(directive)) macros_.emplace(macro->name, macro->body);
            if (!directive.name.starts_with("include") && directive.name != "embed") continue;
            if (const auto included = read_header_name(directive.rest)) {
                add_named(included->name, folder);
            } else {
                computed_.emplace(directive.rest, folder);
            }
        }
    }

    Strings folders_;
    std::multimap<std::string, std::string> macros_;
    FileTable files_;
    std::set<std::string> found_;
    std::set<std::string> unread_;
    std::set<std::pair<std::string, std::string>> computed_;  // text in which macros name a file, and its own folder
};

}  // namespace

Strings reached_files(const PossibleInputs& inputs, const Strings& sources) { return FileSearch(inputs).from(sources); }

}  // namespace cudapack
