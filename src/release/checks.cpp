#include "cudapack/release/checks.hpp"

#include <fmt/core.h>

#include <set>

#include "cudapack/base/embedded.hpp"
#include "cudapack/base/path.hpp"
#include "cudapack/base/quote.hpp"
#include "cudapack/binary/elf.hpp"
#include "cudapack/diagnose/inspection.hpp"
#include "cudapack/os/archive.hpp"
#include "cudapack/os/environment.hpp"
#include "cudapack/os/process.hpp"

namespace cudapack {
namespace {

void check_is_for(const std::string& path, const std::string& machine, int policy) {
    visit_elf_file(path, [&](const ElfImage& image) {
        if (image.is_cubin()) return;
        if (image.processor() != machine) throw failure(file_name(path) + " is not for " + machine);
        if (policy == 0 || image.is_object()) return;
        for (const auto& version : image.dynamic().versions) {
            if (oldest_policy_with(version, machine) > policy)
                throw failure(fmt::format("{} needs {}, which the wheel's tag, manylinux_2_{}, denies", file_name(path),
                                          version, policy));
        }
    });
}

bool is_binary_name(const std::string& path) {
    return has(Strings{".so", ".a", ".ptx", ".cubin", ".fatbin"}, extension_of(path)) ||
           contains(file_name(path), ".so.");
}

void write_package_into(const std::string& folder, const Package& package) {
    for (const auto& [path, content] : package.files)
        write_file(path_join(folder, path), content, content.starts_with("#!/"));
}

/// A machine that only builds may lack what a machine with a GPU has.
void judge_load(const ProcessResult& result, const std::string& what, const Strings& excuses, const Say& say) {
    if (result.ok()) return;
    const auto is_said = [&](const std::string& excuse) { return contains(result.output, excuse); };
    if (std::ranges::none_of(excuses, is_said)) {
        const std::string missing(between(result.output, "ModuleNotFoundError: No module named '", "'"));
        const std::string help =
            "if `" + missing +
            "` is from another package, list that in `dependencies` of [tool.cudapack] in pyproject.toml";
        throw failure("it does not load in a clean place\n" + result.output, missing.empty() ? "" : help);
    }
    say(what + " needs a library of NVIDIA's that this machine lacks, so it was checked only up to that");
}

Strings environment_for_variant(const ReleaseBuild& build) {
    Strings variables = whole_environment();
    variables.push_back(variant_variable(build.project) + "=" + build.variant.label());
    return variables;
}

}  // namespace

void check_binaries(const std::string& archive, const ReleaseBuild& build, const Strings& archs) {
    const TemporaryFolder folder;
    unpack_archive(read_file(archive), folder.path());
    const auto policy = static_cast<int>(parse_integer(between(file_name(archive), "-manylinux_2_", "_")).value_or(0));
    std::vector<int> wanted;
    for (const auto& name : archs) append_new(wanted, {parse_arch(name).value_or(Arch()).number});
    bool has_device_code = false;
    std::set<int> served;
    for (const auto& path : files_below(folder.path())) {
        if (!is_binary_name(path)) continue;
        check_is_for(path, build.platform.machine, policy);
        const Inspection found = inspect_file(path, 1, wanted);
        has_device_code = has_device_code || !found.kernels.empty();
        for (const auto& [capability, support] : found.support) {
            if (support.units > 0) served.insert(capability);
        }
    }
    for (const int capability : wanted) {
        if (has_device_code && !served.contains(capability))
            throw failure("it has no code for " + Arch{capability}.name());
    }
}

void check_wheel_loads(const std::string& wheel, const ReleaseBuild& build, const Say& say) {
    const TemporaryFolder scratch;
    const PythonEnvironment clean(scratch.path() + "/python", build, say);
    Strings requirements = {absolute_path(wheel)};
    // A wheel's own requirement does not say which build of a framework it is for.
    if (build.has_extension()) append(requirements, build.variant.requirements);
    clean.install(requirements, build.variant.index);
    const std::string script(embedded_files().at("probe/load_wheel.py"));
    const ProcessResult result = run_process(
        {{clean.python(), "-I", "-c", script, absolute_path(wheel), current_folder()}, {"HOME=" + scratch.path()}});
    judge_load(result, file_name(wheel), {"libcuda.so.1"}, say);
}

void check_crate_loads(const Package& crate, const ReleaseBuild& build, const std::string& archives, const Say& say) {
    const std::string cargo = find_program("cargo", env("PATH"));
    if (cargo.empty()) return say("the crate was read but not linked, since cargo is not on the PATH");
    const TemporaryFolder scratch;
    write_package_into(scratch.path() + "/crate", crate);
    write_file(scratch.path() + "/src/main.rs", "extern crate released as _;\nfn main() {}\n");
    // Default features may be those of another variant.
    write_file(
        scratch.path() + "/Cargo.toml",
        fmt::format("[package]\nname = \"cudapack-check\"\nversion = \"0.0.0\"\nedition = "
                    "\"2021\"\n[workspace]\nexclude = [\"crate\"]\n"
                    "[dependencies]\nreleased = {{ path = \"crate\", package = {}, default-features = false }}\n",
                    string_literal(crate.name)));
    const bool is_library = crate.files.contains("src/lib.rs") || contains(crate.files.at("Cargo.toml"), "\n[lib]\n");
    Strings variables = environment_for_variant(build);
    variables.push_back(archives_variable(build.project) + "=" + archives);
    const std::string manifest = scratch.path() + (is_library ? "/Cargo.toml" : "/crate/Cargo.toml");
    const ProcessResult result = run_process({{cargo, is_library ? "run" : "build", "--quiet", "--manifest-path",
                                               manifest, "--target-dir", scratch.path() + "/target"},
                                              variables});
    judge_load(result, "the crate", {"libcuda.so.1", "set CUDA_HOME"}, say);
}

void check_julia_package_loads(const Package& package, const ReleaseBuild& build, const std::string& archives,
                               const Say& say) {
    const std::string julia = find_program("julia", env("PATH"));
    if (julia.empty()) return say("the Julia package was read but not loaded, since julia is not on the PATH");
    const TemporaryFolder scratch;
    write_package_into(scratch.path() + "/packages/" + package.name, package);
    make_folders(scratch.path() + "/artifact");
    unpack_archive(read_file(path_join(archives, build.place())), scratch.path() + "/artifact");
    Strings variables = environment_for_variant(build);
    append(variables, {"JULIA_DEPOT_PATH=" + scratch.path() + "/depot:",
                       "JULIA_LOAD_PATH=" + scratch.path() + "/packages:@stdlib"});
    const std::string script = render_template("packages/load.jl", TemplateData().set("Package", package.name));
    const ProcessResult result =
        run_process({{julia, "--startup-file=no", "-O0", "-e", script, scratch.path() + "/artifact"}, variables});
    if (!result.ok() && contains(result.output, "is required but does not seem to be installed"))
        return say("the Julia package was read but not loaded, since it depends on other packages");
    judge_load(result, "the Julia package", {"\nlibcu", "\nlibnv", "\nlibnpp", "\nlibnccl"}, say);
}

}  // namespace cudapack
