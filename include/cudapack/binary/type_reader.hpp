#pragma once

#include <deque>

#include "cudapack/binary/class_facts.hpp"
#include "cudapack/binary/kernel_structs.hpp"
#include "cudapack/binary/signatures.hpp"

namespace cudapack {

/// Thrown for a type that C cannot express.
struct Inexpressible {
    std::string why;  ///< "a class with a destructor (std::vector<float>)"
};

/// Turns DWARF types into the model's, and gathers the structs and enums of many objects under unique C names.
class TypeReader {
  public:
    /// A kernel's arguments are copied as bytes, so for them constructors and destructors do not matter.
    explicit TypeReader(bool for_kernels) : for_kernels_(for_kernels) {}

    /// A parameter's or a result's type. A function with C linkage is meant to be called from C, so its references to
    /// classes are handles.
    Type read(const std::optional<Die>& type, bool has_c_linkage = false);
    /// Lays out the structs that were only pointed to. Must come before their file is closed.
    void finish_file(const std::string& object);
    /// Moves into `api` the types that its functions reach.
    void add_reachable_types(Api& api) const;
    [[nodiscard]] std::map<std::string, std::string> spellings() const;
    [[nodiscard]] Defaults defaults() const;
    /// It must see a cubin before that cubin's types are read.
    KernelStructs& kernel_structs() { return kernel_structs_; }

  private:
    struct Named {
        std::string name;
        std::string definition;  ///< tells apart different types of one name; empty while only declared
    };

    void check_registers(const Die& type, const Type& converted);
    std::string shape_of(const std::optional<Die>& type, bool is_pointed_to);
    Type convert(const std::optional<Die>& type, bool by_value, const std::string& alias);
    Type convert_pointer(const Die& pointer);
    Type convert_array(const Die& array, const std::string& alias);
    Type convert_function(const Die& function);
    Type convert_enum(const Die& type, const std::string& alias);
    Type convert_record(const Die& type, bool by_value, const std::string& alias);
    Type convert_complex(uint64_t size);
    const std::string& scope_of(const Die& type);
    std::string c_name(const Die& type, const std::string& alias);
    void lay_out(const Die& type, const std::string& name);
    void add_fields(const Die& type, uint64_t base, Record& record);
    Record* find_record(const std::string& name);
    /// As its source would write it, or nothing.
    std::string spelling_of(const Die& type);
    /// Has the compiler asked about the struct, if debug information leaves its initial values or alignment open.
    void note_questions(const std::string& object, const std::string& name, const Die& type);

    bool for_kernels_;
    Api types_;
    std::map<std::string, std::vector<Named>> by_qualified_name_;
    Strings taken_names_;
    Strings being_laid_out_;
    ClassFacts facts_;
    KernelStructs kernel_structs_;
    std::map<std::string, ProbedStruct> to_probe_;
    std::map<std::string, uint64_t> promised_alignments_;  ///< by pointers to typedefs

    // Of the file that is being read.
    std::deque<std::pair<Die, std::string>> pointed_to_;
    std::map<std::string, Die> defined_here_;
    std::map<const void*, std::string> typedef_names_;
    std::map<const void*, std::string> shapes_;
    std::map<const void*, std::string> scopes_;
};

}  // namespace cudapack
