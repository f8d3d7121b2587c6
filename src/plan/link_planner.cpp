#include "cudapack/plan/link_planner.hpp"

#include "cudapack/base/embedded.hpp"
#include "cudapack/model/nvidia.hpp"

namespace cudapack {

LinkPlanner::LinkPlanner(Planner& planner, const Configured& configured)
    : planner_(planner),
      configured_(configured),
      target_(configured.target),
      host_(configured.chain.host),
      compilations_(compilations_for(configured, planner.input)),
      folder_{target_folder(planner.settings, target_.name)},
      inputs_{planner.artifact_for(configured, own().rdc), Planner::wanted_by(target_), planner.types_for(target_)} {
    inputs_.artifact.lto = own().lto;
}

std::string LinkPlanner::glue_file(const std::string& name) { return std::string(embedded_files().at("glue/" + name)); }

Strings LinkPlanner::toolkit_first_on_path() const {
    return {"PATH=" + parent_of(configured_.chain.toolkit.fatbinary) + ":" + parent_of(host_.linker) +
            ":/usr/bin:/bin"};
}

Action LinkPlanner::filling(const std::string& step, const HollowSpec& spec, const std::string& hollow,
                            const std::string& output) const {
    Action action =
        planner_.step_action(step, relative_to(output, parent_of(folder_.path)), spec.path(), {hollow}, {output});
    // The digest stands for the objects, and for the spec, which has the work folder's path.
    action.inputs = {hollow, spec.device_digest()};
    append(action.argv, {hollow, output});
    return action;
}

Strings LinkPlanner::all_objects() const {
    Strings objects = inputs_.own.objects;
    append(objects, inputs_.other_objects);
    append(objects, inputs_.prebuilt);
    return objects;
}

Strings LinkPlanner::packaged_run_path(size_t depth) const {
    std::string site_packages = "$ORIGIN/";
    for (size_t level = 0; level < depth; ++level) site_packages += "../";
    Strings folders = {"$ORIGIN"};
    for (const auto& folder : inputs_.search.link_dirs) {
        if (const std::string below = below_site_packages(folder); !below.empty())
            append_new(folders, {site_packages + below});
    }
    for (const auto& folder : nvidia_wheel_folders(configured_.chain.toolkit.version[0]))
        append_new(folders, {site_packages + folder});
    return folders;
}

void LinkPlanner::list_libraries() {
    LibrarySearch& search = inputs_.search;
    for (const auto& compilation : compilations_) {
        const Configured& owner = compilation.owner;
        append_new(search.links, owner.target.link.links);
        append_new(search.links, owner.flags.link.libraries);
        append_new(search.always_loaded, owner.flags.link.always_loaded);
        append_new(search.link_dirs, owner.target.link.link_dirs);
        append_new(search.link_dirs, owner.flags.link.folders);
        append_new(inputs_.prebuilt, owner.target.prebuilt);
        append_new(search.header_dirs, compilation.job().include_dirs);
    }
    const Toolkit& toolkit = configured_.chain.toolkit;
    search.static_cufft = toolkit.static_cufft;
    if (planner_.input.choices.needs_static_cufft.contains(target_.name)) {
        // Its kernels call the callbacks, so it joins the device link.
        inputs_.prebuilt.push_back(toolkit.static_cufft);
        std::erase_if(search.links, [](const auto& name) { return name == "cufft" || name == "cufft_static"; });
    }
    search.cxx_runtime = configured_.flags.link.cxx_runtime;
    append_new(search.header_dirs, toolkit.extra_include_dirs);
    append_new(search.header_dirs, toolkit.include_dirs);
    search.toolkit_dirs = toolkit.library_dirs;
    search.stub_dirs = toolkit.stub_dirs;
    search.system_dirs = host_.library_dirs;
    search.shared_cudart = target_.link.shared_cudart;
    search.imports = target_.link.imports;
    search.links_where = target_.location_of("links");
}

void LinkPlanner::compile_sources() {
    for (const auto& compilation : compilations_) {
        for (const auto& unit : compilation.units()) {
            const std::string object = planner_.compile(compilation, unit);
            const bool is_own = &compilation == &own();
            (is_own ? inputs_.own.objects : inputs_.other_objects).push_back(object);
            if (unit.has_device_code()) (unit.stands_alone ? standing_alone_ : device_objects_).push_back(object);
            inputs_.own.sources[object] = unit.source;
            if (is_own && !unit.needs_types && !compilation.job(unit).keeps_debug_info())
                inputs_.untyped_objects.push_back(object);
            if (unit.language == Language::ptx) inputs_.foreign_ptx.push_back(unit.source);
            // Objects with directives stay out of nvcc's device link, which would leave their images undefined.
            const bool has_directives = is_own && !unit.has_device_code() && target_.offload != Offload::none;
            (has_directives ? inputs_.offload.objects : merged_).push_back(object);
        }
    }
    if (inputs_.artifact.finds_kernels) {
        const std::string object = compile_helper("anchor.cu", "anchor.cu");
        device_objects_.push_back(object);
        merged_.push_back(object);
    }
    Strings& alone = inputs_.whole_program_objects = standing_alone_;
    if (own().rdc) return;
    append(alone, device_objects_);
    if (target_.link.rdc != Switch::automatic || alone.size() < 2) alone.clear();
}

std::string LinkPlanner::compile_helper(const std::string& name, const std::string& file) {
    const std::string source = planner_.write(in_folder(name), glue_file(file));
    const bool is_cuda = language_of(name) == Language::cuda;
    // All that nvc++ links must agree on its options for the GPU and the processor.
    const UserFlags& users = configured_.flags;
    const UserFlags plain =
        uses_nvhpc() && !is_cuda
            ? UserFlags{.host = users.host, .effects = {.names_a_processor = users.effects.names_a_processor}}
            : UserFlags{.host = users.glue};
    const CompileJob job{configured_.chain, plain, configured_.archs, {}, target_.offload, own().debug, true};
    std::string object = in_folder(stem_of(name) + ".o");
    Strings argv = is_cuda ? nvcc_plain_object(job, source, object).argv : host_compile(job, Language::c);
    if (!is_cuda) {
        argv.push_back(source);
        append(argv, output_arguments(object));
    }
    Action action = planner_.tool_action(configured_, "compile", name + " (" + target_.name + ")", std::move(argv),
                                         {source}, object);
    action.sharing = planner_.settings.staged ? sharing_of(own().job()) : Sharing::this_folder;
    action.split = {is_cuda && planner_.settings.staged ? object + ".stages" : "", "cudapack/" + name, host_.objcopy};
    planner_.add(std::move(action));
    inputs_.other_objects.push_back(object);
    return object;
}

void LinkPlanner::plan_device_link() {
    if (!own().rdc || (device_objects_.empty() && inputs_.prebuilt.empty())) return;
    // The link depends on the objects' device code alone, so an edit to host code does not repeat it.
    const std::string list = planner_.write(in_folder("device-objects"), join(device_objects_, "\n") + "\n");
    planner_.add(planner_.step_action("digest", target_.name, list, device_objects_, {digest_file(list)}));
    Strings inputs = inputs_.prebuilt;
    inputs.push_back(digest_file(list));

    DeviceLink link{.files = device_objects_,
                    .output = in_folder("device-link.o"),
                    .keeps_unused_kernels = inputs_.artifact.finds_kernels};
    append(link.files, inputs_.prebuilt);
    const std::string& nvvm = configured_.chain.toolkit.misplaced_nvvm;
    if (own().lto && !nvvm.empty()) {
        link.nvvm_folder = in_folder("nvvm/lib64");
        const std::string located = link.nvvm_folder + "/libnvvm.so";
        planner_.add(planner_.tool_action(configured_, "locate", "libnvvm (" + target_.name + ")",
                                          {planner_.settings.cudapack, "step", "symlink", nvvm, located}, {}, located));
        inputs.push_back(located);
    }
    Action action = planner_.device_link(own(), target_.name, link);
    append(action.inputs, inputs);
    if (!link.nvvm_folder.empty()) action.environment = toolkit_first_on_path();
    if (planner_.settings.staged) action.split = {.scratch = link.output + ".stages", .objcopy = host_.objcopy};
    planner_.allow_lto_verdict(action, own());
    planner_.add(std::move(action));
    inputs_.device_link = link.output;
    if (!inputs_.whole_program_objects.empty()) {
        inputs_.whole_program_objects.push_back(link.output);
        inputs_.own.sources[link.output] = "the files that are device-linked";
    }
    inputs_.other_objects.push_back(link.output);
    merged_.push_back(link.output);
}

Action LinkPlanner::reading_symbols(Action step) {
    step.origin.target = target_.name;
    step.discovery.depfile = folder_.depfile();
    step.discovery.reads_libraries = true;
    step.tools = Hasher().field("cudapack", step.tools).field("tools", configured_.tools).digest();
    planner_.allow_verdicts(step, own(), !inputs_.whole_program_objects.empty(), {});
    if ((target_.has_source(Language::cuda) || target_.has_source(Language::cxx)) &&
        !inputs_.search.static_cufft.empty() && target_.link.rdc != Switch::off)
        planner_.ask_about_interface(step, target_, {std::string(verdict::static_cufft)});
    return step;
}

void LinkPlanner::require_shared(const std::string& output) {
    planner_.require(output);
    const std::string subject = relative_to(output, folder_.path);
    if (target_.toolchain.glibc.empty()) return;
    const std::string stamp = output + ".floor";
    Action check = planner_.tool_action(
        configured_, "check", subject + " against glibc " + target_.toolchain.glibc,
        {planner_.settings.cudapack, "step", "floor", target_.toolchain.glibc, output, stamp}, {output}, stamp);
    check.tools = planner_.settings.cudapack_identity;
    planner_.add(std::move(check));
    planner_.require(stamp);
}

}  // namespace cudapack
