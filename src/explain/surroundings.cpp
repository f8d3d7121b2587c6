#include "cudapack/explain/surroundings.hpp"

#include <fmt/core.h>

#include "cudapack/base/path.hpp"
#include "cudapack/driver/lexer.hpp"
#include "cudapack/os/environment.hpp"
#include "cudapack/os/glob.hpp"
#include "cudapack/os/process.hpp"
#include "cudapack/toolchain/discover.hpp"

namespace cudapack {

const Strings& Surroundings::project_files() {
    if (project_files_) return *project_files_;
    Strings roots = {"."};
    for (const auto& target : project_.targets) {
        for (const auto& folder : target.compile.include_dirs) {
            if (folder.starts_with("..") || folder.starts_with('/')) append_new(roots, {folder});
        }
        for (const auto& source : target.sources) {
            if (source.starts_with("..")) append_new(roots, {parent_of(source)});
        }
    }
    FileTable table;
    size_t folders_left = 20'000;
    const auto enter = [&](const std::string& folder) {
        if (folders_left == 0 || file_name(folder).starts_with('.')) return false;
        --folders_left;
        return !is_generated_folder(folder, table);
    };
    Strings& files = project_files_.emplace();
    for (const auto& root : roots) {
        for (const auto& file : files_below(root, enter)) files.push_back(normalized(file));
    }
    sort_unique(files);
    std::ranges::stable_sort(files, {}, [](const auto& path) { return std::ranges::count(path, '/'); });
    return files;
}

const Strings& Surroundings::python_packages() {
    if (python_packages_) return *python_packages_;
    Strings& packages = python_packages_.emplace();
    const std::string python =
        find_program(env("CUDAPACK_PYTHON").empty() ? "python3" : env("CUDAPACK_PYTHON"), env("PATH"));
    if (python.empty()) return packages;
    const ProcessResult paths =
        run_process({{python, "-c", "import sys; print(*sys.path, sep=':')"}, whole_environment()});
    for (const auto& folder : split(paths.output, ":\n")) {
        append(packages, folders_in(folder));
        append(packages, folders_in(folder + "/nvidia"));
    }
    return packages;
}

std::vector<OtherToolkit> other_toolkits(const Toolkit& toolkit) {
    std::vector<OtherToolkit> others;
    FileTable files;
    for (const auto& candidate : all_toolkit_candidates(files)) {
        if (real_path(candidate.path) == real_path(toolkit.nvcc)) continue;
        const std::string root = parent_of(parent_of(real_path(candidate.path)));
        const Strings headers = expand_glob(root + "/targets/*/include/cuda.h", files);
        const std::string folder = headers.empty() ? root + "/include" : parent_of(headers[0]);
        const auto number = defined_number(try_read_file(folder + "/cuda.h").value_or(""), "CUDA_VERSION");
        if (number && *number >= 12000)
            others.push_back({candidate.path, root, cuda_version_of(*number), {folder, folder + "/cccl"}});
    }
    return others;
}

Strings folders_in(const std::string& folder) {
    Strings folders;
    for (const auto& entry : list_folder(folder)) {
        if (entry.is_folder) folders.push_back(path_join(folder, entry.name));
    }
    return folders;
}

std::string short_version(const std::vector<int>& version) {
    return fmt::format("{}.{}", version.at(0), version.at(1));
}

}  // namespace cudapack
