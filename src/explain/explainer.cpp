#include "cudapack/explain/explainer.hpp"

#include "cudapack/base/error.hpp"
#include "cudapack/base/path.hpp"
#include "cudapack/os/environment.hpp"
#include "cudapack/tools/lost_calls.hpp"

namespace cudapack {
namespace {

using Investigator = Finding (*)(Inquiry&, const Message&);

constexpr size_t most_diagnoses = 4;

double allowed_trial_seconds() {
    const std::string given = env("CUDAPACK_TRIAL_SECONDS");
    const auto seconds = given.empty() ? 30 : parse_integer(given);
    if (!seconds || *seconds < 0)
        throw usage_error("CUDAPACK_TRIAL_SECONDS", "`" + given + "` is not a number of seconds",
                          "write 0 for no trials");
    return static_cast<double>(*seconds);
}

Finding first_finding(Inquiry& inquiry, const Message& error, std::initializer_list<Investigator> investigators) {
    for (const Investigator investigate : investigators) {
        if (Finding finding = investigate(inquiry, error)) return finding;
    }
    return std::nullopt;
}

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
    const Finding of_the_code = first_finding(
        inquiry, error,
        {explain_macro_in_the_way, explain_name_out_of_sight, explain_hidden_overloads, explain_undefined_mark,
         explain_name_left_out, explain_header_left_out, explain_opt_in, explain_pasted_name,
         explain_brace_under_condition, explain_ignored_attribute, explain_unknown_member, explain_name_of_library,
         explain_error_directive, explain_header_for_host_only, explain_common_message, explain_mixed_with_toolkits,
         explain_mistake, explain_by_warning_there, explain_in_host_compilers_words});
    return with_its_generator(inquiry, error, of_the_code);
}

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

Diagnoses explain_link(Inquiry& inquiry) {
    // This reads every listed library, and says the same of each error.
    if (const Finding odd = contains(inquiry.errors[0].text, "there is no library")
                                ? std::nullopt
                                : explain_odd_file(inquiry, inquiry.errors[0]))
        return {*odd};
    constexpr size_t most_errors = 12;
    Diagnoses diagnoses;
    for (size_t i = 0; i < std::min(most_errors, inquiry.errors.size()) && diagnoses.size() < most_diagnoses; ++i) {
        const Finding finding =
            first_finding(inquiry, inquiry.errors[i],
                          {explain_known_message, explain_missing_library, explain_undefined_symbol,
                           explain_duplicate_symbol, explain_relocation, explain_link_flag, explain_common_message});
        if (finding &&
            std::ranges::none_of(diagnoses, [&](const Diagnosis& known) { return known.fix == finding->fix; }))
            diagnoses.push_back(*finding);
    }
    return diagnoses;
}

}  // namespace

Explainer::Explainer(const Configuration& configuration, unsigned jobs, Observer& next)
    : configuration_(configuration),
      jobs_(jobs),
      next_(next),
      surroundings_(configuration.project),
      trial_seconds_(allowed_trial_seconds()) {}

void Explainer::planned(const Actions& actions) {
    for (const auto& action : actions) {
        if (!action.source.empty()) objects_[{action.target, action.source}] = action.outputs.at(0);
    }
    next_.planned(actions);
}

void Explainer::finished(const Event& event) {
    const std::lock_guard lock(mutex_);
    if (event.outcome.status != Outcome::Status::failed) return next_.finished(event);
    if (event.parent != nullptr) {
        Passes& passes = passes_[event.parent->id];
        const auto arch = arch_of_stage(event.action);
        if (arch) append_new(passes.failed_archs, {*arch});
        passes.host_failed = passes.host_failed || !arch;
        return next_.finished(event);
    }
    std::map<std::string, std::string> sources;
    for (const auto& [unit, object] : objects_) sources[file_name(object)] = unit.second;
    // What a generator prints is its own affair.
    const bool is_ours = !event.action.target.empty();
    const std::string output = is_ours ? readable(event.outcome.output, sources) : event.outcome.output;
    const auto errors = errors_in(output);
    const auto [known, is_new] =
        by_first_error_.try_emplace(errors.empty() || errors[0].file.empty() ? output : errors[0].identity());
    if (is_new) {
        next_.failing(event, is_ours ? brief(output) : output);
        known->second = look_into(event, output);
    }
    Event explained = event;
    explained.diagnoses = known->second;
    next_.finished(explained);
}

Diagnoses Explainer::look_into(const Event& event, const std::string& output) {
    const Action& action = event.action;
    const auto named = configuration_.targets.find(action.target);
    const Configured& owner = (named == configuration_.targets.end() ? configuration_.targets.begin() : named)->second;
    const auto unit = std::ranges::find(owner.units, action.source, &Unit::source);
    const bool is_compile = unit != owner.units.end();
    std::vector<Message> errors = errors_in(output);
    // A tool that was killed says nothing that looks like one.
    for (const auto& line : errors.empty() ? split(output, "\n") : Strings())
        errors.push_back({.text = line, .lines = {line}});
    if (errors.empty()) return {};
    // With a parameter of an unknown type, nvcc first finds fault with the function.
    const auto unknown = std::ranges::find_if(errors, [&](const Message& error) {
        return error.place() == errors[0].place() && !unknown_name_in(error).empty();
    });
    if (unknown != errors.end() &&
        match_any(errors[0].text, {"incomplete type", "already been declared", "is not a valid template"}))
        errors.erase(errors.begin(), unknown);

    Passes passes = passes_[action.id];
    sort_unique(passes.failed_archs);
    std::optional<Arch> arch;
    if (!passes.failed_archs.empty()) arch = passes.failed_archs[0];
    // The host's pass compiles the launch code that the last architecture's has written.
    if (!arch && is_compile && (passes.host_failed || unit->language != Language::cuda))
        arch = Arch{unit->archs.back().number, unit->archs.back().suffix};
    const auto start = Clock::now();
    // nvcc itself lets a lost call pass, so any trial would seem to help.
    const std::chrono::duration<double> for_trials(errors[0].text.starts_with(lost_call_words) ? 0 : trial_seconds_);
    const auto deadline = start + std::chrono::duration_cast<Clock::duration>(for_trials);
    Inquiry inquiry{configuration_,
                    owner,
                    is_compile ? &*unit : nullptr,
                    action,
                    event.outcome.output,
                    errors,
                    {},
                    passes,
                    event.command_has_worked,
                    {},
                    surroundings_,
                    Trials(action, is_compile && unit->has_device_code(), arch, errors, deadline, jobs_,
                           [&](const std::string& line) { next_.note(line); })};
    for (const auto& path : event.outcome.read) inquiry.read.push_back(normalized(path));
    sort_unique(inquiry.read);
    std::vector<const Target*> targets = configuration_.project.dependencies_of(owner.target);
    targets.push_back(&owner.target);
    for (const auto& [key, object] : objects_) {
        if (object.ends_with(".o") && std::ranges::find(targets, key.first, &Target::name) != targets.end())
            inquiry.objects[object] = key.second;
    }
    Diagnoses diagnoses;
    try {
        if (is_compile && unit->language == Language::cuda && unit->archs.size() > 1 && passes.only_host_failed())
            inquiry.trials.widen_unless_it_fails();
        diagnoses = is_compile ? explain_compile(inquiry) : explain_link(inquiry);
    } catch (const std::exception& error) {
        next_.note(std::string("the failure could not be looked into: ") + error.what());
    }
    trial_seconds_ -= std::chrono::duration<double>(Clock::now() - start).count();
    return diagnoses;
}

}  // namespace cudapack
