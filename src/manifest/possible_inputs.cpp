#include "cudapack/manifest/possible_inputs.hpp"

#include "cudapack/base/path.hpp"
#include "cudapack/manifest/document.hpp"
#include "cudapack/manifest/manifest.hpp"
#include "cudapack/os/glob.hpp"

namespace cudapack {
namespace {

class InputCollector {
  public:
    InputCollector(const Value& root, const Project& project) : options_(root.find("options")), project_(project) {
        for (const auto& dependency : project.dependencies) {
            if (dependency.source != Dependency::Source::path) continue;
            for (const auto& folder : dependency.include_dirs.value_or(Strings{"."}))
                found_.include_dirs.push_back(normalized(path_join(dependency.address, folder)));
            if (!dependency.include_dirs) found_.include_dirs.push_back(path_join(dependency.address, "include"));
        }
        if (options_ != nullptr) take_known_values(root);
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
        for (const auto& option : options_->items) {
            const Value* value = option.kind == Value::Kind::table ? option.find("default") : &option;
            if (value != nullptr && value->kind == Value::Kind::string) defaults[option.key] = value->text;
        }
        known_values_ = {defaults};
        const Value* release = root.find("release");
        const Value* variants = release == nullptr ? nullptr : release->find("variants");
        if (variants == nullptr) return;
        for (const auto& variant : variants->items) {
            if (variant.find("set") == nullptr) continue;
            OptionValues& values = known_values_.emplace_back(defaults);
            for (const auto& item : variant.find("set")->items) values[item.key] = item.text;
        }
    }

    /// A `*` stands for one part of a path, and a value may have several. So the known values are tried too.
    [[nodiscard]] Strings patterns_of(const std::string& text) const {
        Strings patterns = {widened(text)};
        for (const auto& values : known_values_) append_new(patterns, {widened(text, values)});
        std::erase_if(patterns, [&](const std::string& pattern) {
            // Options alone say nothing of their path, and would stand for every folder of the project.
            const bool says_nothing = has_option(text) && pattern.find_first_not_of("*/") == std::string::npos;
            return pattern.empty() || pattern.starts_with('/') || says_nothing;
        });
        return patterns;
    }

    /// With `*` for each option that has no value here. Empty if it lies in a folder that is fetched or generated.
    [[nodiscard]] std::string widened(std::string text, const OptionValues& values = {}) const {
        for (const auto& option : options_ == nullptr ? std::vector<Value>() : options_->items) {
            const std::string value = values.contains(option.key) ? escape_glob(values.at(option.key)) : "*";
            text = replace_all(text, "${" + option.key + "}", value);
        }
        for (const auto& dependency : project_.dependencies) {
            if (dependency.source != Dependency::Source::path) continue;
            text = replace_all(text, "${" + dependency.name + "}", escape_glob(dependency.address));
        }
        return contains(text, "${") ? "" : text;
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
        const auto is_named = [&](const Value& option) { return contains(text, "${" + option.key + "}"); };
        return options_ != nullptr && std::ranges::any_of(options_->items, is_named);
    }

    void take_pattern(const std::string& text, Strings& sources) {
        const bool is_exclusion = text.starts_with('!');
        Strings files = files_of(text.substr(is_exclusion ? 1 : 0));
        std::erase_if(files, [](const auto& path) { return language_of(path) == Language::unknown; });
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
    }

    void take_flag(const std::string& flag) {
        found_.flags.push_back(flag);
        for (const auto& piece : flag.starts_with("-D") ? Strings() : split(flag, " ,=@")) {
            if (!contains(piece, "${")) continue;
            if (piece.starts_with("-I")) append(found_.include_dirs, folders_of(piece.substr(2)));
            // Without an extension of its own, it would stand for any file at all.
            const std::string extension = extension_of(widened(piece));
            if (!extension.empty() && !is_glob(extension)) append(found_.guessed_sources, files_of(piece));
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
                if (key == "defines") found_.defines.emplace(item.key, widened(item.text));
                if (key == "deps" && contains(item.text, ".")) append(found_.sources, files_of(item.text));
            }
        }
    }

    const Value* options_;
    const Project& project_;
    std::vector<OptionValues> known_values_;
    FileTable files_;
    PossibleInputs found_;
};

}  // namespace

PossibleInputs read_possible_inputs(const std::string& file, const Project& project) {
    const Value root = parse_document(read_file(file), file);
    return InputCollector(root, project).found();
}

}  // namespace cudapack
