#pragma once

#include "cudapack/manifest/document.hpp"
#include "cudapack/model/project.hpp"
#include "cudapack/os/file_table.hpp"

namespace cudapack {

/// A value as a message names it.
std::string describe(const Value& value);

/// Reads values of the kinds that keys have, or says where the manifest is wrong.
class FieldReader {
  public:
    using Kind = Value::Kind;

    FieldReader(std::string file, FileTable& files) : file_(std::move(file)), files_(files) {}

    [[nodiscard]] FileTable& files() const { return files_; }
    [[nodiscard]] std::string where(const Value& value) const;
    [[noreturn]] void fail(const Value& value, const std::string& why, const std::string& help = {}) const;
    void expect(const Value& value, Kind kind, const std::string& what, const std::string& wanted) const;
    void check_keys(const Value& table, const Strings& known) const;

    [[nodiscard]] std::string text(const Value& value, const std::string& key) const;
    /// Text as a glob, in which what an option or a folder has put there matches only itself.
    [[nodiscard]] std::string pattern(const Value& value, const std::string& key) const;
    [[nodiscard]] const std::vector<Value>& list(const Value& value) const;
    [[nodiscard]] Strings texts(const Value& value) const;
    /// A compiler's. One that an option has made empty is left out.
    [[nodiscard]] Strings flags(Value value) const;
    [[nodiscard]] bool flag(const Value& value) const;
    [[nodiscard]] Switch three_way(const Value& value) const;
    [[nodiscard]] std::string choice(const Value& value, const std::string& key, const Strings& valid) const;
    [[nodiscard]] Strings choices(const Value& value, const Strings& valid) const;
    [[nodiscard]] Strings folders(const Value& value) const;
    [[nodiscard]] std::string standard(const Value& value) const;
    [[nodiscard]] std::vector<Located> archs(const Value& value) const;
    /// `redefined` gains every name, even of a macro that is left undefined.
    void add_defines(Strings& defines, Strings& redefined, const Value& table) const;
    /// The files that match, sorted. In `${out}`, those are the ones that generators will write.
    [[nodiscard]] Strings matches(const std::string& pattern) const;

    Strings generated;  ///< the outputs of the generators so far

  private:
    std::string file_;
    FileTable& files_;
};

}  // namespace cudapack
