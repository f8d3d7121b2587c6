#include "cudapack/commands/own_julia_package.hpp"

#include <fmt/core.h>

#include "cudapack/base/error.hpp"
#include "cudapack/base/path.hpp"
#include "cudapack/commands/shipped_files.hpp"
#include "cudapack/import/outer_project.hpp"
#include "cudapack/os/files.hpp"
#include "cudapack/os/git.hpp"

namespace cudapack {

std::optional<OwnJuliaPackage> read_own_julia_package() {
    OwnJuliaPackage package{julia_package_name()};
    const std::string main = "src/" + package.name + ".jl";
    const std::string code = try_read_file(main).value_or("");
    if (!contains(code, "cudapack") && !contains(try_read_file("deps/build.jl").value_or(""), "cudapack"))
        return std::nullopt;
    if (!contains(code, julia_bindings_folder)) {
        throw usage_error(main,
                          "cudapack cannot tell where this file loads the bindings, so the package would lack them",
                          fmt::format("name their folder here as `init --for julia` does: {}", julia_bindings_folder));
    }

    Strings paths;
    for (const std::string folder : {"src", "ext", "test"}) append(paths, files_below(folder));
    // The package is for people who get the compiled code in place of its sources.
    std::erase_if(paths, is_code_name);
    if (stamp_of("README.md").is_file()) paths.emplace_back("README.md");
    paths = without_private_files(paths, ignored_by_git());
    append(paths, {"Project.toml", main});
    for (const std::string artifacts : {"Artifacts.toml", "JuliaArtifacts.toml"}) {
        if (stamp_of(artifacts).is_file()) paths.push_back(artifacts);
    }
    for (const auto& path : paths) package.files[normalized(path)] = read_file(path);
    return package;
}

}  // namespace cudapack
