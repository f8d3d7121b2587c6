#include "cudapack/driver/verdicts.hpp"

namespace cudapack {
namespace {

bool says_any(std::string_view output, const Strings& signs) {
    return std::ranges::any_of(signs, [&](const auto& sign) { return contains(output, sign); });
}

/// Generated code has its subject in a name, which the tools then quote.
std::set<std::string> names_after(std::string_view output, std::string_view prefix) {
    std::set<std::string> names;
    for (size_t at = output.find(prefix); at != std::string_view::npos; at = output.find(prefix, at + 1)) {
        const std::string_view rest = output.substr(at + prefix.size());
        names.emplace(rest.begin(), std::ranges::find_if_not(rest, is_word_char));
    }
    return names;
}

}  // namespace

Strings signs_of_failed_lto() {
    return {"lto_",         "-dlto",       "LTO",
            "nvlink fatal", "nvvm error",  "NVVM",
            "ptxas fatal",  "ptxas error", "Unresolved extern variable"};
}

Strings signs_of_separate_compilation() {
    return {"requires separate compilation", "Unresolved extern", "is treated as a static definition",
            "must have a definition in the current translation unit", "requires relocatable device code",
            "Cannot take address of function", "compiled in whole program mode", std::string(verdict::rdc),
            // The host compiler's word for `extern __device__ int x;` followed by its definition.
            "error: redefinition of"};
}

std::vector<Verdict> verdicts_in(std::string_view output) {
    std::vector<Verdict> verdicts;
    if (says_any(output, signs_of_separate_compilation())) verdicts.emplace_back(NeedsSeparateCompilation{});
    if (contains(output, verdict::static_cufft)) verdicts.emplace_back(NeedsStaticCufft{});
    if (const size_t at = output.find(verdict::types); at != std::string_view::npos)
        verdicts.emplace_back(NeedsTypes{split(output.substr(at + verdict::types.size()), "\n")});
    if (contains(output, instance_marker))
        verdicts.emplace_back(CannotInstantiate{names_after(output, instance_marker)});
    if (auto wanted = parse_constructors_verdict(output)) {
        verdicts.emplace_back(NeedsConstructors{std::move(*wanted)});
    } else if (contains(output, constructor_prefix)) {
        verdicts.emplace_back(CannotConstruct{names_after(output, constructor_prefix)});
    }
    if (says_any(output, signs_of_failed_lto())) verdicts.emplace_back(CannotOptimiseAtLink{});
    return verdicts;
}

}  // namespace cudapack
