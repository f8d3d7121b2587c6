#include "cudapack/exec/result_cache.hpp"

#include "cudapack/base/codec.hpp"

namespace cudapack {
namespace {

constexpr size_t most_variants = 16;

Digest result_key(Digest key, const std::vector<Digest>& sets) {
    Hasher hasher;
    hasher.field("result", key);
    for (const Digest set : sets) hasher.field("set", set);
    return hasher.digest();
}

template <class T>
std::optional<T> load(Store& store, Digest key, Store::Reach reach = Store::Reach::anywhere) {
    const auto bytes = store.get(key, reach);
    return bytes ? decode<T>(*bytes) : std::nullopt;
}

}  // namespace

std::vector<ResultCache::Variant> ResultCache::variants(Digest key, Store::Reach reach) {
    return load<std::vector<Variant>>(store_, key, reach).value_or(std::vector<Variant>());
}

void ResultCache::add_variant(Digest key, const Variant& variant, Store::Reach reach) {
    std::vector<Variant> newest_first = {variant};
    append_new(newest_first, variants(key, reach));
    newest_first.resize(std::min(newest_first.size(), most_variants));
    store_.put(key, encode(newest_first), reach);
}

bool ResultCache::holds(Digest set) {
    if (dependencies_.find(set) == nullptr) {
        auto members = load<DependencySet>(store_, set);
        if (!members || dependencies_.add(std::move(*members)) != set) return false;
    }
    return !dependencies_.first_change(set);
}

std::optional<CachedResult> ResultCache::find(const Action& action, Digest key) {
    const auto result_for = [&](const Variant& variant) {
        auto result = load<CachedResult>(store_, result_key(key, variant));
        return result && (result->is_verdict || result->outputs.size() == action.outputs.size()) ? std::move(result)
                                                                                                 : std::nullopt;
    };
    if (action.discovery.depfile.empty()) return result_for({});
    for (const auto reach : {Store::Reach::here, Store::Reach::remote}) {
        for (const auto& variant : variants(key, reach)) {
            if (!std::all_of(variant.begin(), variant.end(), [&](Digest set) { return holds(set); })) continue;
            auto result = result_for(variant);
            if (!result) continue;
            if (reach == Store::Reach::remote) add_variant(key, variant, Store::Reach::here);
            return result;
        }
    }
    return std::nullopt;
}

void ResultCache::add(const Action& action, Digest key, const CachedResult& result) {
    store_.put(result_key(key, result.dependencies), encode(result));
    if (action.discovery.depfile.empty()) return;
    for (const Digest set : result.dependencies) {
        std::unique_lock lock(mutex_);
        const bool is_new = stored_sets_.insert(set).second;
        lock.unlock();
        if (is_new) store_.put(set, encode(*dependencies_.find(set)));
    }
    add_variant(key, result.dependencies, Store::Reach::here);
    if (store_.options().remote.write) add_variant(key, result.dependencies, Store::Reach::remote);
}

}  // namespace cudapack
