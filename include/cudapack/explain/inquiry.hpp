#pragma once

// One failure, with all that is known of it, and the ways of looking into it.

#include "cudapack/explain/messages.hpp"
#include "cudapack/explain/preprocessed.hpp"
#include "cudapack/explain/surroundings.hpp"
#include "cudapack/explain/trials.hpp"
#include "cudapack/model/diagnosis.hpp"

namespace cudapack {

using Diagnoses = std::vector<Diagnosis>;

/// Which of nvcc's passes met the failure. Nothing is known where nvcc ran whole.
struct Passes {
    Archs failed_archs;
    bool host_failed = false;

    [[nodiscard]] bool only_host_failed() const { return host_failed && failed_archs.empty(); }
};

struct Inquiry {
    const Configuration& configuration;
    const Configured& owner;
    const Unit* unit;  ///< null unless a source was compiled
    const Action& action;
    std::string raw_output;
    std::vector<Message> errors;  ///< of the readable output
    Strings read;                 ///< the files that the compile read
    Passes passes;
    /// It has compiled with these settings, so an edit is to blame, and other settings are tried only on evidence.
    bool follows_edit;
    std::map<std::string, std::string> objects;  ///< of the target and those below it, each with its source
    Surroundings& surroundings;
    Trials trials;
    std::optional<Preprocessed> preprocessed_once = std::nullopt;
    std::optional<PlainTrial> plain_trial_once = std::nullopt;
    std::optional<std::string> refused_ptx_once = std::nullopt;
    Strings sources_to_add{};  ///< each has been found to define something that the link lacks

    [[nodiscard]] const Toolkit& toolkit() const { return owner.chain.toolkit; }
    [[nodiscard]] std::string cuda_name() const { return "CUDA " + short_version(toolkit().version); }
    [[nodiscard]] bool is_toolkits(const std::string& path) const;
    /// Of the toolkit, the compiler or the system.
    [[nodiscard]] bool is_foreign(const std::string& path) const;
    /// The folders that hold other people's headers: the toolkit's, installed packages' and dependencies'.
    [[nodiscard]] Strings library_folders() const;
    /// Foreign, or in one of those.
    [[nodiscard]] bool is_others(const std::string& path) const;
    [[nodiscard]] bool was_read(const std::string& path) const;
    [[nodiscard]] Strings own_files_read() const;
    /// The header that users include for one of the toolkit's.
    [[nodiscard]] std::string public_name(const std::string& file) const;
    /// Of the pass that failed. Empty if there is no time for it.
    const Preprocessed& preprocessed();
    const PlainTrial& as_plain_cxx();
    /// Whether the change merely has an #if leave the first error's line out, so that a trial proves nothing.
    bool leaves_error_out(const SettingsChange& change);
    /// Every -D of the compile's, although some may stand in a response file.
    [[nodiscard]] Strings macro_flags() const;
    /// What a -D of the compile's gives the macro.
    [[nodiscard]] std::optional<std::string> value_in_flags(const std::string& macro) const;
};

using Finding = std::optional<Diagnosis>;
using Investigator = Finding (*)(Inquiry&, const Message&);

constexpr size_t most_diagnoses = 4;

Diagnoses explain_compile(Inquiry& inquiry);
Diagnoses explain_link(Inquiry& inquiry);
Finding first_finding(Inquiry& inquiry, const Message& error, std::initializer_list<Investigator> investigators);

/// Gives the diagnosis the first of the edits with which the error is gone.
bool try_edits(const Inquiry& inquiry, const std::vector<LineEdit>& edits, Diagnosis& diagnosis);
/// The error's line, with that word replaced.
LineEdit with_word_replaced(const Message& error, const std::string& from, const std::string& to);
/// For an error in a library's template, the project's line that leads there, as "k.cu:3 uses `sort` with T=S".
std::string own_use_of_library(const Inquiry& inquiry, const Message& error);
/// With the project's own aliases of types written out.
std::string without_aliases(const Inquiry& inquiry, std::string types);
/// What would make a value of the one type that the message names fit the other.
std::string way_to_convert(const Message& error);

struct MacroFacts {
    std::string text;  ///< to be added to a cause
    std::string fix;
};
/// Where those in a condition of the preprocessor's, or of an assertion, get the values that they have at `place`.
MacroFacts macros_behind(Inquiry& inquiry, const CodePlace& place, const std::string& condition);

/// The toolkit's header that alone defines such a macro as CUDA_VERSION; empty for any other.
std::string header_with_version(const std::string& macro);
/// Of the header at `place`, another header's definition of its include guard.
std::optional<std::pair<std::string, CodePlace>> guard_taken_from(const Inquiry& inquiry, const CodePlace& place);

struct MacroUse {
    std::string name;
    CodePlace place;  ///< the line of its definition that has the word
};
/// For a word that the compiler has met on the error's line, although the source does not have it there.
std::optional<MacroUse> macro_that_brings(Inquiry& inquiry, const Message& error, const std::string& word);

/// Adds that to the cause, for the word that the compiler points at.
void name_the_macro(Inquiry& inquiry, const Message& error, Diagnosis& diagnosis);

/// A conditional #include of a header that was not read.
struct SkippedInclude {
    CodePlace place;
    Condition condition;

    [[nodiscard]] std::string only_under() const {
        return ", which " + place.text() + " includes only under `" + condition.text + "`";
    }
};
std::optional<SkippedInclude> skipped_include_of(const Inquiry& inquiry, const std::string& header);
/// Tries the macros that would have it included.
Finding try_to_include(Inquiry& inquiry, const SkippedInclude& include, const std::string& cause);

/// As " at k.cu:3 (`ld.u32 %r1;`)". Empty if ptxas has named no line.
std::string place_of_refused_ptx(Inquiry& inquiry);
/// A fault in the code of a generated file is its generator's.
Finding with_its_generator(const Inquiry& inquiry, const Message& error, Finding finding);

/// The #if that has the failing code compiled, or chooses a declaration that it uses. `known` is what has been said.
Finding explain_by_branch(Inquiry& inquiry, const Message& error, const Finding& known);

// Each gives nothing where it finds no evidence.

// Of a compile.
Finding explain_missing_header(Inquiry& inquiry, const Message& error);
Finding explain_language(Inquiry& inquiry, const Message& error);
Finding explain_unknown_name(Inquiry& inquiry, const Message& error);
Finding explain_incomplete_type(Inquiry& inquiry, const Message& error);
Finding explain_name_out_of_sight(Inquiry& inquiry, const Message& error);
Finding explain_ill_fitting_use(Inquiry& inquiry, const Message& error);
Finding explain_hidden_overloads(Inquiry& inquiry, const Message& error);
Finding explain_no_overload(Inquiry& inquiry, const Message& error);
Finding explain_inside_library(Inquiry& inquiry, const Message& error);
Finding explain_define_value(Inquiry& inquiry, const Message& error);
Finding explain_changed_call(Inquiry& inquiry, const Message& error);
Finding explain_own_operator(Inquiry& inquiry, const Message& error);
Finding explain_redefinition(Inquiry& inquiry, const Message& error);
Finding explain_macro_clash(Inquiry& inquiry, const Message& error);
Finding explain_macro_in_the_way(Inquiry& inquiry, const Message& error);
Finding explain_pasted_name(Inquiry& inquiry, const Message& error);
Finding explain_brace_under_condition(Inquiry& inquiry, const Message& error);
Finding explain_passes_disagree(Inquiry& inquiry, const Message& error);
Finding explain_ignored_attribute(Inquiry& inquiry, const Message& error);
Finding explain_header_left_out(Inquiry& inquiry, const Message& error);
Finding explain_template_not_defined(Inquiry& inquiry, const Message& error);
Finding explain_opt_in(Inquiry& inquiry, const Message& error);
Finding explain_name_left_out(Inquiry& inquiry, const Message& error);
Finding explain_shadowed_header(Inquiry& inquiry, const Message& error);
Finding explain_mixed_with_toolkits(Inquiry& inquiry, const Message& error);
Finding explain_other_copy(Inquiry& inquiry, const Message& error);
Finding explain_architectures(Inquiry& inquiry, const Message& error);
Finding explain_unknown_flag(Inquiry& inquiry, const Message& error);
Finding explain_processor_feature(Inquiry& inquiry, const Message& error);
Finding explain_standard(Inquiry& inquiry, const Message& error);
Finding explain_unexpanded_flag(Inquiry& inquiry, const Message& error);
Finding explain_bad_macro_flag(Inquiry& inquiry, const Message& error);
Finding explain_constexpr_on_the_device(Inquiry& inquiry, const Message& error);
Finding explain_harmful_flag(Inquiry& inquiry, const Message& error);
Finding explain_by_other_toolkit(Inquiry& inquiry, const Message& error);
Finding explain_name_of_library(Inquiry& inquiry, const Message& error);
Finding explain_member_template(Inquiry& inquiry, const Message& error);
Finding explain_name_nowhere(Inquiry& inquiry, const Message& error);
Finding explain_by_other_compiler(Inquiry& inquiry, const Message& error);
Finding explain_nested_include(Inquiry& inquiry, const Message& error);
Finding explain_unclosed_brace(Inquiry& inquiry, const Message& error);
Finding explain_declared_for_device_alone(Inquiry& inquiry, const Message& error);
Finding explain_own_assertion(Inquiry& inquiry, const Message& error);
Finding explain_error_directive(Inquiry& inquiry, const Message& error);
Finding explain_header_for_host_only(Inquiry& inquiry, const Message& error);
Finding explain_suggested_flag(Inquiry& inquiry, const Message& error);
Finding explain_refused_by_nvcc_alone(Inquiry& inquiry, const Message& error);
Finding explain_in_host_compilers_words(Inquiry& inquiry, const Message& error);
Finding explain_early_parenthesis(Inquiry& inquiry, const Message& error);
Finding explain_open_quote(Inquiry& inquiry, const Message& error);
Finding explain_punctuation(Inquiry& inquiry, const Message& error);
Finding explain_statement_outside(Inquiry& inquiry, const Message& error);
Finding explain_undefined_mark(Inquiry& inquiry, const Message& error);
Finding explain_unknown_member(Inquiry& inquiry, const Message& error);
Finding explain_unknown_variable(Inquiry& inquiry, const Message& error);
Finding explain_conversion(Inquiry& inquiry, const Message& error);
Finding explain_promoted_warning(Inquiry& inquiry, const Message& error);

// Of either.
Finding explain_odd_file(Inquiry& inquiry, const Message& error);

// Of a link.
Finding explain_undefined_symbol(Inquiry& inquiry, const Message& error);
Finding explain_duplicate_symbol(Inquiry& inquiry, const Message& error);
Finding explain_missing_library(Inquiry& inquiry, const Message& error);
Finding explain_link_flag(Inquiry& inquiry, const Message& error);
Finding explain_relocation(Inquiry& inquiry, const Message& error);

/// By messages.toml.
Finding explain_known_message(Inquiry& inquiry, const Message& error);
/// By those of its entries that hold only if no other setting helps.
Finding explain_common_message(Inquiry& inquiry, const Message& error);
/// By language.toml.
Finding explain_rule_of_language(Inquiry& inquiry, const Message& error);
/// Whether a user could sensibly define it, or stop doing so.
bool is_settable_macro(const std::string& macro);
/// Tries the opposite of its present state, if that could give the condition the wanted value.
Finding try_macro(Inquiry& inquiry, const std::string& macro, const std::string& condition, bool wanted,
                  const std::string& cause);
/// By history.txt and names.toml: a name, a `<header>` or a `-llibrary` that this toolkit does not have.
Finding explain_absent_name(const Inquiry& inquiry, const std::string& name);
/// By names.toml.
Finding explain_flag_by_name(const std::string& flag);
/// For a name that nothing declares, as `lacks` says.
Diagnosis absent_variable(const Inquiry& inquiry, const Message& error, const std::string& name,
                          const std::string& lacks);
/// For a name that a header which was read declares under an #if; `scope` may be empty.
Finding explain_declaration_left_out(Inquiry& inquiry, const Message& error, const std::string& scope,
                                     const std::string& word);
/// For a type that the project defines under an #if.
Finding explain_definition_left_out(Inquiry& inquiry, const Message& error, const std::string& word);

}  // namespace cudapack
