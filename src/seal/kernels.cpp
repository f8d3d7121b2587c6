#include "cudapack/seal/kernels.hpp"

#include <fmt/core.h>

#include "cudapack/base/error.hpp"

namespace cudapack {
namespace {

bool is_from_toolkit(const SourceName& name) {
    Strings scopes = split(name.scope(), ":");
    // nvcc puts what has internal linkage into a namespace of its own.
    std::erase_if(scopes, [](const std::string& scope) { return scope.starts_with("_INTERNAL"); });
    return !scopes.empty() && (scopes[0] == "cuda" || scopes[0] == "thrust");
}

}  // namespace

ModuleNames choose_module_names(const Wanted& wanted, const std::vector<PtxModule>& sources) {
    std::map<std::string, SourceName> entities;
    std::set<std::string> kernels;
    std::set<std::string> taken;
    std::map<std::string, std::string> addresses;
    for (const auto& source : sources) {
        kernels.insert(source.kernels.begin(), source.kernels.end());
        addresses.insert(source.addresses.begin(), source.addresses.end());
        for (const Strings* symbols : {&source.kernels, &source.variables, &source.others})
            taken.insert(symbols->begin(), symbols->end());
        for (const Strings* symbols : {&source.kernels, &source.variables}) {
            for (const auto& symbol : *symbols) {
                // Not a function's own statics, string literals, or what the toolkit's headers define.
                const SourceName name = demangle(symbol);
                const bool is_internal = symbol.starts_with("_ZZ") || symbol.starts_with("_ZT") ||
                                         name.base().starts_with("__") || symbol.starts_with(instance_variable) ||
                                         is_from_toolkit(name);
                if (symbols == &source.kernels || (!is_internal && is_identifier(name.base()))) entities[symbol] = name;
            }
        }
    }

    ModuleNames names;
    const auto give = [&](const std::string& symbol, const std::string& name) {
        taken.insert(name);
        (kernels.contains(symbol) ? names.kernels : names.variables)[symbol] = name;
    };
    const auto is_named = [&](const std::string& symbol) {
        return names.kernels.contains(symbol) || names.variables.contains(symbol);
    };
    for (const auto& rule : wanted.rules) {
        if (is_glob(rule.name)) continue;
        const auto instance = addresses.find(std::string(instance_variable) + rule.name);
        if (rule.is_instance() && (instance == addresses.end() || !kernels.contains(instance->second))) {
            throw failure(fmt::format("`{}` is not a kernel that these sources define ({}{})", rule.from,
                                      instance_marker, rule.name),
                          {}, rule.where);
        }
        const std::string symbol =
            rule.is_instance() ? instance->second : match_rule(rule, entities, "kernel or device variable");
        if (is_named(symbol))
            throw failure("`" + entities.at(symbol).spelling() + "` is listed twice, and a module has one name for it",
                          "remove one entry", rule.where);
        if (symbol != rule.name && taken.contains(rule.name))
            throw failure("the module already has a symbol `" + rule.name + "`", "choose another name", rule.where);
        give(symbol, rule.name);
    }

    // Whatever is left takes its own name, where nothing else would.
    std::map<std::string, Strings> by_name;
    for (const auto& [symbol, name] : entities) {
        if (!is_named(symbol)) by_name[name.base()].push_back(symbol);
    }
    std::set<const ExportRule*> used_globs;
    for (const auto& [name, symbols] : by_name) {
        bool is_wanted = !wanted.has_rules || !kernels.contains(symbols[0]);
        for (const auto& rule : wanted.rules) {
            if (!is_glob(rule.name) || !matches_glob(rule.name, name)) continue;
            used_globs.insert(&rule);
            is_wanted = true;
        }
        if (is_wanted && has(symbols, name)) {
            give(name, name);
        } else if (is_wanted && symbols.size() == 1 && is_identifier(name) && !taken.contains(name)) {
            give(symbols[0], name);
        } else if (is_wanted && kernels.contains(symbols[0])) {
            names.ambiguous.push_back(entities.at(symbols[0]).spelling());
        }
    }
    for (const auto& rule : wanted.rules) {
        if (is_glob(rule.name) && !used_globs.contains(&rule)) match_rule(rule, entities, "kernel");
    }
    if (kernels.empty() && !wanted.may_be_empty) {
        throw failure("`" + wanted.target + "` has no kernel",
                      R"(a template needs an instance: kernels = [{ name = "k_f32", from = "k<float>" }])",
                      wanted.where);
    }
    return names;
}

Exports describe_kernels(const Strings& cubins, const std::map<std::string, std::string>& archs,
                         const ModuleNames& names) {
    std::set<std::string> symbols;
    for (const auto& kernel : names.kernels) symbols.insert(kernel.first);
    // One reader gives a struct another name wherever its layout differs, so equal names mean equal types.
    SignatureReader reader(true);
    std::map<std::string, std::vector<std::pair<std::string, Signature>>> found;  // with their architectures
    for (const auto& cubin : cubins) {
        for (auto& [symbol, signature] : reader.read(cubin, symbols))
            found[symbol].emplace_back(archs.at(cubin), std::move(signature));
    }
    Api api;
    for (const auto& [symbol, name] : names.kernels) {
        const auto& versions = found[symbol];
        std::string problem = versions.empty() ? "the compiler does not describe it" : "";
        for (const auto& [arch, signature] : versions) {
            if (problem.empty()) problem = signature.problem;
            if (problem.empty() &&
                !std::ranges::equal(signature.function.parameters, versions[0].second.function.parameters, {},
                                    &Parameter::type, &Parameter::type)) {
                problem = fmt::format(
                    "its parameters for {} differ from those for {}; give it the same types on every "
                    "architecture, or make one module for each",
                    arch, versions[0].first);
            }
        }
        api.functions.push_back(problem.empty()
                                    ? versions[0].second.function
                                    : Function{.symbol = symbol, .has_signature = false, .problem = problem});
        api.functions.back().name = name;
    }
    std::ranges::sort(api.functions, {}, &Function::name);
    for (const auto& variable : names.variables) api.variables.push_back(variable.second);
    reader.complete(api);
    return {std::move(api), reader.defaults(), reader.type_spellings()};
}

}  // namespace cudapack
