// Names that the compiler does not know.

#include <fmt/core.h>

#include "cudapack/base/path.hpp"
#include "cudapack/explain/code_search.hpp"
#include "cudapack/explain/inquiry.hpp"
#include "cudapack/explain/knowledge.hpp"
#include "cudapack/os/files.hpp"

namespace cudapack {
namespace {

bool is_for_other_platform(const std::string& condition) {
    return match_any(condition, {"WIN32", "WIN64", "_MSC_VER", "__APPLE__", "__HIP", "ROCM"}) &&
           !match_any(condition, {"!", "ifndef", "#else", "linux", "GNUC", "unix", "CUDA"});
}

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
        return defined_under_condition();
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

    Finding behind_condition() {
        for (const auto& place : find_in(inquiry_.read, word_, Mention::declaration)) {
            if (place.conditions.empty() || (!scope_.empty() && !contains(code_in(place.file), unqualified(scope_))))
                continue;
            if (Finding finding = under(place)) return finding;
        }
        return std::nullopt;
    }

    Finding defined_under_condition() {
        for (const auto& place : find_in(inquiry_.own_files_read(), word_, Mention::declaration, 4)) {
            if (place.tail == ";" || place.conditions.empty() || contains(place.conditions.back(), "__CUDA_ARCH") ||
                !inquiry_.preprocessed().leaves_out(place.file, place.line))
                continue;
            if (!contains(place.conditions.back(), "__CUDACC__") || inquiry_.unit->language == Language::cuda)
                return under(place);
            return Diagnosis{"defined-for-nvcc-alone",
                             fmt::format("{} defines `{}` only under `{}`, and {} goes to the host compiler alone",
                                         place.text(), word_, place.conditions.back(), inquiry_.action.source),
                             error_.template_arguments()
                                 ? "declare that instance there with `extern template`, and make it in a .cu file"
                                 : "move the code that needs it to a .cu file"};
        }
        return std::nullopt;
    }

    Finding under(const CodePlace& place) {
        const auto only_under = [&](const std::string& condition) {
            return fmt::format("`{}` is declared at {} only under `{}`", word_, place.text(), condition);
        };
        for (auto condition = place.conditions.rbegin(); condition != place.conditions.rend(); ++condition) {
            const Strings words = words_of(*condition);
            if (contains(*condition, "__CUDA_ARCH") && inquiry_.unit->language == Language::cuda) {
                if (Finding finding = explain_architectures(inquiry_, error_)) return finding;
                if (!inquiry_.is_foreign(place.file)) return by_pass(only_under(*condition));
            }
            for (const auto& macro : words) {
                if (Finding finding = by_late_macro(place, macro, only_under(*condition))) return finding;
                if (Finding finding = by_toolkits_macro(place, macro, only_under(*condition))) return finding;
                if (inquiry_.is_foreign(place.file) && match_any("^" + macro, {"^__", "^_GLIBCXX_HAVE"}) &&
                    !macro.starts_with("__CUDA_NO"))
                    continue;
                if (!is_settable_macro(macro) || ++macros_tried_ > 3) continue;
                if (const std::string header = configuration_without(macro); !header.empty())
                    return Diagnosis{
                        "configured-without",
                        fmt::format("{}, and {} was configured without {}", only_under(*condition), header, macro),
                        "use a build of that library which has it; defining the macro alone would not match its "
                        "binary"};
                if (Finding finding = try_macro(inquiry_, macro, *condition, true, only_under(*condition)))
                    return finding;
            }
            if (!inquiry_.is_foreign(place.file) && is_for_other_platform(*condition))
                return Diagnosis{"condition-not-met", only_under(*condition) + ", which does not hold on this platform",
                                 "give it an #else, or put its use under the same condition"};
            const bool asks_version =
                match_any(*condition, {"CUDA_VERSION", "CUDART_VERSION", "__CUDACC_VER"}).has_value();
            if (contains(*condition, "CUDA_VERSION") &&
                inquiry_.trials.run({.first_header = "cuda.h"}) == Trial::compiles)
                return Diagnosis{
                    "missing-include",
                    only_under(*condition) + ", where CUDA_VERSION counts as 0, since <cuda.h> has not been included",
                    "add #include <cuda.h> at the top of " + place.file, true};
            if (asks_version && !inquiry_.is_foreign(place.file) && place.conditions.size() == 1)
                return Diagnosis{"condition-not-met", only_under(*condition) + ", and this is " + inquiry_.cuda_name(),
                                 "put its use under the same condition, or choose a toolkit that meets it with `cuda`"};
        }
        return std::nullopt;
    }

    Finding by_late_macro(const CodePlace& place, const std::string& macro, const std::string& only_under) {
        if (macro != upper(macro) || inquiry_.follows_edit) return std::nullopt;
        const Preprocessed& seen = inquiry_.preprocessed();
        const auto later = seen.first_definition(macro);
        if (!later || inquiry_.is_foreign(later->file) || later->file == normalized(place.file) ||
            seen.has_line(place.file, place.line) || seen.macro_at(macro, place.file, place.line))
            return std::nullopt;
        return Diagnosis{
            "macro-comes-late",
            fmt::format("{}, and {} defines {} only after that header has been read", only_under, later->text(), macro),
            is_header_name(later->file) ? fmt::format("include {} before anything that includes {}",
                                                      file_name(later->file), file_name(place.file))
                                        : "move that #define above the includes, or to `defines`"};
    }

    /// Libraries offer their functions for a type only if its header has come before theirs.
    Finding by_toolkits_macro(const CodePlace& place, const std::string& macro, const std::string& only_under) {
        if (!macro.starts_with("__CUDA_") || macro.starts_with("__CUDA_ARCH")) return std::nullopt;
        const auto places = find_in(inquiry_.surroundings.toolkit_headers(inquiry_.toolkit()), macro, Mention::macro);
        const std::string header = places.empty() ? "" : public_name(places[0].file);
        const Trial trial = header.empty() ? Trial::unknown : inquiry_.trials.run({.first_header = header});
        if (!helps(trial)) return std::nullopt;
        return Diagnosis{
            "macro-comes-late", fmt::format("{}, which holds only once <{}> has been read", only_under, header),
            fmt::format("include <{}> before {}", header, file_name(place.file)), trial == Trial::compiles};
    }

    /// CMake and Autoconf write this line for what is switched off.
    [[nodiscard]] std::string configuration_without(const std::string& macro) const {
        const auto found = std::ranges::find_if(inquiry_.read, [&](const auto& file) {
            return contains(try_read_file(file).value_or(""), "/* #undef " + macro + " */");
        });
        return found == inquiry_.read.end() ? "" : *found;
    }

    [[nodiscard]] Diagnosis by_pass(const std::string& only_under) const {
        const Passes& passes = inquiry_.passes;
        const std::string which = passes.host_failed ? "; the host's pass fails"
                                  : passes.failed_archs.empty()
                                      ? ""
                                      : "; the pass for " + listed(arch_names(passes.failed_archs)) + " fails";
        return {
            "host-against-device",
            only_under +
                ". nvcc reads the whole file once for the host, without __CUDA_ARCH__, and once for each architecture" +
                which,
            "declare it in every pass, and test __CUDA_ARCH__ only inside function bodies"};
    }

    /// The header that users include for one of the toolkit's.
    [[nodiscard]] std::string public_name(const std::string& file) const {
        std::string name = file;
        for (const auto& folder : inquiry_.action.system_dirs) {
            if (is_within(file, normalized(folder)) && relative_to(file, normalized(folder)).size() < name.size())
                name = relative_to(file, normalized(folder));
        }
        if (name.starts_with("crt/")) name.erase(0, 4);
        if (name.starts_with("cuda_") && name.ends_with(".hpp")) name.resize(name.size() - 2);
        // libcu++ keeps <cuda/std/NAME> in cuda/std/__NAME.
        if (const size_t hidden = name.find("/__"); name.starts_with("cuda/") && hidden != std::string::npos)
            name = name.substr(0, hidden + 1) + std::string(between(name.substr(hidden), "/__", "/"));
        return name == "cublas_api.h" || name == "cublas.h" ? "cublas_v2.h"
               : name.starts_with("cudnn")                  ? "cudnn.h"
               : name.starts_with("curand_")                ? "curand_kernel.h"
                                                            : name;
    }

    /// Likeliest first.
    Strings declaring_headers() {
        const std::string library = scope_.substr(0, scope_.find(':'));
        Strings files = inquiry_.surroundings.project_headers();
        for (const auto& file : inquiry_.surroundings.toolkit_headers(inquiry_.toolkit())) {
            const std::string name = public_name(file);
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
            const std::string header = is_toolkits ? public_name(file) : file;
            if (has(tried, header) || tried.size() == 3) continue;
            tried.push_back(header);
            const Trial trial =
                is_toolkits && error_.file != inquiry_.action.source && !inquiry_.is_others(error_.file) &&
                        !error_.file.starts_with('/')
                    ? inquiry_.trials.run_edited(
                          inquiry_.read,
                          {error_.file, 1, fmt::format("#include <{}>\n#line 1\n{}", header, line_of(error_.file, 1))})
                    : inquiry_.trials.run({.first_header = is_toolkits ? header : absolute_path(file)});
            if (!helps(trial)) continue;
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
    int macros_tried_ = 0;
};

/// Libraries hide their version in an inner namespace.
std::string plain_scope(const std::string& scope) {
    const std::string plain = without_template_arguments(scope);
    Strings parts = split(plain.substr(plain.rfind(' ') + 1), ":");
    std::erase_if(parts, [](const auto& part) { return part.starts_with("__"); });
    return join(parts, "::");
}

}  // namespace

std::string unknown_name_in(const Message& error) {
    static const Strings signs = {"identifier \"{name}\" is undefined$",
                                  "\"{scope}\" has no member \"{name}\"",
                                  "\"{scope}\" has no member class \"{name}\"",
                                  "\"{scope}\" has no field \"{name}\"",
                                  "the global scope has no \"{name}\"",
                                  "^{name} is not a template",
                                  "^'{name}' was not declared",
                                  "^'{name}' has not been declared",
                                  "^'{name}' is not a member of '{scope}'",
                                  "^'{name}' in namespace '{scope}' does not name",
                                  "^'{scope}'...has no member named '{name}'",
                                  "^'{name}' does not name a",
                                  "unknown type name '{name}'",
                                  "^'{name}' undeclared",
                                  "implicit declaration of function '{name}'",
                                  "there are no arguments to '{name}' that",
                                  "use of undeclared identifier '{name}'",
                                  "no member named '{name}' in...'{scope}'",
                                  "no template named '{name}' in namespace '{scope}'",
                                  "no type named '{name}' in namespace '{scope}'",
                                  "no template named '{name}'"};
    if (auto captures = match_any("^" + error.text + "$", signs)) {
        const std::string scope = plain_scope((*captures)["scope"]);
        const std::string name = captures->at("name");
        return (scope.empty() ? "" : scope + "::") + name.substr(name.starts_with("::") ? 2 : 0);
    }
    // GCC takes a macro that nothing has defined for a function.
    if (contains(error.text, "expected constructor, destructor, or type conversion before '('"))
        return callee_at_end(error.around_caret().first + "(");
    // Here nvcc names nothing, but points at it.
    const bool points =
        match_any(error.text,
                  {"name followed by \"::\" must be", "not a class or struct name", "name must be a namespace name",
                   "has no storage class or type specifier", "qualified name is not allowed"})
            .has_value();
    if (!points || error.lines.size() < 3 || error.lines[2].size() > error.lines[1].size()) return {};
    const std::string rest = error.lines[1].substr(error.lines[2].size() - 1);
    return rest.substr(
        0, static_cast<size_t>(std::ranges::find_if(rest, [](char c) { return !is_word_char(c) && c != ':'; }) -
                               rest.begin()));
}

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
    const auto noted = match_sign(join(error.lines, " "), "note: forward declaration of '{type}'");
    const auto captures = noted && contains(error.text, "has incomplete type")
                              ? noted
                              : match_any(error.text, {"incomplete type \"{type}\"", "incomplete class type \"{type}\"",
                                                       "incomplete type '{type}'", "undefined template '{type}'",
                                                       "'{type}' has initializer but incomplete type",
                                                       "aggregate '{type}' has incomplete type"});
    if (!captures) return std::nullopt;
    Strings words = split(captures->at("type").substr(0, captures->at("type").find('<')), " ");
    std::erase_if(words, [](const auto& word) { return has(Strings{"const", "struct", "class", "union"}, word); });
    if (words.empty()) return std::nullopt;
    return NameSearch(inquiry, error, replace_all(plain_scope(words[0]), "std::basic_", "std::")).find_definition();
}

}  // namespace cudapack
