#include "cudapack/plan/plan.hpp"

#include "cudapack/base/embedded.hpp"
#include "cudapack/base/path.hpp"
#include "cudapack/driver/user_flags.hpp"
#include "cudapack/os/environment.hpp"
#include "cudapack/os/files.hpp"
#include "cudapack/plan/planner.hpp"
#include "unit/catch.hpp"

namespace cudapack {
namespace {

/// With a toolchain that is on no machine.
PlanInput plan_input_of(const std::vector<Target>& targets, const Platform& platform = {}) {
    Configuration configuration{.project = {.name = "demo", .targets = targets}};
    const Toolchain chain{platform,
                          {.nvcc = "nvcc",
                           .version = {13, 0},
                           .fatbinary = "fatbinary",
                           .has_nvvm = true,
                           .include_dirs = {"/cuda/include"},
                           .library_dirs = {"/cuda/lib"}},
                          {.cxx = "g++", .linker = "ld", .objcopy = "objcopy", .archiver = "ar"}};
    for (const auto& target : targets) {
        const auto flags =
            std::make_shared<const UserFlags>(read_user_flags(target, {[](const auto&) { return false; }, {}}));
        Configured configured{target, chain, with_ptx_fallback({{80}, {90}}), *flags};
        for (const auto& source : target.sources)
            configured.units.push_back({source, language_of(source), configured.archs, flags});
        configuration.targets.emplace(target.name, std::move(configured));
        if (target.kind != TargetKind::device) configuration.selected.push_back(target.name);
    }
    return {configuration, {.root = "/project", .out_dir = "out", .work_dir = "w", .cudapack = "cudapack"}};
}

/// With CUDAPACK_UPDATE_SNAPSHOTS=1, it writes the snapshot instead.
void check_snapshot(const std::string& name, const PlanInput& input) {
    std::string text;
    for (const auto& action : make_plan(input).actions) {
        if (action.writes_file()) continue;
        text += action.label() + (action.verdicts.empty() ? "" : ", which may give a verdict") + "\n    " +
                join(action.argv, " ") + "\n";
    }
    const std::string path = path_join(CUDAPACK_UNIT_FOLDER, "plan/snapshots/" + name + ".txt");
    if (!env("CUDAPACK_UPDATE_SNAPSHOTS").empty()) write_file(path, text);
    CHECK(text == read_file(path));
}

}  // namespace

TEST_CASE("a library's plan, before and after it is found to need separate compilation") {
    PlanInput input = plan_input_of(
        {{.name = "demo", .sources = {"a.cu", "b.cpp"}, .compile = {.standard = "c++17", .defines = {"N=1"}}}});
    check_snapshot("library", input);
    input.choices.revise("demo", "ptxas fatal: Unresolved extern function");
    check_snapshot("library_with_rdc", input);
    CHECK_THROWS(input.choices.revise("demo", "something else"));
}

TEST_CASE("a module's plan") {
    check_snapshot("module", plan_input_of({{.name = "demo", .kind = TargetKind::module, .sources = {"k.cu"}}}));
}

TEST_CASE("a package for another machine, with an old glibc") {
    const Platform other{Platform::native_machine() == "x86_64" ? "aarch64" : "x86_64", {2, 28}};
    PlanInput input = plan_input_of({{.name = "demo", .sources = {"a.c"}, .toolchain = {.glibc = "2.28"}}}, other);
    input.settings.packaging = Packaging::for_interpreters;
    check_snapshot("cross_package", input);
}

TEST_CASE("targets share a device library's objects, and every file has one maker that comes before its readers") {
    const Target shared{.name = "shared", .kind = TargetKind::device, .sources = {"s.cu"}};
    const auto user = [](const char* name) {
        return Target{.name = name, .sources = {"a.cu"}, .deps = {"shared"}, .link = {.lto = Switch::off}};
    };
    const Plan plan = make_plan(plan_input_of({user("left"), user("right"), shared}));
    CHECK(std::ranges::count_if(plan.actions, [](const Action& action) { return has(action.inputs, "s.cu"); }) == 1);
    std::set<std::string> made;
    for (const auto& action : plan.actions) {
        for (const auto& input : action.inputs) CHECK(made.contains(input) == input.starts_with("w/"));
        for (const auto& output : action.outputs) CHECK((made.insert(output).second || output.starts_with("out/")));
    }
    CHECK(has(plan.published, "out/" + call_path_file()));
}

TEST_CASE("two different actions cannot have one id") {
    const PlanInput input = plan_input_of({});
    Planner planner(input);
    planner.write("file", "text");
    CHECK_NOTHROW(planner.write("file", "text"));
    CHECK_THROWS(planner.write("file", "other text"));
}

}  // namespace cudapack
