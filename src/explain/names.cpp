// Names that the compiler does not know.

#include <fmt/core.h>

#include "cudapack/base/path.hpp"
#include "cudapack/explain/code_search.hpp"
#include "cudapack/explain/inquiry.hpp"
#include "cudapack/explain/knowledge.hpp"
#include "cudapack/os/files.hpp"

namespace cudapack {
namespace {

class NameSearch {
  public:
    NameSearch(Inquiry& inquiry, const Message& error, std::string name)
        : inquiry_(inquiry),
          error_(error),
          name_(std::move(name)),
          word_(unqualified(name_)),
          scope_(name_.substr(0, name_.size() - std::min(name_.size(), word_.size() + 2))) {}

    Finding run() {
        // A short name without a scope is most likely a variable that the source forgot.
        if (scope_.empty() && word_.size() < (word_ == upper(word_) ? 3 : 4)) return std::nullopt;
        for (const auto look :
             {&NameSearch::in_standard_library, &NameSearch::outside_std, &NameSearch::removed,
              &NameSearch::gnu_extension, &NameSearch::behind_condition, &NameSearch::in_unread_header,
              &NameSearch::by_its_name, &NameSearch::in_other_toolkit, &NameSearch::among_versions}) {
            if (Finding finding = (this->*look)()) return finding;
        }
        return std::nullopt;
    }

    Finding find_definition() {
        if (Finding finding = in_standard_library()) return finding;
        if (Finding finding = in_unread_header()) return finding;
        return explain_definition_left_out(inquiry_, error_, word_);
    }

  private:
    [[nodiscard]] std::string where_to_include() const {
        return inquiry_.is_others(error_.file) ? "at the top of " + inquiry_.action.source : "to " + error_.file;
    }

    Finding in_standard_library() {
        const auto known = find_standard_name(name_) ? find_standard_name(name_)
                           : scope_.empty()          ? find_standard_name("std::" + word_)
                           : scope_ == "std"         ? find_standard_name(word_)
                                                     : std::nullopt;
        if (!known) return std::nullopt;
        const bool is_c = inquiry_.unit->language == Language::c;
        const std::string header =
            known->header.ends_with(".h") && scope_ == "std" ? "c" + stem_of(known->header) : known->header;
        const std::string standard = !is_c && known->standard > inquiry_.unit->flags->standard ? known->standard : "";
        const Trial trial = inquiry_.trials.run({.standard = standard, .first_header = header});
        if (!helps(trial) && (trial != Trial::unknown || scope_.empty())) return std::nullopt;
        if (!standard.empty())
            return Diagnosis{"newer-standard",
                             fmt::format("`{}` is in <{}> from {} on, and this is {}", name_, header, standard,
                                         inquiry_.unit->flags->standard),
                             "set std = \"" + standard + "\"", trial == Trial::compiles};
        return Diagnosis{"missing-include",
                         fmt::format("`{}` is declared in <{}>, which is not included; other versions of a library may "
                                     "have included it for you",
                                     name_, header),
                         fmt::format("add #include <{}> {}", header, where_to_include()), trial == Trial::compiles};
    }

    /// As sqrtf and its kin are in libstdc++, although other libraries have them in both.
    Finding outside_std() {
        const std::string line = line_of(error_.file, error_.line);
        if (scope_ != "std" || !contains(line, name_ + "(") || find_standard_name(name_)) return std::nullopt;
        Diagnosis diagnosis{"outside-std", fmt::format("this standard library has `{}` only outside `std`", word_),
                            "write it without std::"};
        const LineEdit edit{error_.file, error_.line, replace_all(line, name_ + "(", "::" + word_ + "(")};
        return try_edits(inquiry_, {edit}, diagnosis) ? Finding(diagnosis) : std::nullopt;
    }

    Finding behind_condition() { return explain_declaration_left_out(inquiry_, error_, scope_, word_); }
    Finding removed() { return history_of(name_).removed.empty() ? std::nullopt : by_its_name(); }
    Finding by_its_name() { return explain_absent_name(inquiry_, name_); }

    /// g++ defines the macro by itself, and gcc does not.
    Finding gnu_extension() {
        if (inquiry_.unit->language != Language::c || inquiry_.follows_edit ||
            inquiry_.trials.run({.host_flags = {"-D_GNU_SOURCE"}}) != Trial::compiles)
            return std::nullopt;
        return Diagnosis{"condition-not-met",
                         "the C library declares `" + word_ + "` only if it is asked for its extensions",
                         "add _GNU_SOURCE = 1 to `defines`", true};
    }

    /// Likeliest first.
    Strings declaring_headers() {
        const std::string library = scope_.substr(0, scope_.find(':'));
        Strings files = inquiry_.surroundings.project_headers();
        for (const auto& file : inquiry_.surroundings.toolkit_headers(inquiry_.toolkit())) {
            const std::string name = inquiry_.public_name(file);
            const bool is_templates = match_any("/" + name, {"/thrust/", "/cub/", "/cuda/", "/nv/"}).has_value();
            if (!contains(name, "detail") && !name.starts_with("generated_") &&
                (!is_templates || name.starts_with(library + "/") || word_ == "thrust" || word_ == "cub"))
                files.push_back(file);
        }
        std::erase_if(files, [&](const auto& file) { return inquiry_.was_read(file); });
        Strings headers;
        for (const auto& file : files) {
            if (stem_of(file) == word_ && (!scope_.empty() || inquiry_.is_toolkits(file))) headers.push_back(file);
        }
        const size_t by_name = headers.size();
        for (const auto& place : find_in(files, word_, Mention::declaration)) {
            // The toolkit's libraries open their namespaces through macros, whose names have theirs.
            if (contains(lower(code_in(place.file)), lower(library))) append_new(headers, {place.file});
        }
        std::stable_sort(
            headers.begin() + static_cast<ptrdiff_t>(by_name), headers.end(),
            [](const auto& a, const auto& b) { return std::ranges::count(a, '/') < std::ranges::count(b, '/'); });
        return headers;
    }

    Finding in_unread_header() {
        // A header cannot add a member to a class.
        if (match_any(error_.text, {"class \"", "struct \"", "'struct ", "'class "}) &&
            !contains(error_.text, "incomplete"))
            return std::nullopt;
        Strings tried;
        for (const auto& file : declaring_headers()) {
            const bool is_toolkits = inquiry_.is_toolkits(file);
            const std::string header = is_toolkits ? inquiry_.public_name(file) : file;
            if (has(tried, header) || tried.size() == 3) continue;
            tried.push_back(header);
            const Trial trial =
                is_toolkits && error_.file != inquiry_.action.source && !inquiry_.is_others(error_.file) &&
                        !error_.file.starts_with('/')
                    ? inquiry_.trials.run_edited(
                          inquiry_.read,
                          {error_.file, 1, fmt::format("#include <{}>\n#line 1\n{}", header, line_of(error_.file, 1))})
                    : inquiry_.trials.run({.first_header = is_toolkits ? header : absolute_path(file)});
            // With no time left, a library's namespace and its header's declaration are evidence enough.
            if (!helps(trial) && (trial != Trial::unknown || !is_toolkits || scope_.empty())) continue;
            // The project may have a switch for it, which also sets up what that header needs.
            if (const auto include = is_toolkits ? std::nullopt : skipped_include_of(inquiry_, file)) {
                if (Finding finding = try_to_include(inquiry_, *include, "`" + name_ + "` is declared in " + file))
                    return finding;
            }
            const std::string spelling =
                is_toolkits
                    ? "<" + header + ">"
                    : "\"" +
                          relative_to(absolute_path(file),
                                      absolute_path(parent_of(inquiry_.is_others(error_.file) ? inquiry_.action.source
                                                                                              : error_.file))) +
                          "\"";
            return Diagnosis{"missing-include",
                             fmt::format("`{}` is declared in {}, which is not included{}", name_, spelling,
                                         is_toolkits && inquiry_.unit->language != Language::cuda &&
                                                 header.starts_with("cuda_runtime")
                                             ? "; nvcc includes it by itself, but only in .cu files"
                                             : ""),
                             fmt::format("add #include {} {}", spelling, where_to_include()), trial == Trial::compiles};
        }
        return std::nullopt;
    }

    /// Whether the name is of the form that the toolkit's own have.
    [[nodiscard]] bool looks_like_toolkits() const {
        return match_any("^" + name_, {"^cu", "^CU", "^PFN_", "^nccl", "^NCCL", "^nv", "^NV", "^npp", "^__nv",
                                       "^thrust::", "^cooperative_groups::"})
            .has_value();
    }

    Finding in_other_toolkit() {
        if (!looks_like_toolkits() ||
            !find_in(inquiry_.surroundings.toolkit_headers(inquiry_.toolkit()), word_, Mention::declaration).empty())
            return std::nullopt;
        for (const auto& other : inquiry_.surroundings.other_toolkits(inquiry_.toolkit())) {
            if (!find_in(files_below(other.include_dirs[0]), word_, Mention::declaration).empty())
                return Diagnosis{"in-other-toolkit",
                                 fmt::format("this toolkit has no `{}`, but CUDA {} in {} has", name_,
                                             short_version(other.version), other.root),
                                 other.how_to_choose(inquiry_.toolkit())};
        }
        return std::nullopt;
    }

    /// Libraries replace `f_v6` by `f_v8`, and keep no trace of the old one.
    Finding among_versions() {
        if (!looks_like_toolkits()) return std::nullopt;
        const size_t suffix = word_.rfind("_v");
        const std::string stem =
            suffix != std::string::npos && parse_integer(word_.substr(suffix + 2)) ? word_.substr(0, suffix) : word_;
        Strings versions;
        std::string header;
        for (const auto& file : inquiry_.read) {
            const std::string text = inquiry_.is_foreign(file) ? code_if_it_has(file, stem) : "";
            for (size_t at = 0; (at = text.find(stem, at)) != std::string::npos; at += stem.size()) {
                const std::string word = words_of(text.substr(at, stem.size() + 20))[0];
                if (word == word_) return std::nullopt;
                if ((at > 0 && is_word_char(text[at - 1])) ||
                    (word != stem && !(word.starts_with(stem + "_v") && parse_integer(word.substr(stem.size() + 2)))))
                    continue;
                append_new(versions, {"`" + word + "`"});
                header = file;
            }
        }
        if (versions.empty()) return std::nullopt;
        return Diagnosis{
            "other-version-of-name",
            fmt::format("this version of {} has no `{}`, only {}", file_name(header), word_, listed(versions)),
            fmt::format("use {}, as {} declares it; or build with the version that the code was written for",
                        versions.back(), header)};
    }

    Inquiry& inquiry_;
    const Message& error_;
    std::string name_;
    std::string word_;  // without its scope
    std::string scope_;
};

}  // namespace

Finding explain_unknown_name(Inquiry& inquiry, const Message& error) {
    std::string name = unknown_name_in(error);
    if (name.empty()) return std::nullopt;
    // The message may stop at `thrust` in `thrust::sort`.
    const std::string line = line_of(error.file, error.line);
    for (size_t at = line.find(name + "::");
         at != std::string::npos && !words_of(line.substr(at + name.size())).empty(); at = line.find(name + "::"))
        name += "::" + words_of(line.substr(at + name.size()))[0];
    return NameSearch(inquiry, error, name).run();
}

Finding explain_incomplete_type(Inquiry& inquiry, const Message& error) {
    const std::string type = incomplete_type_in(error);
    return type.empty() ? std::nullopt : NameSearch(inquiry, error, type).find_definition();
}

}  // namespace cudapack
