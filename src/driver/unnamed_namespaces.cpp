#include "cudapack/driver/unnamed_namespaces.hpp"

#include <fmt/core.h>

#include "cudapack/driver/declarations.hpp"

namespace cudapack {
namespace {

constexpr std::string_view unnamed_prefix = "_GLOBAL__N_";
// The stand-in repeats this, so that any piece of it can be recognised.
constexpr std::string_view stand_in_pattern = "ZqZq";

/// Whether the text reads a function's full name anywhere but in an `assert`, which only prints it.
bool reads_full_names(std::string_view text) {
    constexpr std::string_view name = "__PRETTY_FUNCTION__";
    for (size_t at = 0; (at = find_part(text, name, at)) != std::string_view::npos; at += name.size()) {
        if (!trim(text.substr(0, at)).ends_with("__extension__")) return true;
    }
    return contains(text, "__builtin_source_location");
}

/// `text` starts before the opening of an unnamed namespace. Whether that holds a type or a function.
bool opens_more_than_constants(std::string_view text) {
    DeclarationReader reader(text);
    reader.next();
    for (const Declaration* inner = reader.next(); inner != nullptr && inner->depth > 0; inner = reader.next()) {
        if (inner->kind != Declaration::Kind::other || inner->is_template) return true;
        for (const std::string_view word : {"struct", "class", "union", "enum", "auto"}) {
            if (count_of(word, inner->tokens) > 0) return true;
        }
    }
    return false;
}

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
    const bool can_compute_from_names = reads_full_names(host_text);
    for (size_t at = 0; (at = find_part(host_text, end, at)) != std::string_view::npos; at += end.size()) {
        const size_t start = host_text.rfind(' ', at) + 1;
        if (!host_text.substr(0, start).ends_with(directive)) continue;
        if (can_compute_from_names && at < last_cut_ && opens_more_than_constants(host_text.substr(at + end.size())))
            last_cut_ = at;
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
    if (offset > last_cut_) return false;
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
