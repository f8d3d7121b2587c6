#include <fmt/core.h>

#include "cudapack/base/path.hpp"
#include "cudapack/base/quote.hpp"
#include "cudapack/base/templates.hpp"
#include "cudapack/plan/planner.hpp"

namespace cudapack {
namespace {

/// Compile, device link, choose the exports, seal, then archive and link.
class LibraryPlanner {
  public:
    LibraryPlanner(Planner& planner, const Configured& configured)
        : planner_(planner),
          configured_(configured),
          target_(configured.target),
          host_(configured.chain.host),
          compilations_(planner.compilations_for(configured)),
          spec_(planner.spec_for(configured, own().rdc)) {}

    void plan() {
        describe();
        compile_sources();
        if (target_.offload != Offload::none) plan_offload();
        if (own().rdc && (!device_objects_.empty() || !prebuilt_.empty())) plan_device_link();
        plan_exports();

        const std::string sealed = seal("sealed.o", uses_nvhpc());
        if (target_.makes_static) {
            const std::string archive = in_folder(file_name(spec_.artifact.files.at("static")));
            Action action = planner_.tool_action(configured_, "archive", file_name(archive),
                                                 {host_.archiver, "rcsD", archive, sealed}, {sealed}, archive);
            action.sharing = Sharing::everybody;
            planner_.add(std::move(action));
            planner_.publish(target_.name, archive, spec_.artifact.files.at("static"));
        }
        // nvc++ adds its start-up objects itself.
        const std::string for_shared = uses_nvhpc() ? seal("sealed-shared.o", false) : sealed;
        // Linked even if it is not wanted, since that is what finds an unresolved symbol.
        const std::string shared = in_folder("lib" + target_.name + ".so");
        link_shared(for_shared, shared, {"@" + in_folder(step_file::run_path_arguments)});
        if (target_.makes_shared) planner_.publish(target_.name, shared, spec_.artifact.files.at("shared"));
        if (planner_.settings.for_package)
            link_shared(for_shared, packaged_library(planner_.settings, target_.name), package_flags());
    }

  private:
    [[nodiscard]] const Compilation& own() const { return compilations_.front(); }
    [[nodiscard]] std::string in_folder(std::string_view name) const { return path_join(spec_.folder, name); }
    [[nodiscard]] bool uses_nvhpc() const {
        return target_.offload != Offload::none && configured_.chain.offload.is_nvhpc;
    }

    [[nodiscard]] Strings toolkit_first_on_path() const {
        return {"PATH=" + parent_of(configured_.chain.toolkit.fatbinary) + ":" + parent_of(host_.linker) +
                ":/usr/bin:/bin"};
    }

    void describe() {
        Artifact& artifact = spec_.artifact;
        if (target_.makes_static) artifact.files["static"] = "lib/lib" + target_.name + ".a";
        if (target_.makes_shared) artifact.files["shared"] = "lib/lib" + target_.name + ".so";
        artifact.late_link = target_.late_link;
        artifact.finds_kernels = target_.late_link;
        artifact.offload = target_.offload == Offload::none      ? ""
                           : target_.offload == Offload::openacc ? "openacc"
                                                                 : "openmp";
        for (const auto& compilation : compilations_) {
            const Target& owner = compilation.owner.target;
            artifact.finds_kernels = artifact.finds_kernels || owner.has_source(Language::ptx);
            append_new(spec_.links, owner.links);
            append_new(spec_.link_dirs, owner.link_dirs);
            append_new(prebuilt_, owner.prebuilt);
        }
        spec_.toolkit_dirs = configured_.chain.toolkit.library_dirs;
        spec_.stub_dirs = configured_.chain.toolkit.stub_dirs;
        spec_.system_dirs = host_.library_dirs;
        spec_.library_dir = path_join(planner_.settings.out_dir, "lib");
        spec_.shared_cudart = target_.shared_cudart;
        spec_.links_where = target_.location_of("links");
    }

    void compile_sources() {
        for (const auto& compilation : compilations_) {
            for (const auto& source : compilation.owner.target.sources) {
                const std::string object = planner_.compile(compilation, source);
                const bool has_device_code =
                    language_of(source) == Language::cuda || language_of(source) == Language::ptx;
                const bool is_own = &compilation == &own();
                (is_own ? spec_.objects : spec_.other_objects).push_back(object);
                if (has_device_code) device_objects_.push_back(object);
                if (language_of(source) == Language::c) spec_.c_objects.insert(object);
                if (language_of(source) == Language::ptx) spec_.foreign_ptx.push_back(source);
                // Objects with directives stay out of nvcc's device link, which would leave their images undefined.
                (is_own && !has_device_code && target_.offload != Offload::none ? offload_objects_ : merged_)
                    .push_back(object);
            }
        }
        if (spec_.artifact.finds_kernels) {
            const std::string object = compile_helper("anchor.cu", "anchor.cu");
            device_objects_.push_back(object);
            merged_.push_back(object);
        }
        append(spec_.other_objects, prebuilt_);
    }

    /// A source of ours that is compiled as the user's are, but without their flags.
    std::string compile_helper(const std::string& name, const std::string& from_template) {
        const std::string source = planner_.write(
            in_folder(name), render_template("runtime/" + from_template, TemplateData().set("name", target_.name)));
        Configured plain = configured_;
        plain.target = {.name = target_.name, .offload = target_.offload};
        plain.flag_files.clear();
        const Compilation compilation{plain, configured_, planner_.settings, {}, true, spec_.folder};
        std::string object = in_folder(stem_of(name) + ".o");
        const bool is_cuda = language_of(name) == Language::cuda;
        Strings argv =
            is_cuda ? nvcc_call(compilation, NvccInput::device_code).argv : host_call(compilation, Language::c);
        append(argv, is_cuda ? gencode_for_compile(configured_.archs, false) : Strings());
        append(argv, {is_cuda ? "-dc" : "-c", source, "-o", object});
        Action action = planner_.tool_action(configured_, "compile", name + " (" + target_.name + ")", std::move(argv),
                                             {source}, object);
        action.sharing = planner_.settings.staged ? own().sharing() : Sharing::this_folder;
        action.unit_name = "cudapack/" + name;
        if (is_cuda && planner_.settings.staged) action.scratch = object + ".stages";
        planner_.add(std::move(action));
        spec_.other_objects.push_back(object);
        return object;
    }

    void plan_offload() {
        const OffloadCompiler& compiler = configured_.chain.offload;
        spec_.offload_objects = offload_objects_;
        offload_objects_.push_back(compile_helper("on_gpu.c", spec_.artifact.offload + "_probe.c"));
        if (compiler.is_nvhpc) {
            append(merged_, offload_objects_);
            spec_.offload_dryrun = {compiler.cxx, "-dryrun"};
            append(spec_.offload_dryrun, nvhpc_target_flags(configured_));
            append(spec_.offload_dryrun, {offload_objects_.back(), "-o", in_folder("probe")});
            spec_.forbids_pointers = asks_for_managed_memory(target_) && !target_.allow_managed;
            return;
        }
        // Debian's crtoffloadtable.o is not position independent, so GCC is shown one that is.
        const std::string table_source =
            planner_.write(in_folder("crtoffloadtable.c"), render_template("runtime/offload_table.c", {}));
        const std::string table = in_folder("offload/crtoffloadtable.o");
        planner_.add(planner_.tool_action(configured_, "compile", "the offload table (" + target_.name + ")",
                                          {compiler.cc, "-x", "c", "-fPIC", "-c", table_source, "-o", table},
                                          {table_source}, table));
        // GCC makes the GPU image when it links, and no other linker would.
        const std::string list = planner_.write(in_folder("offload.rsp"), response_file(offload_objects_));
        const std::string linked = in_folder("offload.o");
        Action action = planner_.tool_action(
            configured_, "offload-link", target_.name,
            {compiler.cc, "-r", "-nostdlib", "-fPIC", "-flinker-output=nolto-rel", "-B" + parent_of(table) + "/",
             "-foffload=nvptx-none", gcc_offload_options(configured_), compiler.table_begin, "@" + list,
             compiler.table_end, "-o", linked},
            offload_objects_, linked);
        append(action.inputs, {table, list});
        action.environment = toolkit_first_on_path();  // GCC checks its PTX with whichever ptxas it finds
        planner_.add(std::move(action));
        spec_.offload_link = linked;
        spec_.other_objects.push_back(linked);
        merged_.push_back(linked);
    }

    void plan_device_link() {
        // The link depends on the objects' device code alone, so an edit to host code does not repeat it.
        const std::string list = planner_.write(in_folder("device-objects"), join(device_objects_, "\n") + "\n");
        const std::string digest = list + ".digest";
        planner_.add(planner_.step_action("digest", target_.name, list, device_objects_, {digest}));

        Strings mode = gencode_for_link(configured_.archs);
        mode.emplace_back("-dlink");
        Strings inputs = prebuilt_;
        inputs.push_back(digest);
        if (own().lto()) mode.emplace_back("-dlto");
        const Toolkit& toolkit = configured_.chain.toolkit;
        const bool moves_nvvm = own().lto() && !toolkit.misplaced_nvvm.empty();
        if (moves_nvvm) {
            // nvlink looks for libnvvm beside libdevice's folder, which can be named only if nvcc's profile is not
            // used.
            inputs.push_back(in_folder("nvvm/lib64/libnvvm.so"));
            planner_.add(planner_.tool_action(
                configured_, "locate", "libnvvm (" + target_.name + ")",
                {planner_.settings.cudapack, "step", "symlink", toolkit.misplaced_nvvm, inputs.back()}, {},
                inputs.back()));
            append(mode, {"--dont-use-profile", "--libdevice-directory", in_folder("nvvm/lib64")});
            for (const auto& folder : toolkit.include_dirs) mode.push_back("-I" + folder);
        }
        // Otherwise nvlink drops the kernels that no host code launches.
        if (spec_.artifact.finds_kernels) mode.emplace_back("-Xnvlink=--ignore-host-info");
        Strings files = device_objects_;
        append(files, prebuilt_);
        spec_.device_link = in_folder("device-link.o");
        Action action = planner_.device_link(own(), target_.name, mode, files, spec_.device_link);
        append(action.inputs, inputs);
        if (moves_nvvm) action.environment = toolkit_first_on_path();
        if (planner_.settings.staged) action.scratch = spec_.device_link + ".stages";
        planner_.add(std::move(action));
        spec_.other_objects.push_back(spec_.device_link);
        merged_.push_back(spec_.device_link);
    }

    void plan_exports() {
        Strings inputs = spec_.objects;
        append(inputs, spec_.other_objects);
        Strings outputs = planner_.generated_files(spec_);
        for (const auto name :
             {step_file::glue, step_file::merge_arguments, step_file::startup_objects, step_file::global_symbols,
              step_file::link_arguments, step_file::run_path_arguments, step_file::library_stamps}) {
            outputs.push_back(in_folder(name));
        }
        Action step =
            planner_.step_action("export", target_.name, planner_.write(in_folder("spec.json"), to_json_text(spec_)),
                                 std::move(inputs), std::move(outputs));
        step.depfile = in_folder(step_file::depfile);
        step.reads_libraries = true;
        step.tools = Hasher().field("cudapack", step.tools).field("tools", configured_.tools).digest();
        planner_.allow_verdicts(step, own(), false, {});
        planner_.add(std::move(step));

        const std::string glue = in_folder("glue.o");
        Action compile = planner_.tool_action(
            configured_, "compile", "the checked calls (" + target_.name + ")",
            {host_.cxx, "-std=c++17", "-O1", "-fPIC", "-w", "-c", in_folder(step_file::glue), "-o", glue},
            {in_folder(step_file::glue)}, glue);
        compile.sharing = Sharing::everybody;
        planner_.add(std::move(compile));
        merged_.push_back(glue);
        append(merged_, prebuilt_);
    }

    /// Makes one object of everything, in which only the exports are global.
    std::string seal(const std::string& name, bool with_startup_objects) {
        std::string sealed = in_folder(name);
        const std::string merged = sealed + ".merged";
        Strings lists = {planner_.write(in_folder("objects.rsp"), response_file(merged_)),
                         in_folder(step_file::merge_arguments)};
        if (with_startup_objects) lists.push_back(in_folder(step_file::startup_objects));
        Action merge = planner_.tool_action(
            configured_, "merge", target_.name,
            {host_.linker, "-r", "--force-group-allocation", "-z", "noexecstack", "-o", merged}, merged_, merged);
        for (const auto& list : lists) merge.argv.push_back("@" + list);
        append(merge.inputs, lists);
        merge.inputs.push_back(in_folder(step_file::library_stamps));
        planner_.add(std::move(merge));

        const std::string globals = in_folder(step_file::global_symbols);
        Strings argv = {host_.objcopy, "--keep-global-symbols=" + globals, "--remove-section=.llvm_addrsig"};
        if (std::none_of(compilations_.begin(), compilations_.end(),
                         [](const auto& c) { return c.keeps_debug_info(); }))
            argv.emplace_back("--strip-debug");
        if (target_.offload != Offload::none && !uses_nvhpc()) {
            // A GCC that links the library later must not take these for its own offload code.
            append(argv,
                   {"--remove-section=.gnu.offload_lto_*", "--rename-section=.gnu.offload_funcs=.data.offload_funcs",
                    "--rename-section=.gnu.offload_vars=.data.offload_vars"});
        }
        append(argv, {merged, sealed});
        planner_.add(
            planner_.tool_action(configured_, "seal", target_.name, std::move(argv), {merged, globals}, sealed));
        return sealed;
    }

    void link_shared(const std::string& sealed, const std::string& output, const Strings& flags) {
        Strings argv = {uses_nvhpc() ? configured_.chain.offload.cxx : host_.cxx, "-shared"};
        if (uses_nvhpc()) append(argv, nvhpc_target_flags(configured_));
        append(argv, {"-o", output, sealed, "-Wl,-soname," + file_name(output), "-Wl,--no-undefined", "-Wl,-Bsymbolic",
                      "-Wl,--as-needed", "-Wl,-z,text", "-Wl,--exclude-libs,ALL", "-Wl,--enable-new-dtags",
                      "@" + in_folder(step_file::link_arguments)});
        append(argv, flags);
        const Strings inputs = {sealed, in_folder(step_file::link_arguments), in_folder(step_file::run_path_arguments),
                                in_folder(step_file::library_stamps)};
        Action action = planner_.tool_action(configured_, "link", relative_to(output, spec_.folder), std::move(argv),
                                             inputs, output);
        action.sharing = Sharing::everybody;
        planner_.add(std::move(action));
        planner_.require(output);
    }

    /// A packaged library brings its own C++ runtime, and finds the toolkit's libraries beside it or in NVIDIA's
    /// wheels.
    [[nodiscard]] Strings package_flags() const {
        Strings folders = {"$ORIGIN"};
        const int major = configured_.chain.toolkit.version[0];
        const std::string own_folders =
            major >= 13 ? "cu" + std::to_string(major)
                        : "cublas cuda_nvrtc cuda_runtime cufft curand cusolver cusparse npp nvjitlink nvjpeg";
        for (const auto& name : split(own_folders + " cudnn nccl", " "))
            folders.push_back("$ORIGIN/../nvidia/" + name + "/lib");
        Strings flags = {"-Wl,-rpath," + join(folders, ":")};
        if (!uses_nvhpc()) append(flags, {"-static-libstdc++", "-Wl,--gc-sections"});
        return flags;
    }

    Planner& planner_;
    const Configured& configured_;
    const Target& target_;
    const HostCompiler& host_;
    std::vector<Compilation> compilations_;
    StepSpec spec_;
    Strings device_objects_;
    Strings offload_objects_;
    Strings prebuilt_;
    Strings merged_;
};

}  // namespace

void plan_library(Planner& planner, const Configured& configured) { LibraryPlanner(planner, configured).plan(); }

void plan_device_library(Planner& planner, const Configured& configured) {
    const Target& target = configured.target;
    const Compilation own = planner.compilations_for(configured).front();
    StepSpec spec = planner.spec_for(configured, true);
    for (const auto& source : target.sources) spec.objects.push_back(planner.compile(own, source));

    // Not sealed: whoever takes this archive does the device link.
    const std::string list = planner.write(spec.folder + "/objects.rsp", response_file(spec.objects));
    const std::string name = "lib" + target.name + "_device.a";
    const std::string raw = spec.folder + "/objects.a";
    const std::string archive = spec.folder + "/" + name;
    Action collect = planner.tool_action(configured, "archive", name,
                                         {configured.chain.host.archiver, "rcsD", raw, "@" + list}, spec.objects, raw);
    collect.inputs.push_back(list);
    planner.add(std::move(collect));
    Strings argv = {configured.chain.host.objcopy, "-D", raw, archive};
    if (!own.keeps_debug_info()) argv.emplace_back("--strip-debug");
    planner.add(planner.tool_action(configured, "strip", name, std::move(argv), {raw}, archive));

    spec.artifact.files["device"] = "lib/" + name;
    planner.publish(target.name, archive, "lib/" + name);
    planner.write(planner.generated_files(spec).at(0), to_json_text(spec.artifact));
}

}  // namespace cudapack
