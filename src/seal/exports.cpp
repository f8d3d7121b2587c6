#include "cudapack/seal/exports.hpp"

#include <fmt/core.h>

#include "cudapack/base/error.hpp"

namespace cudapack {
namespace {

std::string entry_for(const SourceName& name) {
    return fmt::format(R"({{ name = "{}", from = "{}" }})", to_identifier(name.qualified), name.spelling());
}

/// By nvcc, or by cudapack.
bool is_generated(const std::string& name) {
    const Strings prefixes = {"__device_stub_", "__wrapper__device_stub_",      "__nv_", "__cuda", "__sti_",
                              "__clang_",       std::string(constructor_prefix)};
    return std::ranges::any_of(prefixes, [&](const auto& prefix) { return name.starts_with(prefix); });
}

bool is_constructor_name(const std::string& qualified) {
    const Strings parts = split(qualified, ":");
    return parts.size() > 1 && parts.back() == parts[parts.size() - 2];
}

struct Selection {
    std::string symbol;
    ExportRule rule;
    bool by_name = false;  ///< otherwise by a glob or by default
};

class ExportChooser {
  public:
    ExportChooser(const LibraryInputs& inputs, const LibrarySymbols& symbols, const std::set<std::string>& reserved)
        : inputs_(inputs), symbols_(symbols), reserved_(reserved) {
        for (const auto& function : symbols.functions) names_[function.first] = demangle(function.first);
    }

    Exports choose() {
        if (inputs_.wanted.has_rules) {
            choose_by_rules();
        } else {
            choose_by_default();
        }
        Api api;
        for (const auto& [name, selection] : chosen_) api.functions.push_back(function_for(name, selection));
        reader_.complete(api);
        for (const auto& function : api.functions) {
            if (const std::string why = api.why_unbound(function); !why.empty())
                fmt::print(stderr, "warning: `{}` is exported, and has no binding: {}\n", function.name, why);
        }
        return {std::move(api), reader_.defaults(), reader_.type_spellings()};
    }

  private:
    /// Functions that are written in the sources themselves, in the global namespace.
    [[nodiscard]] Strings global_functions(const std::function<bool(const SourceName&)>& wanted) {
        Strings found;
        for (const auto& [symbol, name] : names_) {
            const auto& function = symbols_.functions.at(symbol);
            if (name.is_global() && !function.is_vague && !function.is_hidden && symbol != "main" &&
                !is_generated(name.qualified) && wanted(name)) {
                found.push_back(symbol);
            }
        }
        read_signatures(found);
        std::erase_if(found, [&](const auto& symbol) { return signatures_.at(symbol).is_device_stub; });
        return found;
    }

    void read_signatures(const Strings& symbols) {
        std::map<std::string, std::set<std::string>> by_object;
        for (const auto& symbol : symbols) {
            if (signatures_.contains(symbol)) continue;
            const auto& function = symbols_.functions.at(symbol);
            by_object[function.object].insert(symbol);
            by_object[function.object].insert(function.aliases.begin(), function.aliases.end());
        }
        std::string untyped;
        for (const auto& object : inputs_.untyped_objects)
            untyped += by_object.contains(object) ? "\n" + inputs_.own.sources.at(object) : "";
        if (!untyped.empty()) throw failure(fmt::format("`{}` {}{}", inputs_.artifact.name, verdict::types, untyped));
        // In the sources' order, which decides who keeps a name that two types share.
        for (const auto& object : inputs_.own.objects) {
            if (!by_object.contains(object)) continue;
            const auto found = reader_.read(object, by_object[object]);
            for (const auto& symbol : symbols) {
                const auto& function = symbols_.functions.at(symbol);
                if (function.object != object) continue;
                // An alias has no description of its own.
                Strings names = {symbol};
                append(names, function.aliases);
                const auto name = std::ranges::find_if(names, [&](const auto& one) { return found.contains(one); });
                Signature signature = name != names.end()
                                          ? found.at(*name)
                                          : Signature{{.has_signature = false,
                                                       .problem = "the compiler does not describe it, as with assembly "
                                                                  "and ifunc; export a function that calls it"}};
                signature.function.symbol = symbol;
                signatures_.emplace(symbol, std::move(signature));
            }
        }
    }

    void choose_by_default() {
        const ExportRule rule{.where = inputs_.wanted.where};
        for (const auto& symbol : global_functions([](const SourceName& name) { return !name.is_mangled; }))
            chosen_[symbol] = {symbol, rule};
        // A helper in a .c file has no choice of linkage, so it says nothing of what the author means to export.
        const auto is_declared_c = [&](const auto& entry) {
            return language_of(inputs_.own.sources.at(symbols_.functions.at(entry.first).object)) != Language::c;
        };
        // In an unsealed library, C++ callers reach the other functions by the names that they have.
        if (!inputs_.artifact.sealed || std::any_of(chosen_.begin(), chosen_.end(), is_declared_c)) return;
        std::map<std::string, Strings> overloads;
        for (const auto& symbol : global_functions(
                 [&](const SourceName& name) { return name.is_mangled && !chosen_.contains(name.qualified); })) {
            const std::string& problem = signatures_.at(symbol).problem;
            if (problem.empty()) overloads[names_.at(symbol).qualified].push_back(symbol);
            if (!problem.empty())
                notes_.push_back(fmt::format("`{}` is not exported, since C cannot call it: {}",
                                             names_.at(symbol).qualified, problem));
        }
        for (const auto& [name, symbols] : overloads) {
            if (symbols.size() == 1) chosen_[name] = {symbols[0], rule};
            if (symbols.size() > 1)
                notes_.push_back(
                    fmt::format("`{}` is overloaded, so it is not exported; list each in `exports`, as in {}", name,
                                entry_for(names_.at(symbols[0]))));
        }
        if (chosen_.empty() && !inputs_.artifact.finds_kernels) refuse_empty();
        for (const auto& note : notes_) fmt::print(stderr, "warning: {}\n", note);
    }

    [[noreturn]] void refuse_empty() {
        constexpr size_t most_looked_at = 50;
        Strings scoped;
        for (const auto& [symbol, name] : names_) {
            const bool is_special = is_constructor_name(name.qualified) || contains(name.qualified, "~") ||
                                    contains(name.qualified, "operator");
            if (scoped.size() < most_looked_at && !name.is_global() && !is_special &&
                !symbols_.functions.at(symbol).is_vague)
                scoped.push_back(symbol);
        }
        read_signatures(scoped);
        Strings help = notes_;
        for (const auto& symbol : scoped) {
            const Signature& signature = signatures_.at(symbol);
            if (help.size() < 5 && signature.problem.empty() && !signature.is_device_stub)
                append_new(help, {"list a function in `exports`, as in " + entry_for(names_.at(symbol))});
        }
        help.emplace_back(
            help.empty() && scoped.empty()
                ? "write a host function that launches the kernels; for kernels alone, use [module.NAME]"
                : R"(a C++ interface needs extern "C" functions around it; if only this manifest's programs use it, set kind = ["internal"])");
        throw failure("`" + inputs_.artifact.name + "` has nothing to export", join(help, "\n"), inputs_.wanted.where);
    }

    void choose_by_rules() {
        Strings named;
        for (const auto& rule : inputs_.wanted.rules) {
            if (is_glob(rule.name)) continue;
            named.push_back(rule.is_instance() ? instance_of(rule) : function_named_by(rule));
            chosen_[rule.name] = {named.back(), rule, true};
        }
        read_signatures(named);
        for (const auto& rule : inputs_.wanted.rules) {
            if (!is_glob(rule.name)) continue;
            const Strings matches =
                global_functions([&](const SourceName& name) { return matches_glob(rule.name, name.qualified); });
            if (matches.empty()) match_rule(rule, names_, "host function");
            for (const auto& symbol : matches) {
                if (has(named, symbol)) continue;
                const auto [entry, is_new] = chosen_.insert({names_.at(symbol).qualified, {symbol, rule}});
                if (!is_new && !entry->second.by_name && entry->second.symbol != symbol)
                    match_rule({entry->first, {}, true, rule.where}, names_, "host function");
            }
        }
    }

    [[nodiscard]] std::string instance_of(const ExportRule& rule) const {
        const std::string& symbol = symbols_.instances.at(rule.name);
        if (symbol.empty() || symbols_.kernels.contains(symbol)) {
            throw failure("`" + rule.from + "` is a kernel, or is static",
                          "export a host function with external linkage; kernels belong in a [module.NAME]",
                          rule.where);
        }
        if (!symbols_.functions.contains(symbol)) {
            throw failure(fmt::format("`{}` is declared but not defined ({}{})", rule.from, instance_marker, rule.name),
                          "add the file that defines the template to `sources`", rule.where);
        }
        return symbol;
    }

    [[nodiscard]] std::string function_named_by(const ExportRule& rule) const {
        const std::string& wanted = rule.from.empty() ? rule.name : rule.from;
        if (is_constructor_name(parse_source_name(wanted).qualified) &&
            std::any_of(names_.begin(), names_.end(), [&](const auto& named) {
                return named.second.is_meant_by(wanted) && contains(named.first, "C1E");
            })) {
            throw failure("`" + wanted + "` is a constructor, which C cannot call",
                          "export functions that `new` and `delete` the object; its pointer becomes a handle",
                          rule.where);
        }
        const auto any_meant = [&](const auto& symbols) {
            return std::any_of(symbols.begin(), symbols.end(),
                               [&](const auto& symbol) { return demangle(symbol).is_meant_by(wanted); });
        };
        try {
            return match_rule(rule, names_, "host function");
        } catch (const Error&) {
            if (std::any_of(names_.begin(), names_.end(),
                            [&](const auto& named) { return named.second.is_meant_by(wanted); }))
                throw;
            if (any_meant(symbols_.kernels)) {
                throw failure("`" + wanted + "` is a kernel, which C cannot call",
                              "export a host function that launches it, or load it by name from a [module.NAME]",
                              rule.where);
            }
            if (any_meant(symbols_.static_functions))
                throw failure("`" + wanted + "` is static", "give it external linkage", rule.where);
            throw;
        }
    }

    /// What must be listed beside it, once `exports` takes the place of the default.
    [[nodiscard]] Strings entries_besides(const std::string& name) const {
        constexpr size_t most = 12;
        Strings entries;
        for (const auto& [other, selection] : chosen_) {
            if (!inputs_.wanted.has_rules && other != name && signatures_.at(selection.symbol).problem.empty() &&
                entries.size() <= most)
                entries.push_back(entries.size() < most ? "\"" + other + "\"" : "...");
        }
        return entries;
    }

    [[nodiscard]] std::string way_to_leave_out(const std::string& name) const {
        const Strings others = entries_besides(name);
        return inputs_.wanted.has_rules ? "leave it out of `exports`"
               : others.empty() ? "take its extern \"C\" away, and write a function with such parameters that calls it"
                                : "list those that are meant for callers, from exports = [" + join(others, ", ") + "]";
    }

    [[nodiscard]] std::string way_to_rename(const std::string& name, const SourceName& source) const {
        Strings entries = entries_besides(name);
        entries.insert(entries.begin(), fmt::format(R"({{ name = "{}_{}", from = "{}" }})", inputs_.artifact.name, name,
                                                    source.spelling()));
        return "give it another name: exports = [" + join(entries, ", ") + "]";
    }

    [[nodiscard]] Function function_for(const std::string& name, const Selection& selection) const {
        const Signature& signature = signatures_.at(selection.symbol);
        const SourceName& source = names_.at(selection.symbol);
        const auto refuse = [&](const std::string& why, const std::string& help) {
            throw failure(why, help, selection.rule.where);
        };
        if (signature.is_device_stub)
            refuse("`" + source.qualified + "` is a __device__ function, which only a kernel can call",
                   "export a host function");
        if (!signature.problem.empty() && !inputs_.artifact.sealed && !inputs_.wanted.has_rules)
            return {.name = name, .symbol = selection.symbol, .has_signature = false, .problem = signature.problem};
        if (!signature.problem.empty()) {
            refuse(fmt::format("C cannot call `{}`: {}", source.qualified, signature.problem),
                   "pass a pointer and a length, a plain struct or a handle; or " + way_to_leave_out(name));
        }
        if (symbols_.functions.at(selection.symbol).is_hidden)
            refuse("`" + source.qualified + "` has hidden visibility",
                   "remove that attribute; sealing hides all but the exports");
        if (name != selection.symbol && reserved_.contains(name))
            refuse("`" + name + "` is a name of the C library or the CUDA runtime, which it would replace",
                   way_to_rename(name, source));
        if (name == selection.symbol && reserved_.contains(name) && inputs_.artifact.sealed) {
            fmt::print(stderr,
                       "warning: `{}` will replace the C library's or the CUDA runtime's function in programs that "
                       "link this library\n",
                       name);
        }
        if (name.starts_with(inputs_.artifact.helper("")))
            refuse("`" + name + "` starts as cudapack's own helpers do", way_to_rename(name, source));

        Function function = signature.function;
        function.name = name;
        function.checked = selection.rule.checked;
        const auto is_pointer = [](const Parameter& parameter) { return parameter.type.is(Type::Kind::pointer); };
        if (const auto pointer = std::find_if(function.parameters.begin(), function.parameters.end(), is_pointer);
            inputs_.offload.forbids_pointers && pointer != function.parameters.end()) {
            refuse(fmt::format("`{}` takes the pointer `{}`, and the flags ask for managed memory, which covers only "
                               "what nvc++'s own code allocates",
                               name, pointer->name),
                   fmt::format("remove that flag and move the data with a clause, such as copy({0}[0:n]) or "
                               "map(tofrom: {0}[0:n]); or set `allow-managed = true` if callers pass managed memory",
                               pointer->name));
        }
        return function;
    }

    const LibraryInputs& inputs_;
    const LibrarySymbols& symbols_;
    const std::set<std::string>& reserved_;
    std::map<std::string, SourceName> names_;
    SignatureReader reader_{false};
    std::map<std::string, Signature> signatures_;
    std::map<std::string, Selection> chosen_;
    Strings notes_;
};

}  // namespace

std::string match_rule(const ExportRule& rule, const std::map<std::string, SourceName>& candidates,
                       const std::string& what) {
    const std::string& wanted = rule.from.empty() ? rule.name : rule.from;
    if (candidates.contains(wanted)) return wanted;
    Strings matches;
    Strings bases;
    for (const auto& [symbol, name] : candidates) {
        if (name.is_meant_by(wanted)) matches.push_back(symbol);
        bases.push_back(name.base());
    }
    if (matches.size() == 1) return matches[0];

    const Strings near =
        matches.empty() ? near_matches(replace_all(parse_source_name(wanted).base(), "*", ""), bases, 4) : Strings();
    Strings help;
    for (const auto& base : matches.empty() ? near : Strings{candidates.at(matches[0]).base()}) {
        for (const auto& [symbol, name] : candidates) {
            if (name.base() != base || help.size() == 8 || (!matches.empty() && !has(matches, symbol))) continue;
            const bool is_plain = name.is_global() && std::count(bases.begin(), bases.end(), base) == 1;
            help.push_back("  " + (is_plain ? "\"" + base + "\"" : entry_for(name)));
        }
    }
    if (!matches.empty())
        throw failure(fmt::format("`{}` names {} overloads", wanted, matches.size()),
                      "give each its own name:\n" + join(help, "\n"), rule.where);
    throw failure(fmt::format("`{}` matches no {}", wanted, what),
                  (help.empty() ? "" : "near matches:\n" + join(help, "\n") + "\n") +
                      "a template needs its arguments, as in from = \"f<float>\"; a function that is inline, or "
                      "defined inside its class, has no symbol",
                  rule.where);
}

Exports choose_exports(const LibraryInputs& inputs, const LibrarySymbols& symbols,
                       const std::set<std::string>& reserved) {
    return ExportChooser(inputs, symbols, reserved).choose();
}

}  // namespace cudapack
