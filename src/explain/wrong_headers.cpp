// Headers that are found, but in the wrong place or the wrong version.

#include <fmt/core.h>

#include "cudapack/base/path.hpp"
#include "cudapack/explain/code_search.hpp"
#include "cudapack/explain/inquiry.hpp"
#include "cudapack/os/files.hpp"

namespace cudapack {
namespace {

/// Two versions of one library share more than a config.h.
bool have_more_in_common(Inquiry& inquiry, const std::string& one, const std::string& other, const std::string& tail) {
    return contains(tail.substr(1), "/") ||
           std::ranges::any_of(inquiry.surroundings.project_files(), [&](const std::string& file) {
               return is_within(file, one) && !file.ends_with(tail) &&
                      stamp_of(path_join(other, relative_to(file, one))).is_file();
           });
}

}  // namespace

Finding explain_nested_include(Inquiry& inquiry, const Message& error) {
    if (!inquiry.is_foreign(error.file) && !contains(error.text, "::std")) return std::nullopt;
    for (const auto& file : inquiry.own_files_read()) {
        const Strings lines = lines_of_code(file);
        Strings open;
        for (size_t i = 0; i < lines.size(); ++i) {
            const auto header = match_sign(lines[i], "#...include...<{name}>");
            const bool is_in_namespace =
                std::ranges::any_of(open, [](const auto& line) { return contains(line, "namespace"); });
            const bool is_nested =
                std::ranges::any_of(open, [](const auto& line) { return !contains(line, "extern"); });
            if (header && is_nested && helps(inquiry.trials.run({.first_header = header->at("name")})))
                return Diagnosis{
                    "include-in-namespace",
                    fmt::format("{}:{} includes <{}> inside a {}, so that is where its names land", file, i + 1,
                                header->at("name"), is_in_namespace ? "namespace" : "function or a class"),
                    "move the #include to the top of the file"};
            for (const char c : lines[i]) {
                if (c == '{') open.push_back(trim(lines[i]).starts_with('{') && i > 0 ? lines[i - 1] : lines[i]);
                if (c == '}' && !open.empty()) open.pop_back();
            }
        }
    }
    return std::nullopt;
}

Finding explain_shadowed_header(Inquiry& inquiry, const Message& error) {
    const std::string word = unqualified(unknown_name_in(error));
    for (const auto& folder : inquiry.follows_edit ? Strings() : inquiry.unit->flags->include_dirs) {
        for (const auto& file : inquiry.own_files_read()) {
            const std::string name = relative_to(file, normalized(folder));
            const Strings& system = inquiry.action.system_dirs;
            const auto hidden = std::ranges::find_if(
                system, [&](const auto& other) { return stamp_of(path_join(other, name)).is_file(); });
            if (name.starts_with("..") || name.starts_with('/') || hidden == system.end()) continue;
            // Then it is the right header, and only a condition hides the name.
            if (!word.empty() && !find_in({file}, word, Mention::declaration).empty()) continue;
            const Trial trial = inquiry.trials.run({.demoted_dir = folder});
            if (trial == Trial::fails_alike) break;
            // The project may need its own as well, and then fails in another way.
            if (trial == Trial::unknown ||
                (trial == Trial::fails_otherwise && !inquiry.is_foreign(inquiry.errors[0].file)))
                break;
            return Diagnosis{
                "shadowed-header",
                fmt::format("{} is taken for {}, since \"{}\" in `include-dirs` is searched first", file,
                            normalized(path_join(*hidden, name)), folder),
                inquiry.is_toolkits(path_join(*hidden, name)) && (contains(name, "/") || name.starts_with("cu"))
                    ? fmt::format("take \"{}\" out of `include-dirs`, or the copy out of that folder, so that all of "
                                  "the library comes from the toolkit",
                                  folder)
                    : fmt::format("rename or remove {}; or, if that folder has only a copy of that library, take "
                                  "\"{}\" out of `include-dirs`",
                                  file, folder)};
        }
    }
    return std::nullopt;
}

Finding explain_mixed_with_toolkits(Inquiry& inquiry, const Message& error) {
    for (const auto& folder : inquiry.unit->flags->include_dirs) {
        Strings own_parts;
        bool reads_toolkits = false;
        for (const std::string part : {"cuda", "nv", "cub", "thrust"}) {
            const auto is_own = [&](const auto& file) { return is_within(file, normalized(path_join(folder, part))); };
            if (std::ranges::any_of(inquiry.read, [&](const auto& file) {
                    return is_own(file) && (part != "cuda" || extension_of(file).empty());
                }))
                own_parts.push_back(part + "/");
            reads_toolkits = reads_toolkits || std::ranges::any_of(inquiry.read, [&](const auto& file) {
                                 return inquiry.is_toolkits(file) && contains(file, "/" + part + "/");
                             });
        }
        const bool is_theirs = inquiry.is_toolkits(error.file) || std::ranges::any_of(own_parts, [&](const auto& part) {
                                   return is_within(error.file, normalized(path_join(folder, part)));
                               });
        if (!own_parts.empty() && reads_toolkits && is_theirs)
            return Diagnosis{"part-of-cccl",
                             fmt::format("{} has {} of another version of CCCL, and the rest comes from {}", folder,
                                         listed(own_parts), inquiry.cuda_name()),
                             "put all of that version in `include-dirs`, with cuda/, nv/, cub/ and thrust/; or use "
                             "only the toolkit's"};
    }
    return std::nullopt;
}

Finding explain_other_copy(Inquiry& inquiry, const Message& error) {
    size_t tried = 0;
    for (const auto& folder : inquiry.follows_edit ? Strings() : inquiry.unit->flags->include_dirs) {
        for (const auto& file : inquiry.own_files_read()) {
            if (file == inquiry.action.source || !is_within(file, normalized(folder))) continue;
            const std::string tail = "/" + relative_to(file, normalized(folder));
            for (const auto& other : inquiry.surroundings.project_files()) {
                if (!other.ends_with(tail) || inquiry.was_read(other) || hash_file(other) == hash_file(file)) continue;
                if (++tried > 2) return std::nullopt;
                const std::string better = other.substr(0, other.size() - tail.size());
                if (inquiry.trials.run({.include_dir = better, .demoted_dir = folder}) != Trial::compiles) continue;
                if (is_within(error.file, better) && !have_more_in_common(inquiry, normalized(folder), better, tail))
                    return Diagnosis{
                        "namesake-header",
                        fmt::format("two libraries have a {}, and {} gets {} in place of its own", tail.substr(1),
                                    error.file, file),
                        fmt::format(
                            R"(include {} by its path from there; or, if the other library then still builds, put "{}" before "{}" in `include-dirs`)",
                            other, better, folder)};
                if (is_within(error.file, better) && is_header_name(error.file) &&
                    !is_within(inquiry.action.source, better) && has(inquiry.unit->flags->include_dirs, better))
                    return Diagnosis{
                        "other-copy",
                        fmt::format("two versions of a library are mixed: {} comes from the one, and {}, which that "
                                    "lacks, from the other",
                                    file, error.file),
                        fmt::format(
                            R"(stop including {}; or use its version throughout, with "{}" before "{}" in `include-dirs`)",
                            file_name(error.file), better, folder)};
                return Diagnosis{
                    "other-copy",
                    fmt::format("there are two versions of {}: the file fails with {}, and compiles with {}",
                                tail.substr(1), file, other),
                    fmt::format(R"(in `include-dirs`, put "{}" before "{}" or in its place)", better, folder), true};
            }
        }
    }
    return std::nullopt;
}

}  // namespace cudapack
