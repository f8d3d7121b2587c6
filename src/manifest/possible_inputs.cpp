#include "cudapack/manifest/possible_inputs.hpp"

#include "cudapack/base/path.hpp"
#include "cudapack/manifest/document.hpp"
#include "cudapack/manifest/manifest.hpp"
#include "cudapack/os/glob.hpp"

namespace cudapack {
namespace {

class InputCollector {
  public:
    explicit InputCollector(const Value& root) : options_(root.find("options")) {
        take_known_values(root);
        if (const Value* dependencies = root.find("dependencies")) {
            for (const auto& dependency : dependencies->items) take_dependency(dependency);
        }
        if (const Value* generators = root.find("generate")) {
            for (const auto& generator : generators->items) take_generator(generator);
        }
        if (const Value* defaults = root.find("build")) take_settings(*defaults);
        for (const auto& section : target_sections()) {
            if (root.find(section) == nullptr) continue;
            for (const auto& target : root.find(section)->items) take_settings(target);
        }
    }

    [[nodiscard]] const PossibleInputs& found() const { return found_; }

  private:
    using OptionValues = std::map<std::string, std::string>;

    /// The defaults, and the values of each variant.
    void take_known_values(const Value& root) {
        OptionValues defaults;
        for (const auto& option : options_ == nullptr ? std::vector<Value>() : options_->items) {
            const Value* value = option.kind == Value::Kind::table ? option.find("default") : &option;
            if (value != nullptr) defaults[option.key] = value->text_to_insert();
        }
        known_values_ = {defaults};
        const Value* release = root.find("release");
        const Value* variants = release == nullptr ? nullptr : release->find("variants");
        if (variants == nullptr) return;
        for (const auto& variant : variants->items) {
            if (variant.find("set") == nullptr) continue;
            OptionValues& values = known_values_.emplace_back(defaults);
            for (const auto& item : variant.find("set")->items) values[item.key] = item.text_to_insert();
        }
    }

    /// With the folders of `path` dependencies, which may have options in them too.
    [[nodiscard]] std::string with_folders(std::string text, bool is_pattern) const {
        for (const auto& [name, path] : folders_)
            text = replace_all(text, "${" + name + "}", is_pattern ? pattern_of_path(path) : path);
        return text;
    }

    /// It leaves `${name}` as it is.
    static std::string pattern_of_path(const std::string& path) {
        return contains(path, "${") ? path : escape_glob(path);
    }

    /// The text with each known set of values. None if it lies in a folder that is fetched or generated.
    [[nodiscard]] Strings spellings_of(const std::string& text, bool is_pattern = false) const {
        Strings spellings;
        for (const auto& values : known_values_) {
            std::string spelling = with_folders(text, is_pattern);
            for (const auto& [name, value] : values)
                spelling = replace_all(spelling, "${" + name + "}", is_pattern ? escape_glob(value) : value);
            if (!spelling.empty() && !contains(spelling, "${")) append_new(spellings, {spelling});
        }
        return spellings;
    }

    /// With `*` for each option. Empty if it lies in a folder that is fetched or generated.
    [[nodiscard]] std::string widened(const std::string& text) const {
        std::string pattern = with_folders(text, true);
        for (const auto& option : options_ == nullptr ? std::vector<Value>() : options_->items)
            pattern = replace_all(pattern, "${" + option.key + "}", "*");
        return contains(pattern, "${") ? "" : pattern;
    }

    /// A `*` stands for one part of a path, and a value may have several. So the known values are tried too.
    [[nodiscard]] Strings patterns_of(const std::string& text) const {
        Strings patterns = spellings_of(text, true);
        // Options alone say nothing of their path, and would stand for every folder of the project.
        if (widened(text).find_first_not_of("*/") != std::string::npos) append_new(patterns, {widened(text)});
        std::erase_if(patterns, [](const std::string& pattern) { return pattern.starts_with('/'); });
        return patterns;
    }

    Strings files_of(const std::string& text) {
        Strings files;
        for (const auto& pattern : patterns_of(text)) append(files, expand_glob(pattern, files_));
        sort_unique(files);
        return files;
    }

    Strings folders_of(const std::string& text) {
        if (stamp_of(text).is_folder()) return {normalized(text)};
        Strings folders;
        for (const auto& pattern : patterns_of(text)) {
            const size_t depth = split(normalized(pattern), "/").size();
            for (const auto& path : expand_glob(pattern + "/**/*", files_)) {
                Strings parts = split(normalized(path), "/");
                parts.resize(std::min(depth, parts.size() - 1));
                if (!parts.empty()) append_new(folders, {join(parts, "/")});
            }
        }
        return folders;
    }

    [[nodiscard]] bool has_option(const std::string& text) const {
        const auto is_named = [&](const Value& option) {
            return contains(with_folders(text, false), "${" + option.key + "}");
        };
        return options_ != nullptr && std::ranges::any_of(options_->items, is_named);
    }

    /// Without an extension of its own, the text would stand for any file at all.
    void guess_files(const std::string& text) {
        const std::string extension = extension_of(widened(text));
        if (has_option(text) && !extension.empty() && !is_glob(extension))
            append(found_.guessed_sources, files_of(text));
    }

    void take_dependency(const Value& dependency) {
        const Value* path = dependency.find("path");
        if (path == nullptr) return;
        const Value* listed = dependency.find("include-dirs");
        for (const auto& folder :
             listed != nullptr ? listed->items : std::vector<Value>{{.text = "."}, {.text = "include"}}) {
            for (const auto& spelling : spellings_of(path_join(path->text, folder.text)))
                append_new(found_.include_dirs, {normalized(spelling)});
        }
        folders_[dependency.key] = path->text;
    }

    /// The project has what it reads with the present values, and these are for the others.
    void take_generator(const Value& generator) {
        for (const char* key : {"command", "inputs"}) {
            for (const auto& item :
                 generator.find(key) == nullptr ? std::vector<Value>() : generator.find(key)->items) {
                if (!has_option(item.text)) continue;
                const std::string text = item.text.substr(item.text.rfind('=') + 1);
                guess_files(text);
                for (const auto& pattern : spellings_of(text, true))
                    append(found_.guessed_sources, expand_glob(pattern, files_));
                for (const auto& path : spellings_of(text)) {
                    const bool is_inside = !path.starts_with('/') && !normalized(path).starts_with('.');
                    if (is_inside && stamp_of(path).is_folder())
                        append(found_.guessed_sources, every_file_below(path, files_));
                }
            }
        }
    }

    void take_prebuilt(const std::string& text) {
        guess_files(text);
        for (const auto& path : spellings_of(text)) {
            if (path.ends_with(".a") || path.ends_with(".o")) found_.sources.push_back(path);
        }
    }

    void take_define(const Value& define) {
        for (const auto& text : spellings_of(define.text)) found_.defines.emplace(define.key, text);
        if (has_option(define.text)) found_.guessed_defines.emplace(define.key, widened(define.text));
    }

    void take_pattern(const std::string& text, Strings& sources) {
        const bool is_exclusion = text.starts_with('!');
        Strings files = files_of(text.substr(is_exclusion ? 1 : 0));
        std::erase_if(files, [](const auto& path) { return language_of(path) == Language::unknown; });
        if (!is_exclusion && !files.empty()) matches_.push_back(files);
        if (!is_exclusion) return append(has_option(text) ? found_.guessed_sources : sources, files);
        if (has_option(text)) return;
        if (!text.ends_with('*')) append(files, files_of(path_join(text.substr(1), "**")));
        std::erase_if(sources, [&](const auto& path) { return has(files, path); });
    }

    void take_sources(const Value& list) {
        Strings sources;
        for (const auto& entry : list.items) {
            const Value* files = entry.find("files");
            if (files == nullptr) {
                take_pattern(entry.text, sources);
                continue;
            }
            take_settings(entry);
            Strings of_table;
            for (const auto& pattern : files->kind == Value::Kind::list ? files->items : std::vector{*files})
                take_pattern(pattern.text, of_table);
            append(sources, of_table);
        }
        append(found_.sources, sources);
        // An entry must match a file, even if a later one leaves out all that it matches.
        sort_unique(sources);
        const auto is_kept = [&](const std::string& path) { return std::ranges::binary_search(sources, path); };
        for (const auto& files : std::exchange(matches_, {})) {
            if (std::ranges::none_of(files, is_kept)) found_.guessed_sources.push_back(files[0]);
        }
    }

    void take_flag(const std::string& flag) {
        append(found_.flags, spellings_of(flag));
        if (contains(flag, "${")) found_.flags.push_back(flag);  // its other parts may name files
        for (const auto& piece : flag.starts_with("-D") ? Strings() : split(flag, " ,=@")) {
            if (!contains(piece, "${")) continue;
            if (piece.starts_with("-I")) append(found_.include_dirs, folders_of(piece.substr(2)));
            guess_files(piece);
        }
    }

    void take_settings(const Value& table) {
        for (const auto& value : table.items) {
            const std::string& key = value.key;
            if (key == "sources") take_sources(value);
            for (const auto& item : value.items) {
                if (key == "include-dirs") append(found_.include_dirs, folders_of(item.text));
                if (key == "link-dirs") append(found_.link_dirs, folders_of(item.text));
                if (key == "links") found_.links.push_back(widened(item.text));
                if (key == "nvcc-flags" || key == "host-flags") take_flag(item.text);
                if (key == "defines") take_define(item);
                if (key == "deps") take_prebuilt(item.text);
            }
        }
    }

    const Value* options_;
    std::map<std::string, std::string> folders_;  // of `path` dependencies, as they are written
    std::vector<Strings> matches_;                // of each entry of the list of sources that is being read
    std::vector<OptionValues> known_values_;
    FileTable files_;
    PossibleInputs found_;
};

}  // namespace

PossibleInputs read_possible_inputs(const std::string& file) {
    const Value root = parse_document(read_file(file), file);
    return InputCollector(root).found();
}

}  // namespace cudapack
