#pragma once

// Some failures answer a question that only the compiler can answer. This is the one place that knows their words.

#include <set>
#include <variant>

#include "cudapack/model/interface.hpp"

namespace cudapack {

struct NeedsSeparateCompilation {};
struct NeedsStaticCufft {};
struct NeedsTypes {
    Strings sources;
};
struct CannotInstantiate {
    std::set<std::string> exports;
};
struct NeedsConstructors {
    Constructors wanted;
};
struct CannotConstruct {
    std::set<std::string> records;
};
struct CannotOptimiseAtLink {};

using Verdict = std::variant<NeedsSeparateCompilation, NeedsStaticCufft, NeedsTypes, CannotInstantiate,
                             NeedsConstructors, CannotConstruct, CannotOptimiseAtLink>;

/// All that a failure's output may mean, the likeliest first.
std::vector<Verdict> verdicts_in(std::string_view output);

// By these an action tells the executor, which knows nothing of CUDA, which of its failures are verdicts.
/// How the tools say that whole-program code will not do.
Strings signs_of_separate_compilation();
/// What they say when link-time optimisation may be what they cannot do.
Strings signs_of_failed_lto();

}  // namespace cudapack
