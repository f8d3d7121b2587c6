#pragma once

#include "cudapack/manifest/fields.hpp"

#include <set>

namespace cudapack {

/// The manifest's `[options]`, each with its value: from `--set`, a Cargo feature, its variable, or its default.
class Options {
  public:
    /// `table` may be null.
    Options(const FieldReader& fields, const Value* table, const OutsideSettings& settings);

    /// Lets `${name}` stand for a folder too. `locate` is called only if the manifest has that.
    void add_place(const std::string& name, std::function<std::string()> locate);
    [[nodiscard]] bool declares(const std::string& name) const { return values_.contains(name); }
    /// Replaces `${name}` in all text at or below `value`, once: what an option holds stays text. With `left_out`,
    /// tables of files whose `when` is false are not changed, but listed there.
    void substitute_in(Value& value, std::vector<Value*>* left_out = nullptr) const;
    /// Whether the table has no `when`, or a true one. Nothing need have been replaced in it.
    [[nodiscard]] bool allows(const Value& table) const;
    /// For `when`.
    [[nodiscard]] bool holds(const Value& condition) const;
    [[nodiscard]] std::map<std::string, bool> switches() const;
    [[nodiscard]] const Strings& variables() const { return variables_; }

  private:
    void declare(const Value& entry, const OutsideSettings& settings);
    void assign(const std::string& name, std::string_view text, const std::string& where);
    [[nodiscard]] std::string advice_on(const std::string& name) const;

    const FieldReader& fields_;
    std::map<std::string, Value> values_;
    std::map<std::string, std::function<std::string()>> places_;
    std::set<std::string> assigned_;
    Strings variables_;
};

}  // namespace cudapack
