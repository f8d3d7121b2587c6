#include "cudapack/seal/libraries.hpp"

#include <fmt/core.h>

#include "cudapack/base/path.hpp"
#include "cudapack/base/quote.hpp"
#include "cudapack/binary/elf.hpp"
#include "cudapack/binary/names.hpp"
#include "cudapack/driver/lexer.hpp"
#include "cudapack/model/nvidia.hpp"
#include "cudapack/os/environment.hpp"
#include "cudapack/os/files.hpp"
#include "cudapack/os/process.hpp"
#include "cudapack/tools/elf_link.hpp"
#include "cudapack/tools/nvhpc.hpp"

namespace cudapack {
namespace {

std::string without_template_arguments(const std::string& name) {
    std::string bare;
    int depth = 0;
    for (const char c : name) {
        if (c == '<') ++depth;
        if (depth == 0) bare += c;
        if (c == '>' && depth > 0) --depth;
    }
    return bare;
}

/// Each name by which `imports` can mean the symbol. A class's tables go with the class, and with all its members.
Strings names_in_imports(const std::string& symbol) {
    const std::string qualified = demangle(symbol).qualified;
    Strings names = {symbol, qualified, without_template_arguments(qualified)};
    if (!symbol.starts_with("_ZT")) return names;
    // The rest belong to something else, as in "vtable for Pool" and "virtual thunk to Pool::size".
    const std::string owner = without_template_arguments(qualified);
    const std::string name = owner.substr(owner.rfind(' ') + 1);
    append(names, {name, name + "::"});
    return names;
}

/// Which libraries may define a symbol with this prefix. The first prefix that matches counts.
const std::vector<std::pair<std::string, std::string>>& library_prefixes() {
    static const std::vector<std::pair<std::string, std::string>> prefixes = {
        {"cublasLt", "cublasLt"},
        {"cublas", "cublas"},
        {"cufft", "cufft"},
        {"curand", "curand"},
        {"cusolverMg", "cusolverMg"},
        {"cusolver", "cusolver"},
        {"cusparseLt", "cusparseLt"},
        {"cusparse", "cusparse"},
        {"cudnn", "cudnn"},
        {"cutensor", "cutensor"},
        {"cupti", "cupti"},
        {"cuFile", "cufile"},
        {"nccl", "nccl"},
        {"nvrtc", "nvrtc"},
        {"nvJitLink", "nvJitLink"},
        {"__nvJitLink", "nvJitLink"},
        {"nvFatbin", "nvfatbin"},
        {"nvjpeg", "nvjpeg"},
        {"nvml", "nvidia-ml"},
        {"nvvm", "nvvm"},
        {"nvtx", "nvtx3interop nvToolsExt"},
        {"npp", "nppc nppial nppicc nppidei nppif nppig nppim nppist nppisu nppitc npps"},
        {"GOMP_", "gomp"},
        {"GOACC_", "gomp"},
        {"omp_", "gomp"},
        {"acc_", "gomp"},
        {"__kmpc_", "omp"},
        {"__atomic_", "atomic"},
        {"__gcov_", "gcov"},
        {"__asan_", "asan"},
        {"__ubsan_", "ubsan"},
        {"__tsan_", "tsan"},
        {"cu", "cuda"}};
    return prefixes;
}

class Resolver {
  public:
    Resolver(const LibraryInputs& inputs, LibrarySymbols& symbols)
        : inputs_(inputs), symbols_(symbols), unresolved_(symbols.undefined) {
        for (const Strings* folders : {&inputs.search.link_dirs, &inputs.search.toolkit_dirs, &inputs.search.stub_dirs,
                                       &inputs.search.system_dirs})
            append_new(folders_, *folders);
    }

    Libraries resolve() {
        for (const auto& name : inputs_.search.links) add_requested(name);
        add_users_archives();
        add_openmp_for_users_shared();
        add_toolkit_for_users_shared();
        if (!inputs_.offload.dryrun.empty()) add_foreign_runtime();
        // What NVIDIA's static libraries share.
        if (has(inputs_.prebuilt, inputs_.search.static_cufft) && !find("culibos").empty()) add_requested("culibos");
        const std::string runtime = find(inputs_.search.shared_cudart ? "cudart" : "cudart_static");
        const bool has_toolkit = parse_version(inputs_.artifact.cuda).at(0) != 0;
        if (runtime.empty() && has_toolkit)
            throw failure("the toolkit has no CUDA runtime library", "install its cudart package");
        const std::set<std::string> runtime_symbols = defined_by(runtime);
        // A linked archive may hold a device link of its own, which registers the device runtime.
        const bool needs_device_runtime =
            !inputs_.device_link.empty() || std::ranges::any_of(unresolved_, [](const std::string& symbol) {
                return symbol.starts_with("__fatbinwrap_") && contains(symbol, "cuda_device_runtime");
            });
        bool needs_runtime = needs_device_runtime;
        for (const auto& symbol : std::set(unresolved_)) {
            if (!runtime_symbols.contains(symbol)) continue;
            needs_runtime = true;
            if (!contains(symbol, "egisterFatBinary") && !symbol.starts_with("__cudaRegister"))
                result_.runtime_calls.push_back(symbol);
            unresolved_.erase(symbol);
        }
        while (!unresolved_.empty()) infer(*unresolved_.begin());
        if (needs_device_runtime) add_library("cudadevrt", find("cudadevrt"));
        if (needs_runtime) add_library("cudart", runtime);
        result_.uses_runtime = needs_runtime;
        for (const auto& symbol : symbols_.undefined) {
            if (is_imported(symbol) && !provided_.contains(symbol)) result_.imports.push_back(symbol);
        }
        for (const auto& name : base_libraries()) result_.needs.libraries.push_back({name});

        // The shared object's link reads these too.
        for (const char* file :
             {"libstdc++.so", "libstdc++.a", "libgcc.a", "libgcc_s.so.1", "crtbeginS.o", "libc_nonshared.a"})
            find_file(file);
        result_.reserved = runtime_symbols;
        for (const char* file : {"libc.so.6", "libm.so.6"}) result_.reserved.merge(defined_by(find_file(file)));
        for (const char* file :
             {"libc.so.6", "libm.so.6", inputs_.search.cxx_runtime == "c++" ? "libc++.so.1" : "libstdc++.so"}) {
            if (const std::string path = find_file(file); !path.empty()) result_.system_shared.push_back(path);
        }
        return std::move(result_);
    }

  private:
    /// Of the system's own libraries. A cross compiler's and a system root's stand for those of the other machine.
    [[nodiscard]] bool is_standard_folder(const std::string& folder) const {
        return has(Strings{"/lib", "/lib64", "/usr/lib", "/usr/lib64"}, folder) || contains(folder, "/lib/gcc/") ||
               folder.ends_with("/lib/" + inputs_.artifact.target) ||
               (has(inputs_.search.system_dirs, folder) && contains(folder, "-linux-gnu"));
    }

    [[nodiscard]] bool is_imported(const std::string& symbol) const {
        if (inputs_.search.imports.empty()) return false;
        const Strings names = names_in_imports(symbol);
        return std::ranges::any_of(inputs_.search.imports, [&](const std::string& pattern) {
            return std::ranges::any_of(names, [&](const std::string& name) { return matches_glob(pattern, name); });
        });
    }

    /// Every linker finds these, and they come last, in this order.
    [[nodiscard]] Strings base_libraries() const { return {inputs_.search.cxx_runtime, "m", "dl", "rt", "pthread"}; }

    /// The toolkit's own archives are private by design, and large.
    void add_users_archives() {
        Strings archives = result_.archives;
        std::erase_if(archives, [](const std::string& path) {
            return path.ends_with("_static.a") &&
                   find_nvidia_library(std::string(between(file_name(path), "lib", "_static"))) != nullptr;
        });
        add_archives(archives, symbols_);
        // What their members leave undefined may need the toolkit too.
        unresolved_ = symbols_.undefined;
        std::erase_if(unresolved_, [&](const auto& symbol) { return provided_.contains(symbol); });
    }

    /// Some libraries, as MKL's, call OpenMP and leave its runtime to whoever links them. Without it they do not load.
    void add_openmp_for_users_shared() {
        const auto is_runtime = [](const std::string& path) { return matches_glob("lib*omp[-.5]*", file_name(path)); };
        if (result_.lacks_indirect_library || std::ranges::any_of(result_.users_shared, is_runtime)) return;
        for (const auto& path : result_.users_shared) {
            visit_elf_file(path, [&](const ElfImage& image) {
                for (const auto& symbol : image.symbols()) {
                    if (!symbol.is_defined && !symbol.is_weak && symbol.name.starts_with("GOMP_") &&
                        !provided_.contains(symbol.name))
                        unresolved_.insert(symbol.name);
                }
            });
        }
    }

    /// A shared library may leave NVIDIA's libraries to the program that links it, which could not start without them.
    void add_toolkit_for_users_shared() {
        const bool is_program = !inputs_.artifact.is_library() && !inputs_.artifact.is_extension();
        if (!is_program || result_.users_shared_need_nvidias) return;
        std::set<std::string> wanted;
        std::set<std::string> defined = provided_;
        for (const auto& path : result_.users_shared) {
            defined.merge(defined_by(path));
            visit_elf_file(path, [&](const ElfImage& image) {
                for (const auto& symbol : image.symbols()) {
                    if (!symbol.is_defined && !symbol.is_weak && symbol.name.starts_with("cu"))
                        wanted.insert(symbol.name);
                }
            });
        }
        std::ranges::set_difference(wanted, defined, std::inserter(unresolved_, unresolved_.end()));
    }

    /// With the libraries that it needs in turn, as the loader would find them.
    void add_users_shared(const std::string& path) {
        if (path.empty() || has(result_.users_shared, path)) return;
        result_.users_shared.push_back(path);
        DynamicInfo dynamic;
        visit_elf_file(path, [&](const ElfImage& image) { dynamic = image.dynamic(); });
        for (const auto& soname : dynamic.needed) {
            const std::string name(between(soname, "lib", ".so"));
            const bool is_nvidias = find_nvidia_library(name) != nullptr;
            if (is_nvidias || name == "cuda" || name == "nvidia-ml") result_.users_shared_need_nvidias = true;
            if (is_cxx_runtime(soname) || has(base_libraries(), name) || name == "c" || soname.starts_with("ld-") ||
                name == "cuda" || name == "nvidia-ml")
                continue;
            std::string found;
            for (const auto& folder : dynamic.run_path) {
                const std::string beside =
                    replace_all(replace_all(folder, "${ORIGIN}", parent_of(path)), "$ORIGIN", parent_of(path));
                if (found.empty() && is_there(path_join(beside, soname))) found = normalized(path_join(beside, soname));
            }
            if (found.empty()) {
                found = find_file(soname);
                result_.lacks_indirect_library = result_.lacks_indirect_library || found.empty();
                if (!found.empty() && !is_nvidias && has(inputs_.search.link_dirs, parent_of(found))) {
                    append_new(result_.always_loaded, {found});
                    append_new(result_.needs.run_path, {absolute_path(parent_of(found))});
                }
            }
            if (!is_nvidias) add_users_shared(found);
        }
    }

    bool is_there(const std::string& path) {
        result_.looked_at.push_back(path);
        return stamp_of(path).is_file();
    }

    std::string find_file(const std::string& file) {
        const auto folder =
            std::find_if(folders_.begin(), folders_.end(), [&](const auto& f) { return is_there(path_join(f, file)); });
        return folder == folders_.end() ? "" : path_join(*folder, file);
    }

    /// As a linker would, but also where only a versioned name exists, as in pip's packages.
    std::string find(const std::string& name) {
        if (name.starts_with(':')) {
            const std::string file = name.substr(1);
            if (!contains(file, "/")) return find_file(file);
            return is_there(file) ? normalized(file) : "";
        }
        // The runtime must be that of the headers, and a folder in `link-dirs` may happen to hold another toolkit's.
        Strings folders = name.starts_with("cudart") || name == "cudadevrt" ? inputs_.search.toolkit_dirs : Strings();
        append_new(folders, folders_);
        for (const auto& folder : folders) {
            const std::string stem = path_join(folder, "lib" + name);
            if (is_there(stem + ".so")) return stem + ".so";
            if (has(inputs_.search.toolkit_dirs, folder) || has(inputs_.search.link_dirs, folder)) {
                result_.looked_at.push_back(folder + "/");  // its listing
                std::string newest;
                for (const auto& entry : list_folder(folder)) {
                    const std::string path = path_join(folder, entry.name);
                    const bool is_soname =
                        path.starts_with(stem + ".so.") && parse_integer(path.substr(stem.size() + 4));
                    if (is_soname && strverscmp(path.c_str(), newest.c_str()) > 0) newest = path;
                }
                if (!newest.empty() && is_there(newest)) return newest;
            }
            if (is_there(stem + ".a")) return stem + ".a";
        }
        return name == "cuda" || name == "nvidia-ml" ? find_file("lib" + name + ".so.1") : "";
    }

    static std::set<std::string> defined_by(const std::string& path) {
        std::set<std::string> names;
        if (path.empty()) return names;
        visit_elf_file(path, [&](const ElfImage& image) {
            for (const auto& symbol : image.symbols()) {
                if (symbol.is_defined && symbol.is_global) names.insert(symbol.name);
            }
        });
        return names;
    }

    void add_requested(const std::string& name) {
        if (has(base_libraries(), name) || has(Strings{"c", "cudart", "cudart_static", "cudadevrt"}, name)) return;
        for (const auto& part : static_closure(name)) {
            const std::string path = find(part);
            if (path.empty() && part != name &&
                !has(Strings{"cublasLt_static", "cublas_static", "cusparse_static"}, part))
                continue;  // only in some versions
            if (path.empty()) {
                throw failure(
                    fmt::format("there is no library `{}`{}", part, part == name ? "" : ", which `" + name + "` needs"),
                    {}, inputs_.search.links_where);
            }
            add_library(part.starts_with(':') ? library_name(path) : part, path);
            if (has(inputs_.search.always_loaded, part) && !path.ends_with(".a"))
                append_new(result_.always_loaded, {path});
        }
    }

    void add_library(const std::string& name, const std::string& path) {
        if (path.empty()) throw failure("the toolkit has no lib" + name);
        std::set<std::string> defined = defined_by(path);
        std::erase_if(unresolved_, [&](const auto& symbol) { return defined.contains(symbol); });
        provided_.merge(defined);
        if (path.ends_with(".a")) {
            const bool is_users = has(inputs_.search.link_dirs, parent_of(path)) || !has(folders_, parent_of(path));
            if (is_users && !visit_elf_file(path, [](const ElfImage&) {})) {
                throw failure(
                    path +
                        " is a thin archive or a linker script, and changes to the files that it names would go unseen",
                    "list ordinary archives in `links`", inputs_.search.links_where);
            }
            std::erase(result_.archives, path);
            result_.archives.push_back(path);
        } else {
            add_shared(name, path);
        }
    }

    void add_shared(const std::string& name, const std::string& path) {
        const std::string folder = parent_of(path);
        const bool from_toolkit = has(inputs_.search.toolkit_dirs, folder) &&
                                  (!is_standard_folder(folder) || name.starts_with("cu") || name.starts_with("n"));
        const bool is_stub = has(inputs_.search.stub_dirs, folder) || file_name(folder) == "stubs";
        DynamicInfo dynamic;
        visit_elf_file(path, [&](const ElfImage& image) { dynamic = image.dynamic(); });
        const bool found_by_all = is_standard_folder(folder) && path.ends_with(".so");
        // A library follows all that need it, which is what GNU ld wants.
        auto& libraries = result_.needs.libraries;
        std::erase_if(libraries, [&](const NeededLibrary& library) { return library.name == name; });
        libraries.push_back({name, found_by_all ? "" : absolute_path(path),
                             dynamic.soname.empty() ? file_name(path) : dynamic.soname, from_toolkit});
        const NvidiaLibrary* nvidias = find_nvidia_library(name);
        if (nvidias != nullptr)
            libraries.back().version =
                nvidia_library_version(*nvidias, inputs_.artifact.cuda, inputs_.search.header_dirs, result_.looked_at);
        if (nvidias == nullptr && !from_toolkit && !is_stub) add_users_shared(path);
        if (!is_stub && !is_standard_folder(folder)) append_new(result_.needs.run_path, {absolute_path(folder)});
        for (const auto& needed : from_toolkit ? dynamic.needed : Strings()) {
            const std::string other(between(needed, "lib", ".so"));
            if (!other.starts_with("cu") && !other.starts_with("n")) continue;
            if (const std::string found = find(other); !found.empty() && other != name) add_shared(other, found);
        }
    }

    void infer(std::string symbol) {
        unresolved_.erase(symbol);  // if nothing defines it, the link says so
        const auto& prefixes = library_prefixes();
        const auto rule = std::find_if(prefixes.begin(), prefixes.end(),
                                       [&](const auto& entry) { return symbol.starts_with(entry.first); });
        const bool is_driver_call = symbol.size() > 2 && std::isupper(static_cast<unsigned char>(symbol[2])) != 0;
        if (rule == prefixes.end() || (rule->second == "cuda" && !is_driver_call)) return;
        bool installed = false;
        for (const auto& name : split(rule->second, " ")) {
            const std::string path = find(name);
            installed = installed || !path.empty();
            if (defined_by(path).contains(symbol)) return add_library(name, path);
        }
        if (installed || is_imported(symbol)) return;
        throw failure(fmt::format("there is no library `{}`, which `{}` needs", split(rule->second, " ")[0], symbol),
                      {}, inputs_.search.links_where);
    }

    /// The list differs from one HPC SDK to the next, so the compiler is asked.
    void add_foreign_runtime() {
        const ProcessResult dryrun = run_process({inputs_.offload.dryrun, whole_environment()});
        const ForeignLink link = parse_foreign_link(dryrun.output, inputs_.offload.dryrun_input);
        if (!dryrun.ok() || link.libraries.empty())
            throw failure("`" + shell_join(inputs_.offload.dryrun) + "` shows no link line\n" + dryrun.output);
        folders_.insert(folders_.begin(), link.folders.begin(), link.folders.end());
        result_.startup_objects = link.objects;
        append(result_.looked_at, link.objects);
        for (const auto& name : link.libraries) {
            if (!name.starts_with("gcc")) add_requested(name);
        }
    }

    const LibraryInputs& inputs_;
    LibrarySymbols& symbols_;
    std::set<std::string> unresolved_;
    std::set<std::string> provided_;  // by the libraries so far
    Strings folders_;
    Libraries result_;
};

}  // namespace

std::string nvidia_library_version(const NvidiaLibrary& library, const std::string& cuda, const Strings& header_dirs,
                                   Strings& looked_at) {
    if (library.header.empty()) return cuda.substr(0, cuda.rfind('.'));
    for (const auto& folder : header_dirs) {
        looked_at.push_back(path_join(folder, library.header));
        const std::string text = try_read_file(looked_at.back()).value_or("");
        const auto major = defined_number(text, library.macro + "_MAJOR");
        const auto minor = defined_number(text, library.macro + "_MINOR");
        if (major && minor) return fmt::format("{}.{}", *major, *minor);
    }
    return {};
}

std::string library_of_function(const std::string& function) {
    for (const auto& [prefix, names] : library_prefixes()) {
        // Names such as curand_init are device functions, which the headers define.
        if (function.starts_with(prefix) && !function.starts_with(prefix + "_")) return split(names, " ")[0];
    }
    return {};
}

bool is_cxx_runtime(const std::string& soname) {
    return soname.starts_with("libstdc++.so") || soname.starts_with("libc++.so");
}

Libraries resolve_libraries(const LibraryInputs& inputs, LibrarySymbols& symbols) {
    return Resolver(inputs, symbols).resolve();
}

Strings static_closure(const std::string& name) {
    static const std::map<std::string, std::string> needs = {
        {"cublas_static", "cublasLt_static culibos"},
        {"cublasLt_static", "culibos"},
        {"cufft_static", "culibos"},
        {"cufft_static_nocallback", "culibos"},
        {"curand_static", "culibos"},
        {"cusparse_static", "nvJitLink_static nvptxcompiler_static culibos"},
        {"cusolver_static", "cusolver_lapack_static cusolver_metis_static metis_static cublas_static cusparse_static"},
        {"nvrtc_static", "nvrtc-builtins_static nvptxcompiler_static"},
        {"nvJitLink_static", "nvptxcompiler_static"},
        {"nvjpeg_static", "culibos"}};
    Strings closure = {name};
    for (const auto& direct : split(needs.contains(name) ? needs.at(name) : "", " ")) {
        for (const auto& part : static_closure(direct)) {
            std::erase(closure, part);
            closure.push_back(part);
        }
    }
    return closure;
}

}  // namespace cudapack
