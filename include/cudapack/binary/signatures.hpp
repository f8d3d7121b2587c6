#pragma once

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

/// Reads functions' signatures from the debug information of host objects or cubins.
class SignatureReader {
  public:
    explicit SignatureReader(bool for_kernels);
    ~SignatureReader();

    /// Those of `symbols` that the file describes.
    std::map<std::string, Signature> read(const std::string& path, const std::set<std::string>& symbols);
    /// Adds the structs and enums that the interface's functions reach.
    void complete(Api& api) const;

  private:
    bool for_kernels_;
    std::unique_ptr<TypeReader> types_;
};

}  // namespace cudapack
