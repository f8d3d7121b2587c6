#include "cudapack/driver/neutral_run.hpp"

#include <fmt/format.h>

#include "cudapack/base/path.hpp"
#include "cudapack/driver/stages.hpp"

namespace cudapack {
namespace {

constexpr std::string_view neutral_stem = "cudapack-5c1e0d7b-stem.";
constexpr std::string_view neutral_source = "cudapack-5c1e0d7b-source.cu";
// A program that asks for its source's name would get the stand-in. It gets this address instead, which cannot be read
// in a constant expression, and which shows in the device program.
constexpr std::string_view unreadable_address = "1545473403";

std::string spelt_as(fmt::format_string<int> byte_format, std::string_view name) {
    std::string spelling;
    for (const char c : name) spelling += fmt::format(byte_format, int{c});
    return spelling;
}

/// The front ends would write any other name with escapes.
bool is_written_plainly(std::string_view name) {
    return std::ranges::all_of(name, [](char c) { return c >= ' ' && c <= '~' && !contains("\\\"'?", {&c, 1}); });
}

/// Debug information spells names as numbers, and the code for link-time optimisation is not text.
bool writes_names_as_text(const Action& front_end) {
    return std::ranges::none_of(front_end.argv, [](const std::string& word) {
        return has(Strings{"-g", "-generate-line-info", "--show-src", "-lto", "-olto", "--emit-optix-ir"}, word);
    });
}

}  // namespace

std::string module_id_of(const std::string& unit_name) {
    constexpr size_t name_length = 16;
    const std::string hash = hash_bytes(unit_name).hex();
    std::string name = to_identifier(file_name(unit_name));
    name.resize(name_length, '_');
    return fmt::format("_{}_{}_{}_{}", hash.substr(0, 8), name_length, name, hash.substr(8, 8));
}

NeutralRun::NeutralRun(const Action& front_end)
    : stage_(&front_end),
      source_(option_value(front_end.argv, "--orig_src_file_name")),
      module_id_file_(option_value(front_end.argv, "--module_id_file_name")),
      folder_(parent_of(module_id_file_) + "/") {
    const std::string name = file_name(module_id_file_);
    stem_ = name.substr(0, name.rfind('.') + 1);
}

std::optional<NeutralRun> NeutralRun::of(const Action& front_end) {
    NeutralRun run(front_end);
    if (run.source_.empty() || !is_written_plainly(run.source_ + run.folder_) || !writes_names_as_text(front_end))
        return std::nullopt;
    const auto has_stem = [&](const std::string& path) { return path.starts_with(run.folder_ + run.stem_); };
    if (!std::ranges::all_of(front_end.inputs, has_stem) || !std::ranges::all_of(front_end.outputs, has_stem))
        return std::nullopt;
    return run;
}

std::string NeutralRun::module_id() { return module_id_of("cudapack_neutral"); }

std::string NeutralRun::name_of(const std::string& path) const {
    return std::string(neutral_stem) + file_name(path).substr(stem_.size());
}

Strings NeutralRun::argv() const {
    Strings argv = stage_->argv;
    for (size_t i = 1; i < argv.size(); ++i) {
        // The files that the outputs include are named without a folder.
        const bool is_included = argv[i - 1].ends_with("_file_name") && argv[i].starts_with(stem_);
        if (is_included || argv[i].starts_with(folder_ + stem_)) argv[i] = name_of(argv[i]);
    }
    set_option(argv, "--orig_src_file_name", std::string(neutral_source));
    set_option(argv, "--orig_src_path_name", fmt::format("/{}", neutral_source));
    return argv;
}

std::string NeutralRun::text_from(std::string_view preprocessed) const {
    const std::string first_marker = fmt::format("# 1 \"{}\"", neutral_source);
    const std::string_view rest = preprocessed.substr(std::min(preprocessed.find('\n'), preprocessed.size()));
    if (stage_->parsing.by == Parsing::By::cudafe) return first_marker + std::string(rest);

    // cicc warns of unused names only in the file that the first marker names, so every marker needs the stand-in.
    std::string text = first_marker;
    const std::string quoted = fmt::format(" \"{}\"", source_);
    size_t copied = 0;
    for (size_t at = 0; (at = find_part(rest, quoted, at)) != std::string_view::npos; at += quoted.size()) {
        const size_t digits = rest.find_last_not_of("0123456789", at - 1);
        if (!rest.substr(0, digits + 1).ends_with("\n# ")) continue;
        text.append(rest.substr(copied, at - copied)).append(fmt::format(" \"{}\"", neutral_source));
        copied = at + quoted.size();
    }
    text.append(rest.substr(copied));
    for (const auto& [builtin, type] : {std::pair{"__builtin_FILE", "char"}, {"__builtin_source_location", "void"}}) {
        if (!contains(text, builtin)) continue;
        const std::string address = fmt::format("reinterpret_cast<const {}*>({})", type, unreadable_address);
        for (const char* call : {"()", " ()"}) text = replace_all(text, fmt::format("{}{}", builtin, call), address);
        if (contains(text, builtin)) return {};
    }
    return text;
}

std::optional<std::string> NeutralRun::restored(std::string_view written, const std::string& true_module_id) const {
    // PTX has a string as the numbers of its bytes.
    for (const std::string& trace :
         {std::string(unreadable_address), spelt_as("{}, ", module_id()), spelt_as("{}, ", neutral_source)}) {
        if (contains(written, trace)) return std::nullopt;
    }
    std::string text = replace_all(written, neutral_source, source_);
    // The stub names itself as its option did, with its folder.
    for (const auto& output : stage_->outputs) text = replace_all(text, name_of(output), output);
    text = replace_all(text, neutral_stem, stem_);
    text = replace_all(text, module_id(), true_module_id);
    // Under separate compilation, cudafe++ lists the kernels that the host uses in arrays of bytes.
    return replace_all(text, spelt_as("{:#x},", module_id()), spelt_as("{:#x},", true_module_id));
}

}  // namespace cudapack
