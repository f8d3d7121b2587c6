// Headers that are missing.

#include <fmt/core.h>

#include "cudapack/base/path.hpp"
#include "cudapack/explain/code_search.hpp"
#include "cudapack/explain/inquiry.hpp"
#include "cudapack/os/environment.hpp"
#include "cudapack/os/files.hpp"
#include "cudapack/tools/user_flags.hpp"

namespace cudapack {
namespace {

/// The project's last line on the way to the error.
CodePlace own_include_of(const Inquiry& inquiry, const Message& error) {
    if (!inquiry.is_foreign(error.file)) return {error.file, error.line};
    Strings steps = error.before;
    if (inquiry.owner.chain.host.is_clang) std::ranges::reverse(steps);
    for (const auto& step : steps) {
        const auto from = match_sign(step, "from {file}:{line}");
        if (from && !inquiry.is_foreign(from->at("file")) && !parse_version(from->at("line")).empty())
            return {normalized(from->at("file")), static_cast<size_t>(parse_version(from->at("line"))[0])};
    }
    return {};
}

class HeaderSearch {
  public:
    HeaderSearch(Inquiry& inquiry, const Message& error, std::string header)
        : inquiry_(inquiry), error_(error), header_(std::move(header)), files_(inquiry.surroundings.project_files()) {}

    Finding run() {
        for (const auto look :
             {&HeaderSearch::in_project, &HeaderSearch::in_torch_with_cuda, &HeaderSearch::spelt_otherwise,
              &HeaderSearch::in_toolkit, &HeaderSearch::toolkits_by_another_path, &HeaderSearch::in_empty_submodule,
              &HeaderSearch::to_be_generated, &HeaderSearch::in_python, &HeaderSearch::on_system,
              &HeaderSearch::in_other_toolkit, &HeaderSearch::by_its_name, &HeaderSearch::made_by_old_build,
              &HeaderSearch::beside_its_kin}) {
            if (Finding finding = (this->*look)()) return finding;
        }
        const Strings conditions = error_.file.empty() ? Strings() : conditions_at(error_.file, error_.line);
        const std::string asker = inquiry_.is_foreign(error_.file) && conditions.empty()
                                      ? fmt::format("; {} needs it, and {} includes that", file_name(error_.file),
                                                    own_include_of(inquiry_, error_).text())
                                      : "";
        const MacroFacts macros =
            macros_behind(inquiry_, {error_.file, error_.line}, conditions.empty() ? "" : conditions.back());
        const Finding nowhere = Diagnosis{
            "header-nowhere",
            fmt::format("{} is not in the project, in {}, in Python's packages or among the system's headers{}",
                        header_, inquiry_.cuda_name(),
                        conditions.empty() ? asker
                                           : fmt::format("; {} asks for it under `{}`{}", error_.place(),
                                                         conditions.back(), macros.text)),
            error_.file.empty()
                ? "write that file, or remove the flag that includes it"
                : fmt::format("install or generate what has it, and add its folder to `include-dirs`; or, if nothing "
                              "needs it, {}",
                              conditions.empty()   ? "remove the #include at " + own_include_of(inquiry_, error_).text()
                              : macros.fix.empty() ? "keep that condition from holding"
                                                   : macros.fix)};
        return conditions.empty() || !macros.fix.empty()
                   ? nowhere
                   : in_other_configuration(conditions.back(), nowhere->cause).value_or(*nowhere);
    }

  private:
    [[nodiscard]] bool is_in(const std::string& folder) const { return stamp_of(path_join(folder, header_)).is_file(); }

    /// The first of the folders with which the compile gets further, unless none is known to.
    Finding with_folder(const Strings& folders, const std::string& kind) {
        for (size_t i = 0; i < std::min<size_t>(folders.size(), 3); ++i) {
            const Trial trial = inquiry_.trials.run({.include_dir = folders[i]});
            if (trial == Trial::fails_alike) continue;
            return Diagnosis{kind,
                             fmt::format("{} is in {}, which is not searched", header_,
                                         folders[i] == "." ? "the manifest's folder" : folders[i]),
                             "add \"" + folders[i] + "\" to `include-dirs`", trial == Trial::compiles};
        }
        return std::nullopt;
    }

    Finding in_project() {
        Strings folders;
        for (const auto& file : files_) {
            if (file == header_) folders.emplace_back(".");
            if (file.ends_with("/" + header_)) folders.push_back(file.substr(0, file.size() - header_.size() - 1));
        }
        return with_folder(folders, "header-in-project");
    }

    /// How an include of this file would name it, if any search path leads there.
    [[nodiscard]] std::string spelling_of(const std::string& file) const {
        Strings folders = inquiry_.action.search_dirs;
        append(folders, inquiry_.action.system_dirs);
        folders.push_back(parent_of(error_.file));
        std::string shortest = relative_to(absolute_path(file), absolute_path(parent_of(error_.file)));
        for (const auto& folder : folders) {
            const std::string spelling =
                relative_to(normalized(absolute_path(file)), normalized(absolute_path(folder)));
            if (!spelling.starts_with("..") && (shortest.starts_with("..") || spelling.size() < shortest.size()))
                shortest = spelling;
        }
        return shortest;
    }

    Finding spelt_otherwise() {
        const std::string wanted = lower(replace_all(header_, "\\", "/"));
        Strings files = files_;
        append(files, inquiry_.surroundings.toolkit_headers(inquiry_.toolkit()));
        for (const auto& file : files) {
            const std::string spelling = lower("/" + file).ends_with("/" + wanted) ? spelling_of(file) : header_;
            if (spelling != header_ && !file.ends_with("/" + header_))
                return Diagnosis{"header-spelling",
                                 "on Linux, capitals count in a path and only / divides it; the file is " + file,
                                 fmt::format("write #include \"{}\" at {}", spelling, error_.place())};
        }
        for (const auto& file : files_) {
            if (file_name(file) == file_name(header_) && contains(header_, "/") && !inquiry_.is_foreign(error_.file) &&
                !inquiry_.was_read(file))
                return Diagnosis{"header-spelling", "there is no " + header_ + ", but there is " + file,
                                 fmt::format("write #include \"{}\" at {}", spelling_of(file), error_.place())};
        }
        return std::nullopt;
    }

    /// PyTorch for the CPU has some of the headers for CUDA, but not all that those include.
    Finding in_torch_with_cuda() {
        const size_t at = error_.file.rfind("torch/include/");
        const std::string package = error_.file.substr(0, at) + "torch";
        if (at == std::string::npos || !match_sign(try_read_file(package + "/version.py").value_or(""), "+cpu"))
            return std::nullopt;
        return Diagnosis{"torch-without-cuda",
                         fmt::format("{} is PyTorch's build for the CPU, which lacks {}", package, header_),
                         "install its build for CUDA"};
    }

    Finding in_toolkit() {
        for (const auto& file : inquiry_.surroundings.toolkit_headers(inquiry_.toolkit())) {
            if (!file.ends_with("/" + header_) || contains(file, "/detail/")) continue;
            const std::string spelling = spelling_of(file);
            // One level down, and not a header that merely shares a common name.
            if (split(spelling, "/").size() != split(header_, "/").size() + 1 || spelling.starts_with("thrust/") ||
                spelling.starts_with("cuda/"))
                continue;
            if (spelling.starts_with("crt/"))
                return Diagnosis{
                    "header-moved",
                    fmt::format("{} has it only as <{}>, which is internal", inquiry_.cuda_name(), spelling),
                    "write #include <cuda_runtime.h> at " + error_.place()};
            return Diagnosis{"header-moved", fmt::format("{} has it as <{}>", inquiry_.cuda_name(), spelling),
                             fmt::format("write #include <{}> at {}", spelling, error_.place())};
        }
        return std::nullopt;
    }

    /// By the path that it had in somebody's build tree.
    Finding toolkits_by_another_path() {
        const std::string name = file_name(header_);
        const auto has_it = [&](const auto& folder) { return stamp_of(path_join(folder, name)).is_file(); };
        if (name == header_ || !contains(lower(parent_of(header_)), "cuda") ||
            (header_.starts_with("cuda/") && !contains(header_, "include/")) ||
            std::ranges::none_of(inquiry_.toolkit().include_dirs, has_it))
            return std::nullopt;
        return Diagnosis{"header-moved",
                         fmt::format("there is no {}, but {} has <{}>", header_, inquiry_.cuda_name(), name),
                         fmt::format("write #include <{}> at {}", name, error_.place())};
    }

    Finding in_empty_submodule() {
        for (std::string root = "."; absolute_path(root) != absolute_path(root + "/..") && root.size() < 30;
             root += "/..") {
            for (const auto& line : split(try_read_file(root + "/.gitmodules").value_or(""), "\r\n")) {
                const auto captures = match_sign(line, "path...= {path}");
                const std::string folder = captures ? normalized(path_join(root, captures->at("path"))) : "";
                if (folder.empty() || !list_folder(folder).empty()) continue;
                const auto leads_there = [&](const auto& searched) { return is_within(normalized(searched), folder); };
                if (contains(lower(header_), lower(file_name(folder))) ||
                    std::ranges::any_of(inquiry_.action.search_dirs, leads_there))
                    return Diagnosis{"empty-submodule", "the Git submodule " + folder + " is not checked out",
                                     "run `git submodule update --init --recursive`"};
            }
        }
        for (const auto& folder : inquiry_.unit->flags->include_dirs) {
            if (!is_generated(folder + "/") && files_below(folder).empty())
                return Diagnosis{"empty-submodule", folder + " is in `include-dirs`, and is empty",
                                 "fill it; if it is a Git submodule, with `git submodule update --init --recursive`"};
        }
        return std::nullopt;
    }

    Finding to_be_generated() {
        const std::string name = file_name(header_);
        const Strings sources = {name + ".in",       name + ".cmake",       name + ".cmake.in",
                                 name + ".template", stem_of(name) + ".in", stem_of(stem_of(name)) + ".proto"};
        for (const auto& file : files_) {
            if (has(sources, file_name(file)))
                return Diagnosis{
                    "header-not-generated", fmt::format("{} is made from {}, and nothing here makes it", header_, file),
                    fmt::format("add a [[generate]] with outputs = [\"{}\"], or write the header by hand", header_)};
        }
        return std::nullopt;
    }

    Finding made_by_old_build() {
        const std::string name = file_name(header_);
        for (const auto& file : files_) {
            if (!match_any(file_name(file) + "$", {"akefile", "CMakeLists", ".cmake$", ".mk$", ".sh$"})) continue;
            const std::string text = try_read_file(file).value_or("");
            // Such a script may keep the name in a variable.
            const bool is_named_after_it =
                matches_glob("*" + stem_of(name) + "*.sh", file_name(file)) && contains(text, "#define");
            for (const auto& line : contains(text, name) ? split(text, "\n") : Strings()) {
                if (match_any(line, {name + ":", "> ..." + name, "OUTPUT..." + name, "file(WRITE..." + name}) ||
                    (is_named_after_it && contains(line, name)))
                    return Diagnosis{
                        "header-not-generated",
                        fmt::format("{} makes {}, and nothing in the manifest does: `{}`", file, name,
                                    trim(line).substr(0, 160)),
                        fmt::format("add a [[generate]] that does the same, with outputs = [\"{}\"]", header_)};
            }
        }
        return std::nullopt;
    }

    /// The project may have a configuration that does without it.
    [[nodiscard]] Finding in_other_configuration(const std::string& condition, const std::string& cause) const {
        const Strings words = words_of(condition);
        const auto macro = std::ranges::find_if(words, is_settable_macro);
        if (macro == words.end() || macro->starts_with('_') || inquiry_.value_in_flags(*macro) ||
            inquiry_.is_others(error_.file))
            return std::nullopt;
        Finding finding = try_macro(inquiry_, *macro, condition, false, cause);
        if (finding) finding->fix += ", if that is the configuration that you mean; or install what has that header";
        return finding;
    }

    Finding in_python() {
        if (header_ == "Python.h" || header_.ends_with("/Python.h")) {
            if (inquiry_.owner.target.kind == TargetKind::extension) return std::nullopt;
            return Diagnosis{"needs-extension", "only an extension is given Python's headers",
                             "make the target an [extension.NAME], named as its module is"};
        }
        for (const auto& package : inquiry_.surroundings.python_packages()) {
            const bool is_nvidias = file_name(parent_of(package)) == "nvidia";
            for (const char* folder :
                 {"/include", "/_core/include", "/core/include", "/include/torch/csrc/api/include"}) {
                if (!is_in(package + folder)) continue;
                const std::string name = file_name(package);
                // Frameworks carry copies of other libraries' headers.
                if (name == "torch" && !match_any("/" + header_, {"/torch/", "/ATen/", "/c10/", "/pybind11/", "/THC/"}))
                    continue;
                return Diagnosis{"header-in-python-package",
                                 fmt::format("{} is in the Python package {}", header_, package),
                                 fmt::format(R"(add {0} = {{ python = "{1}" }} to [dependencies], and "{0}" to `deps`)",
                                             name, is_nvidias ? "nvidia." + name : name)};
            }
        }
        return std::nullopt;
    }

    Finding on_system() {
        if (inquiry_.owner.chain.platform.is_cross()) return std::nullopt;
        const Strings roots = {"/usr/include", "/usr/local/include",
                               "/usr/include/" + inquiry_.owner.chain.platform.triple(), "/usr/include/hdf5"};
        Strings folders;
        for (const auto& root : roots) {
            // These are parts of the C library or the kernel, whose names anything may share.
            for (const auto& folder : folders_in(root)) {
                if (!match_any(folder + "/", {"/linux/", "/sys/", "/bits/", "/asm", "/net", "/rpc", "/python3", "/c++/",
                                              "/X11/", "/boost/"}) &&
                    !folder.ends_with("-gnu") &&
                    (contains(header_, "/") || contains(lower(file_name(folder)), lower(stem_of(header_))) ||
                     contains(folder, "hdf5")))
                    folders.push_back(folder);
            }
        }
        for (const auto& parent :
             {std::string("/opt"), std::string("/usr/local"), "/usr/lib/" + inquiry_.owner.chain.platform.triple()}) {
            for (const auto& prefix : folders_in(parent)) {
                if (!stamp_of(prefix + "/bin/nvcc").exists()) folders.push_back(prefix + "/include");
            }
        }
        if (!env("CONDA_PREFIX").empty()) folders.push_back(env("CONDA_PREFIX") + "/include");
        std::erase_if(folders, [&](const auto& folder) { return !is_in(folder); });
        return with_folder(folders, "header-on-system");
    }

    Finding in_other_toolkit() {
        if (const Finding known = by_its_name(); known && known->kind != "toolkit-part") return std::nullopt;
        for (const auto& other : inquiry_.surroundings.other_toolkits(inquiry_.toolkit())) {
            if (std::ranges::any_of(other.include_dirs, [&](const auto& folder) { return is_in(folder); }))
                return Diagnosis{"in-other-toolkit",
                                 fmt::format("this toolkit has no {}, but CUDA {} in {} has", header_,
                                             short_version(other.version), other.root),
                                 other.how_to_choose(inquiry_.toolkit())};
        }
        return std::nullopt;
    }

    Finding beside_its_kin() {
        Strings folders = inquiry_.action.search_dirs;
        append(folders, inquiry_.action.system_dirs);
        const std::string library = header_.substr(0, header_.find('/'));
        const auto found = std::ranges::find_if(
            folders, [&](const auto& folder) { return stamp_of(path_join(folder, library)).is_folder(); });
        if (found == folders.end() || library == header_ || library.starts_with('.')) return std::nullopt;
        return Diagnosis{"not-in-this-version",
                         fmt::format("{} is found, but has no such header: the code is for another version of it",
                                     normalized(path_join(*found, library))),
                         "build with the version that the code was written for, or use what this one has"};
    }

    Finding by_its_name() { return explain_absent_name(inquiry_, "<" + header_ + ">"); }

    Inquiry& inquiry_;
    const Message& error_;
    std::string header_;
    const Strings& files_;
};

/// A header that cannot be had is often one that the code no longer uses.
void offer_to_drop_include(const Inquiry& inquiry, const Message& error, Diagnosis& diagnosis) {
    // The compile stopped there, so what it has read is not all that it needs.
    Strings files = inquiry.surroundings.project_headers();
    constexpr size_t most_files = 3000;
    if (files.size() > most_files || inquiry.follows_edit) return;
    append(files, inquiry.read);
    const CodePlace place = own_include_of(inquiry, error);
    // Without a header's macros an #if still compiles, and silently chooses otherwise.
    const std::string code = code_in(place.file);
    for (const auto& line : split(code.substr(start_of_line(code, place.line + 1)), "\n")) {
        if (match_any("^" + replace_all(line, " ", ""), {"^#if", "^#elif"}) && !contains(line, "__")) return;
    }
    if (match_any(lower(error.text), {"config", "version"})) return;
    const LineEdit edit{place.file, place.line, ""};
    if (place.file.empty() || inquiry.trials.run_edited(files, edit) != Trial::compiles) return;
    const std::string otherwise = diagnosis.fix.substr(0, diagnosis.fix.find("; or, if nothing needs it"));
    diagnosis.fix = fmt::format(
        "remove the #include at {}, or put it under the condition of the code that needs it, as {} compiles without "
        "it{}",
        place.text(), inquiry.action.source,
        otherwise.starts_with("do without") ? "" : "; or, if other code needs it, " + otherwise);
    diagnosis.was_tried = true;
}

}  // namespace

Finding explain_missing_header(Inquiry& inquiry, const Message& error) {
    const auto captures =
        match_any(error.lines[0], {"fatal error: {header}: No such file", "fatal error: '{header}' file not found",
                                   "cannot open source file \"{header}\""});
    if (!captures) return std::nullopt;
    // A header that is there is missed only if a flag has upset the order of the folders.
    const std::string& header = captures->at("header");
    if (std::ranges::any_of(inquiry.action.system_dirs,
                            [&](const auto& folder) { return stamp_of(path_join(folder, header)).is_file(); }))
        return std::nullopt;
    if (contains(header, " ")) return std::nullopt;
    if (Finding finding =
            has_flag(*inquiry.unit->flags, {"-nostdinc*", "--sysroot", "-isysroot*"}) && inquiry.is_foreign(error.file)
                ? explain_harmful_flag(inquiry, error)
                : std::nullopt)
        return finding;
    if (inquiry.is_foreign(error.file) &&
        has(Strings{"new", "cmath", "cstdlib", "cstddef", "utility", "type_traits", "limits", "features.h", "stdlib.h",
                    "string.h", "time.h", "assert.h", "bits/c++config.h"},
            header))
        return Diagnosis{
            "no-standard-headers",
            fmt::format("the host compiler {} does not find its own standard library, of which <{}> is a part",
                        inquiry.owner.chain.host.cxx, header),
            "if it has a system root, add \"--sysroot=FOLDER\" to `host-flags`; if not, install its C++ library's "
            "headers (for Clang, those of the newest GCC); or name another `host-compiler`"};
    Finding finding = HeaderSearch(inquiry, error, header).run();
    if (finding &&
        (has(Strings{"header-nowhere", "not-in-this-version"}, finding->kind) || contains(finding->cause, " removed ")))
        offer_to_drop_include(inquiry, error, *finding);
    return finding;
}

}  // namespace cudapack
