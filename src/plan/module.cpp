#include <fmt/core.h>

#include "cudapack/base/error.hpp"
#include "cudapack/base/path.hpp"
#include "cudapack/plan/planner.hpp"

namespace cudapack {
namespace {

/// Sources to PTX, rename in the PTX, then assemble, link and bundle. nvcc's host pass never runs.
class ModulePlanner {
  public:
    ModulePlanner(Planner& planner, const Configured& configured)
        : planner_(planner),
          configured_(configured),
          target_(configured.target),
          compilations_(compilations_for(configured, planner.input)),
          spec_{planner.artifact_for(configured, own().rdc),
                {target_folder(planner.settings, target_.name)},
                {Planner::wanted_by(target_)},
                planner.types_for(target_)} {
        for (const auto& arch : configured.archs) {
            append_new(virtual_archs_, {arch.as_ptx()});
            if (!arch.ptx) machine_archs_.push_back(arch);
        }
        if (target_.formats == Strings{"ptx"}) virtual_archs_.resize(1);  // no other would be used
        for (const auto& compilation : compilations_) append_new(prebuilt_, compilation.owner.target.prebuilt);
    }

    void plan() {
        compile_sources();
        const Strings formats = choose_formats();
        auto& files = spec_.artifact.files;
        const std::string stem = "modules/" + target_.name;
        if (has(formats, "ptx")) files["ptx"] = stem + ".ptx";
        if (has(formats, "fatbin")) files["fatbin"] = stem + ".fatbin";
        for (const auto& arch : has(formats, "cubin") ? machine_archs_ : Archs())
            files["cubin." + arch.name()] = stem + "." + arch.name() + ".cubin";
        if (is_linked()) spec_.artifact.archs = arch_names(machine_archs_);
        if (formats == Strings{"ptx"}) spec_.artifact.archs = arch_names(virtual_archs_);
        plan_rename();

        // The oldest architecture's PTX runs on the most GPUs.
        if (has(formats, "ptx")) publish("ptx", only_source().renamed(std::ranges::min(virtual_archs_)));
        if (formats != Strings{"ptx"}) plan_machine_code(formats);
        plan_description();
    }

  private:
    void publish(const std::string& role, const std::string& file) {
        spec_.images[role] = file;
        planner_.publish(target_.name, file, spec_.artifact.files.at(role));
    }

    void plan_machine_code(const Strings& formats) {
        std::vector<std::pair<Arch, std::string>> images;
        for (const auto& arch : machine_archs_) {
            const std::string cubin = make_cubin(arch);
            images.emplace_back(arch, cubin);
            if (has(formats, "cubin")) publish("cubin." + arch.name(), cubin);
        }
        for (const auto& arch : configured_.archs) {
            if (arch.ptx && !is_linked()) images.emplace_back(arch, only_source().renamed(arch));
        }
        if (has(formats, "fatbin")) bundle(images);
    }

    [[nodiscard]] const Compilation& own() const { return compilations_.front(); }
    [[nodiscard]] bool is_linked() const { return own().rdc; }
    /// Of a module that is not device-linked.
    [[nodiscard]] const RenameSpec::Source& only_source() const { return spec_.names.sources.at(0); }

    [[nodiscard]] Strings choose_formats() const {
        const std::string where = target_.location_of("formats");
        if (is_linked() && target_.link.lto == Switch::on) {
            throw usage_error(
                target_.location_of("lto"),
                "a module cannot use link-time optimisation: its kernels are renamed in PTX, which that does not read",
                "set `lto = false` on `" + target_.name + "`");
        }
        if (is_linked() && (has(target_.formats, "ptx") || machine_archs_.empty())) {
            throw usage_error(
                where, "`" + target_.name + "` needs a device link, which makes machine code, so PTX cannot hold it",
                R"(ask for "cubin" or "fatbin" with sm_NN architectures; or #include the other sources in one, and launch no kernel from a kernel)");
        }
        if (machine_archs_.empty() && has(target_.formats, "cubin")) {
            throw usage_error(where, "a cubin holds machine code, and `archs` asks for PTX alone",
                              "add an sm_NN architecture, or remove \"cubin\"");
        }
        if (!target_.formats.empty()) return target_.formats;
        return is_linked() ? Strings{"cubin", "fatbin"} : Strings{"ptx", "cubin", "fatbin"};
    }

    void compile_sources() {
        // Types are in the device compiler's debug information. One architecture speaks for all, unless the sources ask
        // which they are compiled for. The newest goes first, since it has the most kernels.
        const bool may_differ =
            std::ranges::any_of(compilations_, [](const auto& c) { return c.owner.asks_architecture; });
        const Archs described = may_differ ? Archs(virtual_archs_.rbegin(), virtual_archs_.rend())
                                           : Archs{std::ranges::max(virtual_archs_)};
        for (const auto& compilation : compilations_) {
            for (const auto& unit : compilation.units()) {
                if (unit.language != Language::cuda) continue;  // a device library's host code
                CompileJob job = compilation.job(*unit.flags, virtual_archs_);
                job.is_whole_module = target_.sources.size() == 1 && !is_linked();
                spec_.names.sources.push_back(
                    {planner_.compile_cuda(compilation, unit, nvcc_ptx_bundle(job), Planner::Purpose::code, ".fatbin"),
                     unit_stem(compilation.folder, unit.source)});
                for (const auto& arch : described) {
                    const std::string cubin =
                        planner_.compile_cuda(compilation, unit, nvcc_types(job, arch), Planner::Purpose::types,
                                              ".types." + arch.id() + ".cubin");
                    spec_.types.objects.push_back(cubin);
                    spec_.types.sources[cubin] = unit.source;
                    spec_.object_archs[cubin] = "sm_" + arch.id();
                }
            }
        }
    }

    [[nodiscard]] Strings fatbins() const {
        Strings paths;
        for (const auto& source : spec_.names.sources) paths.push_back(source.fatbin);
        return paths;
    }

    [[nodiscard]] std::string in_folder(const std::string& name) const { return spec_.folder.path + "/" + name; }

    void plan_rename() {
        Strings renamed;
        for (const auto& source : spec_.names.sources) {
            for (const auto& arch : virtual_archs_) renamed.push_back(source.renamed(arch));
        }
        Action rename = planner_.spec_action(spec_.names, target_.name, in_folder("rename.json"), fatbins(), renamed);
        planner_.allow_verdicts(rename, own(), false, {});
        planner_.add(std::move(rename));
    }

    void plan_description() {
        Strings inputs = fatbins();
        append(inputs, spec_.types.objects);
        inputs.push_back(planner_.plan_comments(own(), spec_.folder));
        for (const auto& image : spec_.images) inputs.push_back(image.second);
        Action describe = planner_.spec_action(spec_, target_.name, in_folder("spec.json"), inputs,
                                               planner_.generated_files(configured_, spec_.artifact, spec_.folder));
        describe.discovery.depfile = spec_.folder.depfile();
        describe.discovery.reads_libraries = true;
        planner_.ask_about_interface(describe, target_, {std::string(verdict::constructors)});
        planner_.add(std::move(describe));
    }

    std::string make_cubin(const Arch& arch) {
        const std::string subject = target_.name + " for " + arch.name();
        Strings cubins;
        for (const auto& source : spec_.names.sources) {
            const std::string ptx = source.renamed(arch);
            std::string cubin = source.stem + "." + arch.name() + ".cubin";
            Action action =
                planner_.device_action(own(), "assemble", subject, nvcc_assemble(own().job(), arch, ptx, cubin), cubin);
            action.inputs.push_back(ptx);
            action.may_launch_remotely = true;
            planner_.allow_verdicts(action, own(), true, ptx);
            planner_.add(std::move(action));
            if (!is_linked()) return cubin;
            cubins.push_back(cubin);
        }
        append(cubins, prebuilt_);
        std::string linked = in_folder("linked." + arch.name() + ".cubin");
        Action link = planner_.device_link(own(), subject, {cubins, linked, arch});
        append(link.inputs, cubins);
        planner_.add(std::move(link));
        return linked;
    }

    void bundle(const std::vector<std::pair<Arch, std::string>>& images) {
        const std::string fatbin = in_folder(target_.name + ".fatbin");
        Action action = planner_.tool_action(configured_, "bundle", file_name(fatbin),
                                             fatbinary_bundle(configured_.chain.toolkit, images, fatbin), {}, fatbin);
        for (const auto& image : images) action.inputs.push_back(image.second);
        planner_.add(std::move(action));
        publish("fatbin", fatbin);
    }

    Planner& planner_;
    const Configured& configured_;
    const Target& target_;
    std::vector<Compilation> compilations_;
    DescribeSpec spec_;
    Archs virtual_archs_;
    Archs machine_archs_;
    Strings prebuilt_;
};

}  // namespace

void plan_module(Planner& planner, const Configured& configured) { ModulePlanner(planner, configured).plan(); }

void plan_module_groups(Planner& planner) {
    std::map<std::string, Strings> descriptions;
    std::set<std::string> incomplete = {""};
    for (const Target& target : planner.input.project.targets) {
        const DescriptionFolder folder{target_folder(planner.settings, target.name)};
        descriptions[target.group].push_back(folder.generated(target.name + ".json"));
        if (!has(planner.input.selected, target.name)) incomplete.insert(target.group);
    }
    for (const auto& [group, paths] : descriptions) {
        if (incomplete.contains(group)) continue;
        const std::string stem = planner.settings.work_dir + "/groups/" + group;
        Action action =
            planner.step_action("group", group, planner.write(stem + ".txt", join(paths, "\n")), paths, {stem + ".rs"});
        action.argv.push_back(stem + ".rs");
        planner.add(std::move(action));
        planner.publish(group, stem + ".rs", rust_bindings_path(group));
    }
}

}  // namespace cudapack
