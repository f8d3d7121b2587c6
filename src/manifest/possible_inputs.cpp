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
        if (const Value* defaults = root.find("build")) take_settings(*defaults);
        for (const auto& section : target_sections()) {
            if (root.find(section) == nullptr) continue;
            for (const auto& target : root.find(section)->items) take_settings(target);
        }
    }

    [[nodiscard]] const PossibleInputs& found() const { return found_; }

  private:
    /// With `*` for each option. Empty if it lies in a folder that is fetched or generated.
    [[nodiscard]] std::string widened(std::string text) const {
        for (const auto& option : options_ == nullptr ? std::vector<Value>() : options_->items)
            text = replace_all(text, "${" + option.key + "}", "*");
        for (const auto& dependency : project_.dependencies) {
            if (dependency.source != Dependency::Source::path) continue;
            text = replace_all(text, "${" + dependency.name + "}", escape_glob(dependency.address));
        }
        return contains(text, "${") ? "" : text;
    }

    Strings files_of(const std::string& text) {
        const std::string pattern = widened(text);
        return pattern.empty() || pattern.starts_with('/') ? Strings() : expand_glob(pattern, files_);
    }

    Strings folders_of(const std::string& text) {
        if (stamp_of(text).is_folder()) return {normalized(text)};
        Strings folders;
        const size_t depth = split(normalized(widened(text)), "/").size();
        for (const auto& path : files_of(text + "/**/*")) {
            Strings parts = split(normalized(path), "/");
            parts.resize(std::min(depth, parts.size() - 1));
            append_new(folders, {join(parts, "/")});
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
    FileTable files_;
    PossibleInputs found_;
};

}  // namespace

PossibleInputs read_possible_inputs(const std::string& file, const Project& project) {
    const Value root = parse_document(read_file(file), file);
    return InputCollector(root, project).found();
}

}  // namespace cudapack
