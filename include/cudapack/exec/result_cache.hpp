#pragma once

#include <set>

#include "cudapack/cache/store.hpp"
#include "cudapack/exec/dependencies.hpp"

namespace cudapack {

struct CachedResult {
    Strings outputs;
    std::string log;
    bool is_verdict = false;
    std::vector<Digest> dependencies;

    void fields(auto& io) { io(outputs, log, is_verdict, dependencies); }
};

/// Actions' results in the store. An action with a depfile takes two steps: its key leads to the sets of headers that
/// it has been seen with, and the key together with sets that still hold leads to the result.
class ResultCache {
  public:
    ResultCache(Store& store, Dependencies& dependencies) : store_(store), dependencies_(dependencies) {}

    std::optional<CachedResult> find(const Action& action, Digest key);
    void add(const Action& action, Digest key, const CachedResult& result);

  private:
    using Variant = std::vector<Digest>;

    std::vector<Variant> variants(Digest key, Store::Reach reach);
    void add_variant(Digest key, const Variant& variant, Store::Reach reach);
    bool holds(Digest set);

    Store& store_;
    Dependencies& dependencies_;
    std::mutex mutex_;
    std::set<Digest> stored_sets_;
};

}  // namespace cudapack
