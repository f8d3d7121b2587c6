#include <utility>

#include "cudapack/base/path.hpp"
#include "cudapack/base/quote.hpp"
#include "cudapack/base/templates.hpp"
#include "cudapack/model/description.hpp"
#include "cudapack/plan/link_planner.hpp"
#include "cudapack/tools/elf_link.hpp"
#include "cudapack/tools/nvhpc.hpp"

namespace cudapack {
namespace {

/// Compile, device link, choose the exports, seal, then archive and link.
class LibraryPlanner : LinkPlanner {
  public:
    LibraryPlanner(Planner& planner, const Configured& configured)
        : LinkPlanner(planner, configured), files_(ExportSpec{.folder = folder_}.files()) {}

    void plan() {
        describe();
        list_libraries();
        compile_sources();
        if (target_.offload != Offload::none) plan_offload();
        plan_device_link();
        plan_hollowing();
        plan_exports();
        if (planner_.settings.is_for_cargo && !target_.makes_static) plan_claim_for_cargo();
        if (!target_.link.is_sealed) return plan_unsealed();
        append(merged_, inputs_.prebuilt);

        const std::string sealed = seal("sealed.o", uses_nvhpc());
        if (target_.makes_static) plan_archive(sealed);
        // nvc++ adds its start-up objects itself.
        const std::string for_shared = uses_nvhpc() ? seal("sealed-shared.o", false) : sealed;
        // Linked even if it is not wanted, since that is what finds an unresolved symbol.
        const std::string shared = in_folder(Platform::shared_name(target_.name));
        link_shared({.objects = {for_shared}, .output = shared, .run_path_file = files_.run_path_arguments}, false);
        if (target_.makes_shared) planner_.publish(target_.name, shared, inputs_.artifact.files.at("shared"));
        if (planner_.settings.packaging != Packaging::none) link_for_package(for_shared);
    }

  private:
    void describe() {
        Artifact& artifact = inputs_.artifact;
        if (target_.makes_static) artifact.files["static"] = "lib/" + Platform::archive_name(target_.name);
        if (target_.makes_shared) artifact.files["shared"] = "lib/" + Platform::shared_name(target_.name);
        artifact.late_link = target_.link.late_link;
        artifact.finds_kernels =
            target_.link.late_link || std::ranges::any_of(compilations_, [](const Compilation& one) {
                return one.owner.target.has_source(Language::ptx);
            });
        artifact.offload = target_.offload == Offload::none      ? ""
                           : target_.offload == Offload::openacc ? "openacc"
                                                                 : "openmp";
    }

    void plan_offload() {
        const OffloadCompiler& compiler = configured_.chain.offload;
        const std::string probe = compile_helper("on_gpu.c", inputs_.artifact.offload + "_probe.c");
        Strings objects = inputs_.offload.objects;
        objects.push_back(probe);
        if (compiler.is_nvhpc) {
            append(merged_, objects);
            inputs_.offload.dryrun = nvhpc_dryrun(own().job(), probe, in_folder("probe"));
            inputs_.offload.dryrun_input = probe;
            inputs_.offload.forbids_pointers =
                configured_.flags.effects.asks_for_managed_memory && !target_.allow_managed;
            return;
        }
        const std::string table_source = planner_.write(in_folder("crtoffloadtable.c"), glue_file("offload_table.c"));
        const std::string table = in_folder("offload/crtoffloadtable.o");
        planner_.add(planner_.tool_action(configured_, "compile", "the offload table (" + target_.name + ")",
                                          offload_table_compile(compiler, table_source, table), {table_source}, table));
        const std::string list = planner_.write(in_folder("offload.rsp"), response_file(objects));
        const std::string linked = in_folder("offload.o");
        Action action = planner_.tool_action(configured_, "offload-link", target_.name,
                                             offload_link(own().job(), table, list, linked), objects, linked);
        append(action.inputs, {table, list});
        action.environment = toolkit_first_on_path();  // GCC checks its PTX with whichever ptxas it finds
        planner_.add(std::move(action));
        inputs_.offload.gcc_link = linked;
        inputs_.other_objects.push_back(linked);
        merged_.push_back(linked);
    }

    void plan_hollowing() {
        hollowing_ = hollowing_of(planner_.settings, target_.name);
        Strings whole = device_objects_;
        append_new(whole, inputs_.whole_program_objects);
        append_new(whole, standing_alone_);
        if (!inputs_.device_link.empty()) append_new(whole, {inputs_.device_link});
        if (whole.empty()) return;
        const std::set<std::string> checked(inputs_.whole_program_objects.begin(), inputs_.whole_program_objects.end());
        for (const auto& path : whole)
            hollowing_.objects.push_back({path, relative_to(path, parent_of(folder_.path)),
                                          checked.contains(path) ? inputs_.own.sources.at(path) : ""});
        Action step = planner_.spec_action(hollowing_, target_.name, hollowing_.path(), whole,
                                           {hollowing_.host_digest(), hollowing_.device_digest()});
        if (!std::exchange(inputs_.whole_program_objects, {}).empty()) planner_.allow_rdc_verdict(step, own());
        planner_.add(std::move(step));
    }

    /// For what reads no device code: the digest of the host code stands for the objects that have some.
    [[nodiscard]] Strings host_inputs(Strings objects) const {
        std::set<std::string> hollowed;
        for (const auto& object : hollowing_.objects) hollowed.insert(object.path);
        if (std::erase_if(objects, [&](const auto& path) { return hollowed.contains(path); }) > 0)
            objects.push_back(hollowing_.host_digest());
        return objects;
    }

    /// `command` is given the sealed object with its device code.
    Action on_whole_object(const std::string& step, const std::string& sealed, const std::string& output,
                           const std::function<Strings(const std::string&)>& command) {
        Action action{.inputs = {sealed}};
        const std::string whole = hollowing_.objects.empty() ? sealed : output + ".parts/" + file_name(sealed);
        if (whole != sealed) action = filling(step, hollowing_, sealed, whole);
        append(action.argv, command(whole));
        action = planner_.tool_action(configured_, "", relative_to(output, folder_.path), action.argv, action.inputs,
                                      output);
        action.recipe = planner_.settings.cudapack_identity;
        action.sharing = Sharing::everybody;
        action.only_copies = true;
        return action;
    }

    void plan_archive(const std::string& sealed) {
        const std::string archive = in_folder(Platform::archive_name(target_.name));
        Action action = on_whole_object("fill", sealed, archive,
                                        [&](const std::string& whole) { return archive_call(host_, whole, archive); });
        action.verb = "archive";
        action.appends = true;
        planner_.add(std::move(action));
        planner_.publish(target_.name, archive, inputs_.artifact.files.at("static"));
        if (planner_.settings.is_for_cargo) plan_archives_for_cargo(archive);
    }

    [[nodiscard]] std::string cargo_archive(const std::string& library) const {
        return path_join(cargo_folder(planner_.settings), Platform::archive_name(library));
    }

    void add_archiving(const std::string& verb, Strings argv, Strings inputs, const std::string& output) {
        Action action =
            planner_.tool_action(configured_, verb, file_name(output), std::move(argv), std::move(inputs), output);
        action.appends = true;
        planner_.add(std::move(action));
        planner_.require(output);
    }

    void plan_archives_for_cargo(const std::string& archive) {
        const std::string prefixed = cargo_archive(prefixed_library(inputs_.artifact.cargo_name()));
        const std::string plain_names = cargo_archive(plain_names_library(inputs_.artifact.cargo_name()));
        const std::string object = assemble(files_.plain_names, "plain-names.o");
        add_archiving("prefix", rename_symbols_call(host_, files_.prefixing_arguments, archive, prefixed),
                      {files_.prefixing_arguments, archive}, prefixed);
        add_archiving("archive", archive_call(host_, object, plain_names), {object}, plain_names);
    }

    void plan_claim_for_cargo() {
        const std::string text = render_template("runtime/claim.s", TemplateData().set("name", target_.name));
        const std::string object = assemble(planner_.write(in_folder("claim.s"), text), "claim.o");
        const std::string archive = cargo_archive(claim_library(inputs_.artifact.cargo_name()));
        add_archiving("archive", archive_call(host_, object, archive), {object}, archive);
    }

    void plan_exports() {
        Strings outputs = planner_.generated_files(configured_, inputs_.artifact, folder_);
        append(outputs, files_.all());
        const ExportSpec spec{inputs_, folder_, path_join(planner_.settings.out_dir, "lib")};
        Strings inputs = host_inputs(all_objects());
        inputs.push_back(planner_.plan_comments(own(), folder_));
        Action step =
            reading_symbols(planner_.spec_action(spec, target_.name, in_folder("spec.json"), inputs, outputs));
        if (target_.has_source(Language::cuda) || target_.has_source(Language::cxx) || target_.has_source(Language::c))
            planner_.ask_about_interface(step, target_,
                                         {std::string(verdict::constructors), std::string(verdict::types)});
        planner_.add(std::move(step));
        merged_.push_back(compile_glue(files_.glue, "the checked calls"));
    }

    std::string compile_glue(const std::string& source, const std::string& subject) {
        std::string object = in_folder(stem_of(source) + ".o");
        Action compile = planner_.tool_action(configured_, "compile", subject + " (" + target_.name + ")",
                                              glue_compile(host_, configured_.flags, source, object), {source}, object);
        compile.sharing = Sharing::everybody;
        planner_.add(std::move(compile));
        return object;
    }

    /// The objects stay as they are, so a linker takes only those that it needs.
    void plan_unsealed() {
        merged_.push_back(assemble(files_.plain_names, "plain-names.o"));
        const std::string list = planner_.write(in_folder("objects.rsp"), response_file(merged_));
        Strings inputs = merged_;
        append(inputs, inputs_.prebuilt);
        append(inputs, {list, files_.library_stamps});
        const auto add = [&](Action action) {
            append(action.inputs, inputs);
            if (!inputs_.own.constructors.empty())
                planner_.ask_about_interface(action, target_, {std::string(constructor_prefix)});
            planner_.add(std::move(action));
        };
        const auto link = [&](const std::string& output, Strings run_path) {
            const SharedLink shared{.objects = {"@" + list},
                                    .output = output,
                                    .soname = file_name(output),
                                    .libraries = files_.link_arguments,
                                    .run_path_file = files_.run_path_arguments,
                                    .run_path = std::move(run_path),
                                    .is_sealed = false};
            Strings read = configured_.flags.files;
            append(read, {files_.link_arguments, files_.run_path_arguments});
            add(planner_.tool_action(configured_, "link", relative_to(output, folder_.path),
                                     shared_link_call(own().job(), shared), read, output));
            require_shared(output);
        };
        if (target_.makes_static) add(gathering(list));
        if (planner_.settings.packaging != Packaging::none)
            link(packaged_library(planner_.settings, target_.name), packaged_run_path(1));
        if (!target_.makes_shared) return;
        link(in_folder(Platform::shared_name(target_.name)), {});
        planner_.publish(target_.name, in_folder(Platform::shared_name(target_.name)),
                         inputs_.artifact.files.at("shared"));
    }

    /// Archives the listed objects, with the members of the static libraries that they need.
    Action gathering(const std::string& list) {
        const std::string archive = in_folder(Platform::archive_name(target_.name));
        const std::string parts = archive + ".parts";
        Action action =
            planner_.step_action("gather", file_name(archive), files_.archives, {files_.sealing_arguments}, {archive});
        const Sealing renaming{.arguments = files_.sealing_arguments, .keeps_debug_info = keeps_debug_info()};
        for (const auto& words :
             {Strings{parts}, archive_lists_call(host_, {list, gathered_list(parts)}, parts + "/all.a"), Strings{"--"},
              seal_call(host_, renaming, parts + "/all.a", archive)})
            append(action.argv, words);
        action.verb = "archive";
        action.origin.target = target_.name;
        action.recipe = std::exchange(action.tools, configured_.tools);
        action.updates_outputs = false;
        planner_.publish(target_.name, archive, inputs_.artifact.files.at("static"));
        return action;
    }

    std::string assemble(const std::string& source, const std::string& name) {
        std::string object = in_folder(name);
        planner_.add(planner_.tool_action(configured_, "assemble", file_name(object),
                                          assemble_call(host_, configured_.flags, source, object), {source}, object));
        return object;
    }

    /// Makes one object of everything, in which only the exports are global.
    std::string seal(const std::string& name, bool with_startup_objects) {
        std::string sealed = in_folder(name);
        const std::string parts = sealed + ".parts";
        std::map<std::string, std::string> copies;
        for (const auto& object : hollowing_.objects) copies[object.path] = path_join(parts, object.name);
        Strings objects = merged_;
        for (auto& path : objects) path = copies.contains(path) ? copies.at(path) : path;
        Strings lists = {planner_.write(sealed + ".rsp", response_file(objects)), files_.merge_arguments};
        if (with_startup_objects) lists.push_back(files_.startup_objects);
        const Sealing sealing{files_.global_symbols, files_.sealing_arguments, keeps_debug_info(),
                              target_.offload != Offload::none && !uses_nvhpc()};
        Strings inputs = host_inputs(merged_);
        append(inputs, lists);
        append(inputs, {files_.library_stamps, sealing.global_symbols, sealing.arguments});
        Action action =
            planner_.step_action("seal", relative_to(sealed, parent_of(folder_.path)),
                                 planner_.write(hollowing_.path(), spec_text(hollowing_)), inputs, {sealed});
        const std::string merged = parts + "/merged.o";
        Strings flags;
        for (const auto& compilation : compilations_) append(flags, compilation.owner.flags.link.merge);
        for (const auto& words : {Strings{parts}, merge_call(host_, flags, lists, keeps_debug_info(), merged),
                                  Strings{"--"}, seal_call(host_, sealing, merged, sealed)})
            append(action.argv, words);
        action.origin.target = target_.name;
        action.recipe = std::exchange(action.tools, configured_.tools);
        action.updates_outputs = false;
        planner_.add(std::move(action));
        return sealed;
    }

    /// An interpreter, or an old system, may have an older C++ runtime than the compiler's.
    void link_shared(SharedLink link, bool is_for_interpreter) {
        if ((is_for_interpreter || !target_.toolchain.glibc.empty()) && !uses_nvhpc()) allow_own_cxx_runtime(link);
        const std::string output = link.output;
        // A sealed object's symbols are weak or strong, as an archive's must be. Only where it shares some with other
        // libraries can the shared object need more.
        const bool shares_symbols = !inputs_.search.links.empty();
        if (shares_symbols) link.output += ".linked";
        link.soname = file_name(output);
        link.replaceable_symbols = files_.replaceable_symbols;
        link.libraries = files_.link_arguments;
        const std::string subject = relative_to(output, folder_.path);
        Action action =
            on_whole_object("fill-and-link", std::string(link.objects[0]), link.output, [&](const std::string& whole) {
                link.objects[0] = whole;
                return shared_link_call(own().job(), link);
            });
        action.verb = "link";
        action.subject = target_.makes_shared || is_for_interpreter ? subject : target_.name + ", to check its symbols";
        action.inputs.insert(action.inputs.end(), link.objects.begin() + 1, link.objects.end());
        append(action.inputs, configured_.flags.files);
        append(action.inputs, {files_.link_arguments, files_.run_path_arguments, files_.library_stamps,
                               files_.replaceable_symbols, files_.cxx_runtime_arguments});
        // A constructor may be declared, and defined in none of the sources.
        if (!inputs_.own.constructors.empty())
            planner_.ask_about_interface(action, target_, {std::string(constructor_prefix)});
        planner_.add(std::move(action));
        if (shares_symbols) {
            const std::string& list = files_.unique_symbols;
            Action unify = planner_.tool_action(
                configured_, "unify", subject, {planner_.settings.cudapack, "step", "unify", list, link.output, output},
                {list, link.output}, output);
            unify.tools = planner_.settings.cudapack_identity;
            planner_.add(std::move(unify));
        }
        require_shared(output);
    }

    void link_for_package(const std::string& sealed) {
        const SharedLink link{.objects = {sealed},
                              .output = packaged_library(planner_.settings, target_.name),
                              .run_path = packaged_run_path(1)};
        link_shared(link, planner_.settings.packaging == Packaging::for_interpreters);
    }

    void allow_own_cxx_runtime(SharedLink& link) {
        const std::string source = planner_.write(in_folder("exceptions.cpp"), glue_file("exceptions.cpp"));
        link.objects.push_back(compile_glue(source, "support for C++ exceptions"));
        link.cxx_runtime = files_.cxx_runtime_arguments;
    }

    ExportSpec::Files files_;
    HollowSpec hollowing_;
};

}  // namespace

void plan_library(Planner& planner, const Configured& configured) { LibraryPlanner(planner, configured).plan(); }

void plan_device_library(Planner& planner, const Configured& configured) {
    const Target& target = configured.target;
    const HostCompiler& host = configured.chain.host;
    const Compilation own = compilations_for(configured, planner.input).front();
    const DescriptionFolder folder{target_folder(planner.settings, target.name)};
    Strings objects;
    for (const auto& unit : own.units()) objects.push_back(planner.compile(own, unit));

    // Not sealed: whoever takes this archive does the device link.
    const std::string list = planner.write(folder.path + "/objects.rsp", response_file(objects));
    const std::string name = Platform::archive_name(target.name + "_device");
    const std::string raw = folder.path + "/objects.a";
    const std::string archive = folder.path + "/" + name;
    Action collect =
        planner.tool_action(configured, "archive", name, archive_lists_call(host, {list}, raw), objects, raw);
    collect.inputs.push_back(list);
    collect.appends = true;
    planner.add(std::move(collect));
    planner.add(planner.tool_action(configured, "strip", name,
                                    copy_archive_call(host, own.keeps_debug_info(), raw, archive), {raw}, archive));

    Artifact artifact = planner.artifact_for(configured, true);
    artifact.files["device"] = "lib/" + name;
    planner.publish(target.name, archive, "lib/" + name);
    planner.generated_files(configured, artifact, folder);
    planner.write(folder.generated(artifact.files.at("json")), to_json_text(artifact));
}

}  // namespace cudapack
