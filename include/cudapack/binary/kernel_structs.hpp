#pragma once

#include <map>
#include <set>

#include "cudapack/binary/class_facts.hpp"

namespace cudapack {

/// The device compiler describes every struct as if it were global. This finds the scopes that kernels' symbols show,
/// and keeps a struct from getting the initial values of another of its name.
class KernelStructs {
  public:
    void note_unit(const Die& unit);
    void note_kernel(const std::string& symbol, const Die& kernel);
    /// `first` is the first struct of this cubin that got that C name.
    void note_use(const std::string& name, const Die& type, const Die& first, ClassFacts& facts);
    /// Before their cubin is closed.
    void forget_entries();

    /// Empty if it is global, or if no symbol shows it.
    [[nodiscard]] std::string scope_of(const Die& type) const;
    /// Whether the variable that holds the initial values for that C name has this type.
    [[nodiscard]] bool is_probed(const std::string& name, const Die& type) const;
    /// The C names that stand for several structs of one layout, of which some may have initial values.
    [[nodiscard]] Strings ambiguous() const;

  private:
    struct Uses {
        std::set<std::string> scopes;
        bool has_twins = false;
        bool may_have_defaults = false;
    };

    std::map<std::string, Uses> uses_;
    // Of the cubin that is being read.
    std::map<const void*, std::string> scopes_;
    std::map<std::string, const void*> probed_;
};

}  // namespace cudapack
