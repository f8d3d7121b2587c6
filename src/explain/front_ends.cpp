// Code that nvcc's front end and the host compiler read differently.

#include <fmt/core.h>

#include "cudapack/explain/inquiry.hpp"

namespace cudapack {

Finding explain_ignored_attribute(Inquiry& inquiry, const Message& error) {
    if (!error.is_front_ends() || !contains(error.text, "(aka ")) return std::nullopt;
    const std::string alias = unqualified(std::string(between(error.text, "\"", "\"")));
    for (const auto& file : inquiry.own_files_read()) {
        for (const auto& line : split(code_if_it_has(file, "ext_vector_type"), "\n")) {
            if (contains(line, "ext_vector_type") && find_word(line, alias) != std::string::npos)
                return Diagnosis{
                    "attribute-of-clangs",
                    fmt::format(
                        "{} makes `{}` with Clang's ext_vector_type, which nvcc ignores, so it is one plain number",
                        file, alias),
                    "use CUDA's vector types, such as float4, or a struct"};
        }
    }
    return std::nullopt;
}

Finding explain_header_for_host_only(Inquiry& inquiry, const Message& error) {
    if (!error.is_front_ends() || inquiry.follows_edit || error.file == inquiry.action.source ||
        inquiry.is_toolkits(error.file))
        return std::nullopt;
    if (match_any(code_in(error.file), {"__device__", "__global__", "__CUDACC__"}) ||
        contains(error.whole(), "of " + inquiry.action.source))
        return std::nullopt;
    if (inquiry.trials.run_on_host(inquiry.owner.chain, error.file) != Trial::compiles) return std::nullopt;
    if (inquiry.trials.run_as_cuda(inquiry.owner.chain, error.file) != Trial::fails_alike) return std::nullopt;
    // GCC looks into a template only once it is used.
    if (std::ranges::count(inquiry.as_plain_cxx().errors, error.place(), &Message::place) > 0) return std::nullopt;
    return Diagnosis{"front-end-refuses-header",
                     fmt::format("the host compiler takes {} by itself, and nvcc's own front end does not", error.file),
                     "include it only in .cpp files, or under #ifndef __CUDACC__; a newer toolkit or a newer version "
                     "of the header may also mend it"};
}

Finding explain_in_host_compilers_words(Inquiry& inquiry, const Message& error) {
    if (!error.is_front_ends() || inquiry.follows_edit || inquiry.is_foreign(error.file) ||
        error.text.starts_with("expected") || !unknown_name_in(error).empty())
        return std::nullopt;
    for (const auto& other : inquiry.as_plain_cxx().errors) {
        // It does not know the GPU's own functions.
        if (other.place() != error.place() || !unknown_name_in(other).empty()) continue;
        if (Finding finding = explain_rule_of_language(inquiry, other)) return finding;
        return Diagnosis{"not-valid-cxx",
                         fmt::format("{} is not valid C++ either; in the host compiler's words: {}", error.place(),
                                     other.text.substr(0, 300)),
                         ""};
    }
    return std::nullopt;
}

Finding explain_refused_by_nvcc_alone(Inquiry& inquiry, const Message& error) {
    // Otherwise the host compiler could pass only because it does not see the code that fails.
    const auto differs_for_nvcc = [](const auto& file) {
        return match_any(code_in(file), {"__CUDACC", "__CUDA_ARCH", "__NVCC__"}).has_value();
    };
    if (inquiry.unit->language != Language::cuda || inquiry.follows_edit || error.file.empty() ||
        inquiry.is_foreign(error.file) || !inquiry.was_read(error.file) ||
        match_sign(error.whole(), "__nv_...dl_wrapper_t") ||
        (error.is_front_ends() && match_any(line_of(error.file, error.line), {"<<<", ">>>"})) ||
        std::ranges::any_of(inquiry.own_files_read(), differs_for_nvcc) ||
        inquiry.as_plain_cxx().trial != Trial::compiles)
        return std::nullopt;
    return Diagnosis{"refused-by-nvcc-alone",
                     fmt::format("the host compiler takes {} as it is written, and {}", error.file,
                                 error.is_front_ends() ? "nvcc's own front end refuses " + error.place()
                                                       : "nvcc rewrites it wrongly before it hands it on"),
                     "say the same more plainly there, with its types and constants written out; or move that code to "
                     "a .cpp file; a newer toolkit may also mend it"};
}

}  // namespace cudapack
