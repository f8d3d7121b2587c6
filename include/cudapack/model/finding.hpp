#pragma once

// Why an action failed. A finding cannot be made without evidence, and its remedy is data: the same value is tried,
// printed, and followed by the tests.

#include <variant>

#include "cudapack/base/text.hpp"

namespace cudapack {

/// The source was compiled again with the remedy, and the error was gone.
struct Tried {
    bool compiles;  ///< if not, the compiler went on to another error
};
struct OnDisk {
    std::string path;
};
struct InSymbols {
    std::string file;
};
/// The record of CUDA's versions, or of what is part of the toolkit, has the name.
struct InHistory {
    std::string name;
};
struct ToolSaid {
    std::string words;
};
using Evidence = std::variant<Tried, OnDisk, InSymbols, InHistory, ToolSaid>;

/// The manifest's keys that a remedy can change.
enum class Key : uint8_t {
    archs,
    standard,
    language,
    cuda,
    cudart,
    rdc,
    host_compiler,
    sources,
    include_dirs,
    defines,
    nvcc_flags,
    host_flags,
    links,
    link_dirs,
    deps,
    imports,
};
std::string key_name(Key key);

struct SetKey {
    Key key;
    Strings values;    ///< one, but for `archs`
    std::string file;  ///< if it is for that source alone, in a table of `sources`
};
struct AddToKey {
    Key key;
    Strings values;  ///< for `defines`, each is NAME=VALUE
};
struct RemoveFromKey {
    Key key;
    Strings values;
};
/// At the top of the file.
struct AddInclude {
    std::string file;
    std::string header;

    [[nodiscard]] std::string directive() const { return "#include <" + header + ">"; }
};
/// In the manifest's folder.
struct RunCommand {
    Strings argv;
};
using RemedyStep = std::variant<SetKey, AddToKey, RemoveFromKey, AddInclude, RunCommand>;
/// All of its steps together. It is empty if the evidence does not say what to do.
using Remedy = std::vector<RemedyStep>;

/// In words for the user.
std::string describe(const Remedy& remedy);

struct Finding {
    Finding(std::string kind, Evidence evidence, std::string cause, Remedy remedy = {})
        : kind(std::move(kind)), evidence(std::move(evidence)), cause(std::move(cause)), remedy(std::move(remedy)) {}

    std::string kind;  ///< a label for the user's tools; nothing here is decided by it
    Evidence evidence;
    std::string cause;
    Remedy remedy;

    [[nodiscard]] bool compiles_with_remedy() const {
        return std::holds_alternative<Tried>(evidence) && std::get<Tried>(evidence).compiles;
    }
};
using Findings = std::vector<Finding>;

}  // namespace cudapack
