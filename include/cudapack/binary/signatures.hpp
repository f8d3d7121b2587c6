#pragma once

#include <memory>
#include <set>

#include "cudapack/model/api.hpp"

namespace cudapack {

class TypeReader;

struct Signature {
    Function function;
    /// "parameter `v` is ...", if C cannot express it.
    std::string problem;
    /// The host side of a `__device__` function, which only exits.
    bool is_device_stub = false;
};

/// A struct whose initial values or alignment only the compiler can tell.
struct ProbedStruct {
    std::string object;          ///< one that has its definition
    std::string spelling;        ///< in its source; empty if it has no name
    bool has_own_values = true;  ///< false unless the spelling is known to mean this struct
    bool may_have_defaults = true;
    bool may_be_packed = false;
};

struct Defaults {
    std::map<std::string, ProbedStruct> structs;  ///< by their C names
    Strings sources;                              ///< that were read to rule out the others
};

/// Reads functions' signatures from the debug information of host objects or cubins.
class SignatureReader {
  public:
    explicit SignatureReader(bool for_kernels);
    ~SignatureReader();

    /// Those of `symbols` that the file describes.
    std::map<std::string, Signature> read(const std::string& path, const std::set<std::string>& symbols);
    /// Adds the structs and enums that the interface's functions reach.
    void complete(Api& api) const;
    [[nodiscard]] Defaults defaults() const;
    /// Each type's name in the sources, by its name in C.
    [[nodiscard]] std::map<std::string, std::string> type_spellings() const;

  private:
    bool for_kernels_;
    std::unique_ptr<TypeReader> types_;
};

}  // namespace cudapack
