// The order in which a failed compile is looked into.

#include "cudapack/explain/inquiry.hpp"

namespace cudapack {
namespace {

/// The code is at fault, unless only nvcc says so.
Finding explain_mistake(Inquiry& inquiry, const Message& error) {
    // What the base declares says more than the rule.
    if (Finding finding =
            contains(error.text, "does not override") ? explain_ill_fitting_use(inquiry, error) : std::nullopt)
        return finding;
    Finding finding =
        first_finding(inquiry, error,
                      {explain_statement_outside, explain_early_parenthesis, explain_rule_of_language,
                       explain_punctuation, explain_own_assertion, explain_inside_library, explain_ill_fitting_use,
                       explain_no_overload, explain_conversion, explain_name_nowhere, explain_unknown_variable});
    const auto instance = error.template_arguments();
    if (finding && instance && !inquiry.is_others(error.file) && !contains(finding->cause, *instance) &&
        !contains(finding->cause, "is made with"))
        finding->cause += "; this is the template's instance for " + instance->substr(0, 200);
    // nvcc's front end has rules of its own, but what it hands on to the host compiler should mean what was written.
    if (error.is_front_ends() ? finding || !error.text.starts_with("expected") : finding && finding->edit)
        return finding;
    Finding nvccs = explain_refused_by_nvcc_alone(inquiry, error);
    return nvccs ? nvccs : finding;
}

/// nvcc may only warn of what the host compiler then refuses, in other words.
Finding explain_by_warning_there(Inquiry& inquiry, const Message& error) {
    for (const auto& other : read_messages(readable(inquiry.raw_output, {}))) {
        if (other.is_error || other.place() != error.place() || other.is_front_ends() == error.is_front_ends())
            continue;
        if (Finding finding = explain_rule_of_language(inquiry, other)) return finding;
    }
    return std::nullopt;
}

/// Direct evidence comes first, and what only a trial can find comes last.
Finding explain_first_error(Inquiry& inquiry, const Message& error) {
    // A tool that was killed, or found the disk full, may well pass a trial that has nothing to do with it.
    if (error.file.empty())
        return first_finding(
            inquiry, error,
            {explain_known_message, explain_unexpanded_flag, explain_unknown_flag, explain_bad_macro_flag,
             explain_missing_header, explain_define_value, explain_suggested_flag, explain_architectures,
             explain_harmful_flag, explain_by_other_toolkit, explain_by_other_compiler, explain_common_message});
    if (Finding of_the_build = first_finding(inquiry, error,
                                             {explain_odd_file,
                                              explain_language,
                                              explain_unexpanded_flag,
                                              explain_missing_header,
                                              explain_shadowed_header,
                                              explain_other_copy,
                                              explain_unclosed_brace,
                                              explain_open_quote,
                                              explain_bad_macro_flag,
                                              explain_nested_include,
                                              explain_macro_clash,
                                              explain_define_value,
                                              explain_unknown_name,
                                              explain_incomplete_type,
                                              explain_changed_call,
                                              explain_processor_feature,
                                              explain_constexpr_on_the_device,
                                              explain_own_operator,
                                              explain_known_message,
                                              explain_redefinition,
                                              explain_suggested_flag,
                                              explain_member_template,
                                              explain_promoted_warning,
                                              explain_declared_for_device_alone,
                                              explain_passes_disagree,
                                              explain_architectures,
                                              explain_standard,
                                              explain_harmful_flag,
                                              explain_by_other_toolkit,
                                              explain_by_other_compiler}))
        return of_the_build;
    const Finding of_the_code =
        first_finding(inquiry, error, {explain_macro_in_the_way,     explain_name_out_of_sight,
                                       explain_hidden_overloads,     explain_undefined_mark,
                                       explain_name_left_out,        explain_header_left_out,
                                       explain_template_not_defined, explain_opt_in,
                                       explain_pasted_name,          explain_brace_under_condition,
                                       explain_ignored_attribute,    explain_unknown_member,
                                       explain_name_of_library,      explain_error_directive,
                                       explain_header_for_host_only, explain_common_message,
                                       explain_mixed_with_toolkits,  explain_mistake,
                                       explain_by_warning_there,     explain_in_host_compilers_words});
    return with_its_generator(inquiry, error, of_the_code);
}

}  // namespace

Diagnoses explain_compile(Inquiry& inquiry) {
    const Message& first = inquiry.errors[0];
    Finding finding = explain_first_error(inquiry, first);
    const bool is_settled = finding && (finding->was_tried || finding->edit || contains(finding->fix, "`defines`"));
    const Finding branch = is_settled ? std::nullopt : explain_by_branch(inquiry, first, finding);
    if (!finding) return branch ? Diagnoses{*branch} : Diagnoses();
    if (!is_settled) name_the_macro(inquiry, first, *finding);
    Diagnoses diagnoses = {*finding};
    // The define has been tried, and the other cause has not.
    if (branch)
        diagnoses.insert(branch->kind == "define-changes-library" ? diagnoses.begin() : diagnoses.end(), *branch);
    // That another compiler or standard takes the file does not say what this one dislikes.
    if (const Finding rule =
            finding->kind == "other-host-compiler" || finding->kind == "older-standard"
                ? first_finding(inquiry, first, {explain_rule_of_language, explain_ill_fitting_use, explain_conversion})
                : std::nullopt)
        diagnoses.insert(diagnoses.begin(), *rule);
    // Later errors may only follow from the first, but one of the back end's, or a name that CUDA removed, cannot.
    for (size_t i = 1; i < inquiry.errors.size() && diagnoses.size() < most_diagnoses; ++i) {
        const Message& error = inquiry.errors[i];
        finding = error.file.empty() ? explain_known_message(inquiry, error)
                                     : explain_absent_name(inquiry, unknown_name_in(error));
        if (finding && (!error.file.empty() || finding->kind != diagnoses[0].kind) &&
            std::ranges::none_of(diagnoses, [&](const Diagnosis& known) { return known.fix == finding->fix; }))
            diagnoses.push_back(*finding);
    }
    return diagnoses;
}

}  // namespace cudapack
