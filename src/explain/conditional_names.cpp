// Why the #if around a declaration does not hold, and what would meet it.

#include <fmt/core.h>

#include "cudapack/base/path.hpp"
#include "cudapack/explain/inquiry.hpp"
#include "cudapack/os/files.hpp"

namespace cudapack {
namespace {

bool is_for_other_platform(const std::string& condition) {
    return match_any(condition, {"WIN32", "WIN64", "_MSC_VER", "__APPLE__", "__HIP", "ROCM"}) &&
           !match_any(condition, {"!", "ifndef", "#else", "linux", "GNUC", "unix", "CUDA"});
}

class ConditionSearch {
  public:
    ConditionSearch(Inquiry& inquiry, const Message& error, std::string word)
        : inquiry_(inquiry), error_(error), word_(std::move(word)) {}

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

  private:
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
        const std::string header = places.empty() ? "" : inquiry_.public_name(places[0].file);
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

    Inquiry& inquiry_;
    const Message& error_;
    std::string word_;
    int macros_tried_ = 0;
};

}  // namespace

Finding explain_declaration_left_out(Inquiry& inquiry, const Message& error, const std::string& scope,
                                     const std::string& word) {
    ConditionSearch search(inquiry, error, word);
    for (const auto& place : find_in(inquiry.read, word, Mention::declaration)) {
        if (place.conditions.empty() || (!scope.empty() && !contains(code_in(place.file), unqualified(scope))))
            continue;
        if (Finding finding = search.under(place)) return finding;
    }
    return std::nullopt;
}

Finding explain_definition_left_out(Inquiry& inquiry, const Message& error, const std::string& word) {
    ConditionSearch search(inquiry, error, word);
    for (const auto& place : find_in(inquiry.own_files_read(), word, Mention::declaration, 4)) {
        if (place.tail == ";" || place.conditions.empty() || contains(place.conditions.back(), "__CUDA_ARCH") ||
            !inquiry.preprocessed().leaves_out(place.file, place.line))
            continue;
        if (!contains(place.conditions.back(), "__CUDACC__") || inquiry.unit->language == Language::cuda)
            return search.under(place);
        return Diagnosis{"defined-for-nvcc-alone",
                         fmt::format("{} defines `{}` only under `{}`, and {} goes to the host compiler alone",
                                     place.text(), word, place.conditions.back(), inquiry.action.source),
                         error.template_arguments()
                             ? "declare that instance there with `extern template`, and make it in a .cu file"
                             : "move the code that needs it to a .cu file"};
    }
    return std::nullopt;
}

}  // namespace cudapack
