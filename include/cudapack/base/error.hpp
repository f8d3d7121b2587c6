#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace cudapack {

/// The one error type: where it happened, why, and what to do next.
class Error : public std::runtime_error {
  public:
    /// The values are the process's exit statuses.
    enum class Kind { failure = 1, usage = 2 };

    Error(Kind kind, std::string where, const std::string& why, std::string help)
        : std::runtime_error(why), kind(kind), where(std::move(where)), help(std::move(help)) {}

    Kind kind;
    std::string where;  ///< "file:line", a file, or nothing
    std::string help;
};

/// The build or a check failed.
inline Error failure(const std::string& why, std::string help = {}, std::string where = {}) {
    return {Error::Kind::failure, std::move(where), why, std::move(help)};
}

/// The command line or the manifest is wrong.
inline Error usage_error(std::string where, const std::string& why, std::string help = {}) {
    return {Error::Kind::usage, std::move(where), why, std::move(help)};
}

}  // namespace cudapack
