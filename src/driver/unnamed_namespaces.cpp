#include "cudapack/driver/unnamed_namespaces.hpp"

#include <fmt/core.h>

namespace cudapack {
namespace {

constexpr std::string_view unnamed_prefix = "_GLOBAL__N_";
// The stand-in repeats this, so that any piece of it can be recognised.
constexpr std::string_view stand_in_pattern = "ZqZq";

}  // namespace

UnnamedNamespaces::UnnamedNamespaces(std::string_view host_text) {
    const size_t definition = host_text.rfind("\n#define _NV_ANON_NAMESPACE ");
    if (definition == std::string_view::npos) return;
    name_ = between(host_text.substr(definition + 1), "_NV_ANON_NAMESPACE ", "\n");
    stand_in_ = unnamed_prefix;
    while (stand_in_.size() < name_.size()) stand_in_ += stand_in_pattern;
    stand_in_.resize(name_.size());

    // Each time that it opens one, cudafe++ writes `using namespace ::PARENT::NAME;`.
    constexpr std::string_view directive = "using namespace ";
    const std::string end = name_ + ";";
    for (size_t at = 0; (at = find_part(host_text, end, at)) != std::string_view::npos; at += end.size()) {
        const size_t start = host_text.rfind(' ', at) + 1;
        if (!host_text.substr(0, start).ends_with(directive)) continue;
        const std::string parent(host_text.substr(start, at - start));
        const auto known = std::ranges::find(namespaces_, parent, &Namespace::parent);
        if (known == namespaces_.end()) {
            namespaces_.push_back({parent, at, at});
        } else {
            known->last_opened = at;
        }
    }
}

std::string UnnamedNamespaces::neutral(std::string_view text) const { return replace_all(text, name_, stand_in_); }

bool UnnamedNamespaces::can_cut_at(size_t offset) const {
    return std::ranges::none_of(
        namespaces_, [&](const Namespace& one) { return one.first_opened < offset && offset <= one.last_opened; });
}

std::string UnnamedNamespaces::aliases_at(size_t offset) const {
    std::string aliases;
    for (const Namespace& one : namespaces_) {
        if (one.first_opened >= offset) continue;
        const Strings parents = split(neutral(one.parent), ":");
        for (const auto& parent : parents) aliases += fmt::format("namespace {} {{ ", parent);
        aliases += fmt::format("namespace {} = {}; {}\n", name_, stand_in_, std::string(parents.size(), '}'));
    }
    return aliases;
}

std::optional<std::string> UnnamedNamespaces::with_true_name(std::string_view object) const {
    std::string renamed = replace_all(object, stand_in_, name_);
    if (!namespaces_.empty() && contains(renamed, stand_in_pattern)) return std::nullopt;
    return renamed;
}

}  // namespace cudapack
