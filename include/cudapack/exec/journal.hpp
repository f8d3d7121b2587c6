#pragma once

#include "cudapack/exec/dependencies.hpp"

namespace cudapack {

/// All that is known of an action before it runs. The same parts make its key and explain why it is stale.
struct Fingerprint {
    std::vector<std::pair<std::string, Digest>> parts;

    void fields(auto& io) { io(parts); }
    [[nodiscard]] Digest key() const;
    [[nodiscard]] std::optional<std::string> difference_from(const Fingerprint& earlier) const;
};

/// `work_dir` is left out where the result does not depend on it, so that checkouts share entries.
Fingerprint fingerprint_of(const Action& action, const std::string& work_dir,
                           const std::function<Digest(const std::string&)>& content_of);

/// What the last build in a work folder did. It only ever saves work: losing it, or an old copy, is harmless.
struct Journal {
    struct Entry {
        Fingerprint fingerprint;
        std::vector<Digest> dependencies;
        std::vector<Digest> outputs;
        std::string verdict;  ///< the output of a failure that was an answer
        double seconds = 0;
        void fields(auto& io) { io(fingerprint, dependencies, outputs, verdict, seconds); }
    };

    std::map<std::string, Entry> entries;
    DependencySets sets;
    FileSnapshot files;

    void fields(auto& io) { io(entries, sets, files); }
};

}  // namespace cudapack
