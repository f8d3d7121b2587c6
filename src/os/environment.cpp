#include "cudapack/os/environment.hpp"

#include <unistd.h>

#include <sys/stat.h>
#include <filesystem>
#include "cudapack/base/path.hpp"
#include "cudapack/base/quote.hpp"
#include "cudapack/os/files.hpp"

namespace cudapack {
namespace {

std::string user_folder(const std::string& own_variable, const std::string& xdg_variable, std::string_view in_home) {
    if (!env(own_variable).empty()) return env(own_variable);
    if (env(xdg_variable).starts_with('/')) return path_join(env(xdg_variable), "cudapack");
    return path_join(path_join(env("HOME").empty() ? "/nonexistent" : env("HOME"), in_home), "cudapack");
}

}  // namespace

std::string env(const std::string& name) {
    const char* value = std::getenv(name.c_str());
    return value == nullptr ? "" : value;
}

Strings words_of_variable(const std::string& name) {
    return shell_split(env(name)).value_or(split(env(name), " \t\r\n"));
}

Strings whole_environment() {
    Strings entries;
    for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
    return entries;
}

Strings environment_of(const Strings& names) {
    Strings entries;
    for (const auto& name : names) {
        if (!env(name).empty()) entries.push_back(name + "=" + env(name));
    }
    return entries;
}

Strings header_variables() { return {"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"}; }

Strings compiler_variables() {
    Strings names = header_variables();
    append(names, {"LIBRARY_PATH", "COMPILER_PATH", "GCC_EXEC_PREFIX", "SOURCE_DATE_EPOCH", "NVHPC_CUDA_HOME"});
    return names;
}

Strings compiler_settings() {
    Strings settings = {"LC_ALL=C"};
    append(settings, environment_of(compiler_variables()));
    return settings;
}

Strings tool_environment() {
    Strings entries = environment_of({"PATH", "HOME", "TMPDIR", "LD_LIBRARY_PATH", "TZ"});
    append(entries, compiler_settings());
    return entries;
}

std::string find_program(const std::string& name, const std::string& search_path) {
    if (contains(name, "/")) return is_executable(name) ? absolute_path(name) : "";
    for (const auto& folder : split(search_path, ":")) {
        if (is_executable(path_join(folder, name))) return absolute_path(path_join(folder, name));
    }
    return {};
}

std::string own_executable() {
    static const std::string path = real_path("/proc/self/exe");
    return path;
}

void anchor_folder_variables() {
    for (const char* name : {"CUDAPACK_CACHE_DIR", "CUDAPACK_HOME"}) {
        if (!env(name).empty() && !env(name).starts_with('/')) setenv(name, absolute_path(env(name)).c_str(), 1);
    }
}

std::string user_cache_folder() { return user_folder("CUDAPACK_CACHE_DIR", "XDG_CACHE_HOME", ".cache"); }

std::string writable_cache_folder() {
    std::string usual = user_cache_folder();
    std::error_code ignored;
    std::filesystem::create_directories(usual, ignored);
    if (access(usual.c_str(), W_OK) == 0) return usual;
    // Code is loaded from it, so nobody else may have made it or be able to write to it.
    std::string own = std::filesystem::temp_directory_path(ignored) / ("cudapack-cache-" + std::to_string(geteuid()));
    mkdir(own.c_str(), S_IRWXU);
    struct stat status {};
    if (own.starts_with('/') && lstat(own.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
        status.st_uid == geteuid() && (status.st_mode & (S_IRWXG | S_IRWXO)) == 0)
        return own;
    throw failure("cannot write to " + usual + ", or to a temporary folder",
                  "name a folder that can be written in CUDAPACK_CACHE_DIR");
}

std::string user_data_folder() { return user_folder("CUDAPACK_HOME", "XDG_DATA_HOME", ".local/share"); }

ScopedVariables::ScopedVariables(const Strings& entries) {
    for (const auto& entry : entries) {
        const std::string name = entry.substr(0, entry.find('='));
        earlier_.emplace_back(name, env(name));
        setenv(name.c_str(), entry.substr(entry.find('=') + 1).c_str(), 1);
    }
}

ScopedVariables::~ScopedVariables() {
    for (const auto& [name, value] : earlier_) {
        if (value.empty()) {
            unsetenv(name.c_str());
        } else {
            setenv(name.c_str(), value.c_str(), 1);
        }
    }
}

}  // namespace cudapack
