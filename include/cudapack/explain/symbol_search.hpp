#pragma once

#include "cudapack/explain/binaries.hpp"
#include "cudapack/explain/code_search.hpp"

namespace cudapack {

/// Looks for a symbol that a link lacks.
class SymbolSearch {
  public:
    /// `printed` is as the linker names it.
    SymbolSearch(Inquiry& inquiry, std::string printed, bool on_device);

    /// `user` is the file that the linker names, if any.
    Finding run(const std::string& user);

  private:
    [[nodiscard]] std::string user() const { return user_.empty() ? "the code" : user_; }
    [[nodiscard]] bool is_library(const std::string& shown) const { return has(libraries_, shown); }

    // In symbol tables: symbols.cpp.
    Finding not_device_linked();
    Finding linked_already();
    Finding without_device_code();
    Finding in_device_library();
    Finding not_in_the_index();
    Finding in_another_form();
    Finding with_other_template_arguments();
    Finding with_another_signature();
    Finding under_another_name();
    Finding by_its_name();
    Finding prebuilt();
    Finding otherwise_in_a_library();
    Finding in_unlisted_library();
    Finding not_exported();
    Finding of_a_class();
    Finding hidden_by_namesake(const std::string& library);
    [[nodiscard]] bool is_kernel_of(const std::string& source) const;
    [[nodiscard]] Diagnosis by_hidden_namespace(const std::string& theirs, const std::string& where) const;
    [[nodiscard]] Diagnosis by_abi(const std::string& theirs, const std::string& where) const;

    // In source text: definitions.cpp.
    Finding in_own_sources();
    Finding in_left_out_source();
    Finding renamed_by_macro();
    Finding in_another_language();
    Diagnosis nowhere();
    /// Those whose files also have its class or namespace.
    [[nodiscard]] std::vector<CodePlace> definitions_in(const Strings& files, size_t most_in_each = 1) const;
    /// Each at the #include of its header.
    [[nodiscard]] std::vector<CodePlace> definitions_included_by(const Strings& sources) const;
    [[nodiscard]] bool has_its_parameter_count(const CodePlace& place) const;
    [[nodiscard]] Diagnosis undefined_member(const CodePlace& place) const;

    Inquiry& inquiry_;
    std::string printed_;
    std::string word_;
    bool on_device_;
    Strings libraries_;
    std::string symbol_;                                   // as the objects spell it
    std::string user_;                                     // the source or library that needs it
    bool is_hidden_ = false;                               // as that declares it
    std::vector<std::pair<Symbol, std::string>> defined_;  // those of a like name, and where
};

}  // namespace cudapack
