#include "cudapack/emit/glue.hpp"

#include <fmt/core.h>

#include <utility>
#include "cudapack/base/embedded.hpp"
#include "cudapack/emit/bindings.hpp"
#include "cudapack/emit/language.hpp"
#include "cudapack/model/description.hpp"

namespace cudapack {
namespace {

/// Runtime calls that cannot load or touch the library's own device code. Any other, known to us or not, may.
bool leaves_device_code_alone(const std::string& call) {
    const Strings prefixes = {"cudaMalloc",
                              "cudaFree",
                              "cudaMemcpy",
                              "cudaMemset",
                              "cudaMemGetInfo",
                              "cudaHostAlloc",
                              "cudaSetDevice",
                              "cudaGetDevice",
                              "cudaDeviceGetAttribute",
                              "cudaDeviceSynchronize",
                              "cudaStreamCreate",
                              "cudaStreamSynchronize",
                              "cudaStreamDestroy",
                              "cudaEvent",
                              "cudaGetError",
                              "cudaPeekAtLastError",
                              "cudaDriverGetVersion",
                              "cudaRuntimeGetVersion"};
    return !contains(call, "Symbol") &&
           std::any_of(prefixes.begin(), prefixes.end(), [&](const auto& prefix) { return call.starts_with(prefix); });
}

/// With `<<<…>>>` nobody gets their result.
bool is_part_of_a_launch(const std::string& call) {
    const Strings prefixes = {"cudaLaunchKernel", "__cudaLaunchKernel",          "cudaLaunchCooperativeKernel",
                              "cudaGraphLaunch",  "__cudaPushCallConfiguration", "__cudaPopCallConfiguration"};
    return std::ranges::any_of(prefixes, [&](const auto& prefix) { return call.starts_with(prefix); });
}

/// Asks the launch guard, with the words that hold the kernel and its arguments. A dim3 takes two words.
std::string permission_for(const std::string& launch) {
    if (launch.starts_with("__cudaLaunchKernel")) return "may_launch_kernel(a, f)";
    if (launch.starts_with("cudaLaunchKernelExC")) return "may_launch_symbol(b, c)";
    if (launch.starts_with("cudaGraphLaunch") || contains(launch, "MultiDevice")) return "may_launch_kernel(0, 0)";
    return launch.starts_with("cudaLaunch") ? "may_launch_symbol(a, f)" : "true";
}

/// GCC's, and those of nvc++.
bool starts_offloaded_region(const std::string& call) {
    const Strings prefixes = {"GOACC_parallel", "GOMP_target_ext", "__nvomp_target", "__pgi_uacc_enter"};
    return std::ranges::any_of(prefixes, [&](const auto& prefix) { return call.starts_with(prefix); });
}

/// Those of `runtime/glue` that the library needs.
std::string common_parts(const Artifact& artifact, const GlueNeeds& needs) {
    TemplateData settings = common_data(artifact).set("registration_count", std::to_string(needs.registrations.size()));
    settings.set("interface", interface_id(artifact.api));
    for (const auto& [name, value] : {std::pair{"is_late_linked", artifact.late_link},
                                      {"drops_errors", needs.drops_errors},
                                      {"sees_every_call", needs.sees_every_call},
                                      {"is_openacc", artifact.offload == "openacc"}})
        settings.set(name, fmt::format("{}", value));
    FileSet files = embedded_folder("glue");
    files["settings.hpp"] = render_template("runtime/settings.hpp", settings);
    if (!artifact.sealed) files["watch.hpp"] = files["unsealed_watch.hpp"];
    if (!artifact.uses_runtime) files["watch.hpp"] = files["idle_watch.hpp"];
    Strings parts = {"calls.hpp", "gates.hpp"};
    if (artifact.uses_runtime && artifact.sealed) parts.emplace_back("launches.hpp");
    if (artifact.finds_kernels) parts.emplace_back("kernels.hpp");
    if (artifact.late_link) parts.emplace_back("late_link.hpp");
    if (!artifact.offload.empty()) parts.emplace_back("offload.hpp");
    return as_one_source(files, parts);
}

/// The functions of the glue that the C header declares.
Strings public_helpers(const Artifact& artifact) {
    Strings names = {artifact.helper("take_error"), artifact.helper("synchronize")};
    for (const auto& function : artifact.api.functions) {
        if (artifact.api.is_bindable(function)) names.push_back(artifact.helper("call_" + function.name));
    }
    for (const auto& record : artifact.api.records) {
        if (record.defaults == Record::Defaults::computed) names.push_back(artifact.helper("default_" + record.name));
    }
    if (artifact.late_link) names.push_back(artifact.helper("link"));
    if (artifact.finds_kernels) names.push_back(artifact.helper("kernel"));
    if (!artifact.offload.empty()) names.push_back(artifact.helper("on_gpu"));
    return names;
}

/// What only the bindings for Python and Julia look up.
Strings private_helpers(const Artifact& artifact) {
    Strings names = {artifact.helper("interface")};
    for (const auto& function : artifact.api.functions) {
        if (artifact.api.is_bindable(function)) names.push_back(artifact.helper("callable_" + function.name));
    }
    return names;
}

}  // namespace

Glue library_glue(const Artifact& artifact, const GlueNeeds& needs) {
    Glue glue{.wrapped = needs.runtime_calls};
    TemplateData data = c_interface(artifact).when("is_glue", true).set("common_parts", common_parts(artifact, needs));
    data.when("has_many", artifact.api.functions.size() > 100);
    const auto add_gate = [&](const std::string& call, const std::string& handler) {
        data.add("gates", TemplateData().set("symbol", call).set("handler", handler));
    };
    for (const auto& call : needs.runtime_calls) {
        if (is_part_of_a_launch(call)) {
            data.add("launches", TemplateData().set("symbol", call).set("permission", permission_for(call)));
        } else if (call != "cudaGetLastError" && call != "__cudaInitModule") {
            add_gate(call,
                     leaves_device_code_alone(call) ? "cudapack_before_runtime_call" : "cudapack_before_device_code");
        }
    }
    for (const auto& call : artifact.offload.empty() ? Strings() : needs.undefined) {
        if (!starts_offloaded_region(call)) continue;
        add_gate(call, "cudapack_before_region");
        glue.wrapped.push_back(call);
    }
    // The glue's own calls are spelt __real_NAME, which needs them wrapped too.
    const Strings own_calls = split(
        "cudaGetLastError cudaPeekAtLastError cudaGetErrorName cudaGetErrorString cudaGetDevice "
        "cudaDeviceGetAttribute cudaStreamSynchronize cudaFree cudaGetFuncBySymbol __cudaInitModule",
        " ");
    if (artifact.uses_runtime && artifact.sealed) append_new(glue.wrapped, own_calls);
    for (const auto& call : own_calls) data.add("own_calls", TemplateData().set("symbol", call));
    data.when("is_sealed", artifact.sealed);
    if (artifact.late_link) {
        for (const auto& symbol : needs.registrations) data.add("registrations", TemplateData().set("symbol", symbol));
        append(glue.wrapped, needs.registrations);
        append_new(glue.wrapped,
                   {"__cudaRegisterFatBinary", "__cudaRegisterFatBinaryEnd", "__cudaUnregisterFatBinary"});
    }
    for (const auto& common : needs.commons) {
        data.add("commons", TemplateData()
                                .set("symbol", common.name)
                                .set("size", std::to_string(common.size))
                                .set("alignment", std::to_string(common.alignment)));
    }
    glue.source = render_template("runtime/glue.cpp", data);

    for (const auto& function : artifact.api.functions) glue.global_symbols.push_back(function.name);
    append(glue.global_symbols, public_helpers(artifact));
    append(glue.global_symbols, private_helpers(artifact));
    return glue;
}

PrefixedNames prefixed_names(const Artifact& artifact, const Strings& shared) {
    PrefixedNames names;
    TemplateData data;
    data.set("jump", artifact.platform().machine == "x86_64" ? "jmp" : "b");
    for (const auto& function : artifact.api.functions) {
        std::string defined = function.name;
        std::string missing = artifact.prefixed(function.name);
        if (!artifact.sealed) {
            if (function.name == function.symbol) continue;
            missing = std::exchange(defined, function.symbol);
        } else if (!has(shared, function.name)) {
            names.old_and_new.emplace_back(defined, missing);
            std::swap(defined, missing);
        }
        data.add("names", TemplateData().set("missing", missing).set("defined", defined));
    }
    if (artifact.sealed && artifact.cargo_name() != artifact.name) {
        const auto rename = [&](const std::string& helper) {
            return names.old_and_new.emplace_back(helper, artifact.cargo_name() + helper.substr(artifact.name.size()))
                .second;
        };
        for (const auto& helper : public_helpers(artifact))
            data.add("names", TemplateData().set("missing", helper).set("defined", rename(helper)));
        std::ranges::for_each(private_helpers(artifact), rename);
    }
    names.assembly = render_template("runtime/plain_names.s", data);
    return names;
}

}  // namespace cudapack
