// Declarations that differ between nvcc's pass for the host and those for the GPUs.

#include <fmt/core.h>

#include "cudapack/explain/inquiry.hpp"

namespace cudapack {

Finding explain_declared_for_device_alone(Inquiry& inquiry, const Message& /*error*/) {
    std::vector<LineEdit> edits;
    for (const auto& file : inquiry.passes.only_host_failed() ? inquiry.own_files_read() : Strings()) {
        const std::string code = code_in(file);
        for (size_t at = 0; (at = find_word(code, "__CUDA_ARCH__", at)) != std::string::npos; ++at) {
            const size_t line = line_at(code, at);
            const std::string text = line_of(file, line);
            // Inside a function the test is right, and chooses what each side runs.
            if (match_any(text, {"#...ifdef", "#...ifndef", "#...defined"}) && !match_any(text, {"<", ">", "="}) &&
                !is_in_function(file, line))
                edits.push_back({file, line, with_word_replaced(text, "__CUDA_ARCH__", "__CUDACC__")});
        }
    }
    Diagnosis diagnosis{"host-against-device", "", "test __CUDACC__ there, which both passes have"};
    if (!try_edits(inquiry, edits, diagnosis) || !diagnosis.edit) return std::nullopt;
    diagnosis.cause = fmt::format(
        "{}:{} makes a declaration depend on __CUDA_ARCH__, and nvcc reads the whole file, kernels too, once more for "
        "the host without that macro",
        diagnosis.edit->file, diagnosis.edit->line);
    return diagnosis;
}

Finding explain_passes_disagree(Inquiry& inquiry, const Message& error) {
    for (const auto& file : error.file.ends_with(".stub.c") ? inquiry.own_files_read() : Strings()) {
        const std::string code = code_in(file);
        for (size_t at = 0; (at = find_word(code, "__CUDA_ARCH__", at)) != std::string::npos; ++at) {
            if (!is_in_function(file, line_at(code, at)))
                return Diagnosis{"host-against-device",
                                 fmt::format("the launch code that nvcc writes in a GPU's pass does not fit the "
                                             "host's, and {}:{} makes a declaration depend on __CUDA_ARCH__",
                                             file, line_at(code, at)),
                                 "give kernels and device variables the same types and template arguments in every "
                                 "pass; test __CUDA_ARCH__ only inside function bodies"};
        }
    }
    return std::nullopt;
}

}  // namespace cudapack
