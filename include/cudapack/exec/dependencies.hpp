#pragma once

// What an action turned out to depend on: the files that it read, and the places where a new file would have been
// read instead. Sources share most of that, so it is kept as sets that are named by their digest and checked once.

#include <span>

#include "cudapack/model/action.hpp"
#include "cudapack/os/file_table.hpp"

namespace cudapack {

using DependencySet = std::vector<Observation>;
using DependencySets = std::map<Digest, DependencySet>;

struct Discovered {
    std::vector<Digest> sets;
    bool raced = false;     ///< something changed while the tool ran
    bool is_dated = false;  ///< the result may hold the time of the compile, so no other build may take it
    bool partial = false;   ///< the sources depend on files that cannot be named, so the result must not be reused
};

/// What a source asks of the disk without a depfile showing it.
struct HiddenReads {
    Strings probed;          ///< by `__has_include`
    bool unknown = false;    ///< by `__has_include(MACRO)` or the assembler
    Strings included;        ///< whether or not the compiler then read them
    bool asks_date = false;  ///< `__DATE__` and `__TIME__` are those of the compile
    bool asks_time = false;  ///< `__TIMESTAMP__` is the time at which a file was saved
};
HiddenReads scan_for_hidden_reads(std::string_view source);
bool has_assembler_reads(std::string_view source);

class Dependencies {
  public:
    Dependencies(FileTable& files, std::string work_dir, DependencySets known)
        : files_(files), work_dir_(std::move(work_dir)), sets_(std::move(known)) {}

    /// For an action whose key was taken at `start`, and that reported reading `read`.
    Discovered discover(const Action& action, const Strings& read, FileTable::Moment start);

    /// The first member that no longer holds, as text, or nothing. The set must be known.
    std::optional<std::string> first_change(Digest set);
    /// Null if unknown. A set never moves or changes.
    const DependencySet* find(Digest set) const;
    Digest add(DependencySet set);
    /// Gives up the sets, for the journal.
    DependencySets release() { return std::move(sets_); }

  private:
    void add_lookups(const std::string& name, std::span<const std::string> folders, DependencySet& set);
    const HiddenReads& hidden_reads(const std::string& path);
    Strings headers_named_by(const Action& action);
    /// The headers that `includers` name and that GCC passed over, each with the one in `read` that it equals.
    std::map<std::string, std::string> skipped_twins(const Action& action, const Strings& includers,
                                                     const Strings& read);

    FileTable& files_;
    std::string work_dir_;
    mutable std::mutex mutex_;
    DependencySets sets_;
    std::map<Digest, std::optional<std::string>> changes_;
    std::map<Digest, HiddenReads> hidden_by_content_;
};

}  // namespace cudapack
