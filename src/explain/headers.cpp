// Headers that are missing, or that are not included.

#include <fmt/core.h>

#include "cudapack/base/path.hpp"
#include "cudapack/explain/knowledge.hpp"
#include "cudapack/explain/probes.hpp"
#include "cudapack/os/environment.hpp"
#include "cudapack/os/files.hpp"

namespace cudapack {
namespace {

class HeaderSearch {
  public:
    HeaderSearch(const Failure& failure, Trials& trials, std::string header)
        : failure_(failure), trials_(trials), header_(std::move(header)) {}

    MaybeFinding run() {
        for (const auto look :
             {&HeaderSearch::in_project, &HeaderSearch::in_other_case, &HeaderSearch::in_empty_submodule,
              &HeaderSearch::in_absent_toolkit, &HeaderSearch::moved_in_toolkit, &HeaderSearch::to_be_generated,
              &HeaderSearch::of_python, &HeaderSearch::in_python_package, &HeaderSearch::on_system,
              &HeaderSearch::in_other_toolkit}) {
            if (MaybeFinding finding = (this->*look)()) return finding;
        }
        return explain_by_history(failure_, "<" + header_ + ">");
    }

  private:
    [[nodiscard]] bool is_in(const std::string& folder) const { return stamp_of(path_join(folder, header_)).is_file(); }
    [[nodiscard]] const Strings& files() const { return failure_.surroundings.project_files(); }

    /// Where several folders have a header of that name, only a file that compiles shows which is meant.
    MaybeFinding in_one_of(const Strings& folders, const std::string& kind) {
        constexpr size_t most_tried = 3;
        for (size_t i = 0; i < std::min(folders.size(), most_tried); ++i) {
            const Remedy remedy = {AddToKey{Key::include_dirs, {folders[i]}}};
            const auto tried = trials_.helps(remedy);
            if (!tried || (!tried->compiles && folders.size() > 1)) continue;
            const std::string shown = folders[i] == "." ? "the manifest's folder" : folders[i];
            return Finding(kind, *tried, fmt::format("{} is in {}, which is not searched", header_, shown), remedy);
        }
        return std::nullopt;
    }

    MaybeFinding in_project() {
        Strings folders;
        for (const auto& file : files()) {
            if (file == header_) folders.emplace_back(".");
            if (file.ends_with("/" + header_)) folders.push_back(file.substr(0, file.size() - header_.size() - 1));
        }
        return in_one_of(folders, "header-in-project");
    }

    MaybeFinding in_other_case() {
        const std::string wanted = "/" + lower(replace_all(header_, "\\", "/"));
        for (const auto& file : files()) {
            if (lower("/" + file).ends_with(wanted) && !("/" + file).ends_with("/" + header_))
                return Finding("header-spelling", OnDisk{file},
                               "on Linux, capitals count in a path and only / divides it; the file is " + file);
        }
        return std::nullopt;
    }

    MaybeFinding in_empty_submodule() {
        for (const auto& line : split(try_read_file(".gitmodules").value_or(""), "\r\n")) {
            const auto captures = match_sign(line, "path...= {path}");
            if (!captures || !list_folder(captures->at("path")).empty()) continue;
            const std::string folder = normalized(captures->at("path"));
            const auto leads_there = [&](const auto& searched) { return is_within(normalized(searched), folder); };
            if (!contains("/" + header_, "/" + file_name(folder) + "/") &&
                std::ranges::none_of(failure_.action.discovery.search_dirs, leads_there))
                continue;
            return Finding("empty-submodule", OnDisk{folder}, "the Git submodule " + folder + " is not checked out",
                           {RunCommand{{"git", "submodule", "update", "--init", "--recursive"}}});
        }
        return std::nullopt;
    }

    MaybeFinding in_absent_toolkit() {
        const Strings patterns = split(
            "cuda.h cuda_runtime.h cuda_runtime_api.h cuda_fp16.h cuda_bf16.h cublas_v2.h cublasLt.h cufft.h curand.h "
            "cusolverDn.h cusparse.h nvrtc.h cuda/std/* thrust/* cub/*",
            " ");
        const auto names_it = [&](const std::string& pattern) { return matches_glob(pattern, header_); };
        if (failure_.toolkit().is_present() || std::ranges::none_of(patterns, names_it)) return std::nullopt;
        return Finding("no-toolkit", InHistory{header_},
                       header_ + " is part of the CUDA toolkit, and none that fits was found",
                       {RunCommand{{"cudapack", "toolkit", "install", "13.0"}}});
    }

    MaybeFinding moved_in_toolkit() {
        for (const auto& folder : failure_.toolkit().include_dirs) {
            if (is_in(folder + "/nvtx3"))
                return Finding("header-moved", OnDisk{path_join(folder + "/nvtx3", header_)},
                               fmt::format("{} has it only as <nvtx3/{}>", failure_.cuda_name(), header_));
        }
        return std::nullopt;
    }

    MaybeFinding to_be_generated() {
        const std::string name = file_name(header_);
        for (const auto& file : files()) {
            if (has(Strings{name + ".in", name + ".cmake", name + ".cmake.in"}, file_name(file)))
                return Finding("header-not-generated", OnDisk{file},
                               fmt::format("{} is a template for {}, and no [[generate]] fills it in", file, header_));
        }
        return std::nullopt;
    }

    MaybeFinding of_python() {
        if (header_ != "Python.h" || failure_.owner.target.kind == TargetKind::extension) return std::nullopt;
        return Finding("needs-extension", ToolSaid{header_}, "only an [extension.NAME] is given Python's headers");
    }

    MaybeFinding in_python_package() {
        for (const auto& package : failure_.surroundings.python_packages()) {
            const std::string name = file_name(package);
            // PyTorch also carries copies of other libraries' headers.
            if (name == "torch" && !match_any("/" + header_, {"/torch/", "/ATen/", "/c10/"})) continue;
            for (const char* folder : {"/include", "/_core/include", "/include/torch/csrc/api/include"}) {
                if (!is_in(package + folder)) continue;
                const std::string module = file_name(parent_of(package)) == "nvidia" ? "nvidia." + name : name;
                return Finding("header-in-python-package", OnDisk{package + folder},
                               fmt::format(R"({} is in the Python package {}, which a target gets through `deps` once )"
                                           R"([dependencies] has {} = {{ python = "{}" }})",
                                           header_, package, name, module));
            }
        }
        return std::nullopt;
    }

    MaybeFinding on_system() {
        if (failure_.owner.chain.platform.is_cross()) return std::nullopt;
        Strings folders;
        // A bare name, such as config.h, is too common to say which library is meant.
        for (const char* root : {"/usr/include", "/usr/local/include"}) {
            for (const auto& folder : folders_in(root)) {
                if (contains(header_, "/") && !folder.ends_with("-gnu")) folders.push_back(folder);
            }
        }
        const std::string stem = lower(stem_of(header_.substr(0, header_.find('/'))));
        for (const std::string& parent :
             Strings{"/opt", "/usr/local", "/usr/lib/" + failure_.owner.chain.platform.triple()}) {
            for (const auto& prefix : folders_in(parent)) {
                if (contains(lower(file_name(prefix)), stem) && !stamp_of(prefix + "/bin/nvcc").exists())
                    folders.push_back(prefix + "/include");
            }
        }
        if (!env("CONDA_PREFIX").empty()) folders.push_back(env("CONDA_PREFIX") + "/include");
        std::erase_if(folders, [&](const auto& folder) { return !is_in(folder); });
        return in_one_of(folders, "header-on-system");
    }

    MaybeFinding in_other_toolkit() {
        for (const OtherToolkit& other : other_toolkits(failure_.toolkit())) {
            if (std::ranges::none_of(other.include_dirs, [&](const auto& folder) { return is_in(folder); })) continue;
            if (MaybeFinding tried = try_other_toolkits(failure_, trials_)) return tried;
            return Finding("in-other-toolkit", OnDisk{other.root},
                           fmt::format("this toolkit has no {}, but CUDA {} has it, with the compiler {}", header_,
                                       short_version(other.version), other.nvcc));
        }
        return std::nullopt;
    }

    const Failure& failure_;
    Trials& trials_;
    std::string header_;
};

/// The message may stop at `thrust` in `thrust::sort`.
std::string with_what_follows(std::string name, const std::string& line) {
    for (size_t at = line.find(name + "::"); at != std::string::npos; at = line.find(name + "::")) {
        const std::string rest = line.substr(at + name.size() + 2);
        const std::string word(rest.begin(), std::ranges::find_if_not(rest, is_word_char));
        if (word.empty()) break;
        name += "::" + word;
    }
    return name;
}

std::optional<NameNeeds> needs_of(const Failure& failure, const std::string& name) {
    if (auto needs = needs_of_name(name)) return needs;
    if (name.starts_with("std::")) {
        // The C library's names are in `std` by its headers for C++.
        auto needs = needs_of_name(name.substr(5));
        if (!needs || !needs->header.ends_with(".h")) return std::nullopt;
        return NameNeeds{"c" + stem_of(needs->header)};
    }
    // Most of Thrust's headers are named after what they declare.
    for (const auto& folder : failure.toolkit().include_dirs) {
        const std::string header = replace_all(name, "::", "/") + ".h";
        if (name.starts_with("thrust::") && stamp_of(path_join(folder, header)).is_file()) return NameNeeds{header};
    }
    return std::nullopt;
}

}  // namespace

MaybeFinding probe_missing_header(const Failure& failure, const Message& error, Trials& trials) {
    const auto captures =
        match_any(error.lines[0], {"fatal error: {header}: No such file", "fatal error: '{header}' file not found"});
    if (!captures) return std::nullopt;
    // A header that is in its place is missed only if a flag has upset the search.
    const std::string& header = captures->at("header");
    for (const auto& folder : failure.action.discovery.system_dirs) {
        if (stamp_of(path_join(folder, header)).is_file()) return std::nullopt;
    }
    return HeaderSearch(failure, trials, header).run();
}

MaybeFinding probe_missing_include(const Failure& failure, const Message& error, Trials& trials) {
    if (unknown_name_in(error).empty()) return std::nullopt;
    const std::string name = with_what_follows(unknown_name_in(error), line_of(error.file, error.line));
    const auto needs = needs_of(failure, name);
    if (!needs) return std::nullopt;
    const std::string& standard = failure.unit->flags->standard;
    const bool is_too_old = failure.unit->language != Language::c && year_of(needs->standard) > year_of(standard);
    const bool lacks_header = !needs->header.empty() && !failure.has_read(needs->header);
    Remedy remedy;
    if (is_too_old)
        remedy.emplace_back(
            SetKey{Key::standard, {replace_all(standard, year_of(standard), year_of(needs->standard))}});
    if (lacks_header)
        remedy.emplace_back(
            AddInclude{failure.is_foreign(error.file) ? failure.unit->source : error.file, needs->header});
    const auto tried = remedy.empty() ? std::nullopt : trials.helps(remedy);
    if (!tried) return std::nullopt;
    if (is_too_old)
        return Finding("newer-standard", *tried,
                       fmt::format("`{}` came with {}, and this is {}", name, needs->standard, standard), remedy);
    return Finding("missing-include", *tried,
                   fmt::format("`{}` is declared in <{}>, which is not included", name, needs->header), remedy);
}

}  // namespace cudapack
