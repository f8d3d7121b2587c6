#include "cudapack/diagnose/inspection.hpp"

#include <elf.h>

#include "cudapack/base/path.hpp"
#include "cudapack/binary/fatbin.hpp"
#include "cudapack/binary/ptx.hpp"
#include "cudapack/diagnose/compatibility.hpp"
#include "cudapack/os/files.hpp"

namespace cudapack {
namespace {

constexpr uint64_t largest_image_to_open = uint64_t{16} << 20;
constexpr size_t most_images_to_open = 2000;

class Inspector {
  public:
    Inspector(std::string path, size_t most_names, std::vector<int> capabilities)
        : path_(std::move(path)),
          source_(bytes_of_file(path_)),
          most_names_(most_names),
          capabilities_(std::move(capabilities)) {
        append_new(capabilities_, known_capabilities());
    }

    Inspection inspect() {
        const std::string start = source_(0, 4096);
        const auto size = static_cast<uint64_t>(stamp_of(path_).size);
        if (starts_as_fatbin(start)) {
            result_.kind = "fatbin";
            add_fatbins({"", 0, size}, false);
        } else if (visit_elf_file(path_, [&](const ElfImage& image) { add_elf(image); })) {
            if (start.starts_with("!<arch>")) result_.kind = "archive";
        } else if (!contains(start, std::string_view("\0", 1)) && contains(start, ".version") &&
                   contains(start, ".target")) {
            add_ptx();
        } else {
            throw failure(start.starts_with(ELFMAG)
                              ? "the file is truncated or damaged"
                              : "this is not an archive, object, shared object, cubin, PTX or fatbin",
                          start.starts_with("!<thin>") ? "a thin archive only names its members; inspect those"
                          : is_for_other_system(start)
                              ? "it was built for Windows or macOS; build it for Linux, or put its source in `sources`"
                              : "");
        }
        judge_gpus();
        find_problems();
        return std::move(result_);
    }

  private:
    void add_name(std::set<std::string>& names, const std::string& name) {
        if (names.size() < most_names_) {
            names.insert(name);
        } else if (!names.contains(name)) {
            result_.lists_are_cut = true;
        }
    }

    static void raise(std::vector<int>& version, const std::vector<int>& to) { version = std::max(version, to); }

    void add_ptx() {
        const std::string text = read_file(path_);
        const PtxModule module = read_ptx(text);
        if (!module.target) throw failure("its PTX has no valid .target");
        result_.kind = "PTX";
        for (const auto& kernel : module.kernels) add_name(result_.kernels, kernel);
        count({{.kind = DeviceImage::Kind::ptx,
                .arch = *module.target,
                .ptx_version = module.version,
                .stored_size = text.size()}},
              false);
    }

    void add_cubin(const ElfImage& cubin) {
        for (const auto& symbol : cubin.symbols()) {
            if (symbol.is_kernel && symbol.is_defined) add_name(result_.kernels, symbol.name);
        }
        // Machine code runs under any driver of its toolkit's major version.
        if (const auto made_by = describe_cubin(cubin).cuda_version; !made_by.empty())
            raise(result_.driver_for_machine_code, {made_by[0], 0});
    }

    void count(const Fatbin& fatbin, bool relocatable) {
        Archs archs;
        for (const auto& image : fatbin) {
            const bool is_lto = image.kind == DeviceImage::Kind::lto;
            auto& code = (relocatable ? result_.relocatable_code
                                      : result_.code)[is_lto ? "lto_" + image.arch.id() : image.arch.name()];
            ++code.images;
            code.bytes += image.stored_size;
            if (is_lto) continue;
            archs.push_back(image.arch);
            auto& driver = image.arch.ptx ? result_.driver_for_ptx : result_.driver_for_machine_code;
            raise(driver, cuda_for_ptx(image.ptx_version));
            if (image.compression == DeviceImage::Compression::zstd && !relocatable) raise(driver, {12, 4});
        }
        if (!archs.empty()) (relocatable ? relocatable_units_ : units_).push_back(std::move(archs));
    }

    void add_fatbins(const Section& section, bool relocatable) {
        for (const auto& fatbin : read_fatbins(source_, section.offset, section.size)) {
            count(fatbin, relocatable);
            // One image names a fatbin's kernels. Only so many are opened, or a huge library would take minutes.
            auto image = std::find_if(fatbin.begin(), fatbin.end(),
                                      [](const auto& i) { return i.kind == DeviceImage::Kind::machine_code; });
            if (image == fatbin.end())
                image = std::find_if(fatbin.begin(), fatbin.end(),
                                     [](const auto& i) { return i.kind == DeviceImage::Kind::ptx; });
            if (image == fatbin.end()) continue;
            const bool has_enough = result_.kernels.size() >= most_names_ || ++opened_ > most_images_to_open ||
                                    image->size > largest_image_to_open;
            if (has_enough && most_names_ != SIZE_MAX) {
                result_.lists_are_cut = true;
            } else if (image->arch.ptx) {
                for (const auto& kernel : read_ptx(extract_image(source_, *image)).kernels)
                    add_name(result_.kernels, kernel);
            } else if (std::string bytes = extract_image(source_, *image); bytes.starts_with(ELFMAG)) {
                visit_elf_bytes(std::move(bytes), path_, [&](const ElfImage& cubin) { add_cubin(cubin); });
            }
        }
    }

    void add_elf(const ElfImage& image) {
        if (image.is_cubin()) {
            result_.kind = "cubin";
            add_cubin(image);
            return count(
                {{.arch = describe_cubin(image).arch, .stored_size = static_cast<uint64_t>(stamp_of(path_).size)}},
                false);
        }
        const DynamicInfo dynamic = image.dynamic();
        result_.kind = image.is_object() ? "object" : dynamic.is_program ? "program" : "shared object";
        for (const auto& section : image.sections()) {
            if (section.name == ".nv_fatbin" || section.name == "__nv_relfatbin")
                add_fatbins(section, section.name == "__nv_relfatbin");
        }
        for (const auto& symbol : image.symbols()) {
            if (symbol.is_global && symbol.is_defined && !symbol.is_hidden) add_name(result_.exports, symbol.name);
            // An unsealed archive carries the device runtime, which a linker passes over unless a kernel uses it.
            if (symbol.name.starts_with("__cudaRegisterLinkedBinary") && !contains(symbol.name, "cuda_device_runtime"))
                (symbol.is_defined ? registered_ : unregistered_).insert(symbol.name);
            offloads_ = offloads_ || (!symbol.is_defined &&
                                      (symbol.name.starts_with("GOACC_parallel") || symbol.name == "GOMP_target_ext"));
            has_offload_image_ = has_offload_image_ || symbol.name.starts_with("GOMP_offload_register");
        }
        for (const auto& relocation : image.is_object() && image.is_x86_64() && not_pic_.empty()
                                          ? image.relocations()
                                          : std::vector<Relocation>()) {
            if (relocation.type == R_X86_64_32 || relocation.type == R_X86_64_32S) not_pic_ = image.name();
        }
        if (dynamic.has_text_relocations) not_pic_ = image.name();
        append(result_.needed, dynamic.needed);
        append(result_.run_path, dynamic.run_path);
        for (const auto& version : dynamic.versions) {
            const std::string family = version.substr(0, version.find('_'));
            if (has(Strings{"GLIBC", "GLIBCXX", "CXXABI"}, family) && family != version)
                raise(result_.versions[family], parse_version(version.substr(family.size() + 1)));
        }
    }

    void judge_gpus() {
        // With no device link yet, the relocatable code is all that there is to judge.
        if (units_.empty()) std::swap(units_, relocatable_units_);
        result_.units = units_.size();
        for (const int gpu : capabilities_) {
            const auto has_code = [&](const Archs& archs, bool ptx) {
                return std::any_of(archs.begin(), archs.end(),
                                   [&](const Arch& arch) { return arch.ptx == ptx && arch.runs_on(gpu); });
            };
            const auto runs = [&](const Archs& archs) { return has_code(archs, false) || has_code(archs, true); };
            Inspection::Support support;
            for (const auto& unit : units_) {
                support.units += runs(unit) ? 1 : 0;
                support.through_ptx = support.through_ptx || (runs(unit) && !has_code(unit, false));
            }
            // Where the device link has no code for a GPU, the driver links the relocatable code itself.
            if (support.units + 1 == units_.size() && !relocatable_units_.empty() &&
                std::all_of(relocatable_units_.begin(), relocatable_units_.end(), runs)) {
                support = {units_.size(), true};
            }
            if (support.units > 0) result_.support[gpu] = support;
        }
    }

    void find_problems() {
        auto& problems = result_.problems;
        if (!std::includes(registered_.begin(), registered_.end(), unregistered_.begin(), unregistered_.end())) {
            problems.emplace_back(
                "the device link is missing: linking this gives an undefined __cudaRegisterLinkedBinary. Name it in a "
                "library's `deps`, or add the object that `nvcc -dlink` makes");
        }
        if (!not_pic_.empty())
            problems.push_back(file_name(not_pic_) +
                               " is not position independent, so it cannot go into a shared object or a Rust program. "
                               "Compile with -fPIC");
        for (const auto& folder : result_.run_path) {
            if (has(split(folder, "/"), "stubs"))
                problems.push_back("the run path has the driver stub's folder " + folder +
                                   ", so CUDA calls may fail with \"driver is a stub\". Give it to -L alone");
        }
        if (offloads_ && !has_offload_image_) {
            problems.emplace_back(
                "it has offloaded regions but no GPU image, so they run on the CPU or abort unless GCC does the final "
                "link. Build it with `offload`");
        }
    }

    std::string path_;
    ByteSource source_;
    size_t most_names_;
    std::vector<int> capabilities_;
    Inspection result_;
    std::vector<Archs> units_;
    std::vector<Archs> relocatable_units_;
    size_t opened_ = 0;
    std::set<std::string> registered_;
    std::set<std::string> unregistered_;
    std::string not_pic_;
    bool offloads_ = false;
    bool has_offload_image_ = false;
};

}  // namespace

Inspection inspect_file(const std::string& path, size_t most_names, const std::vector<int>& extra_capabilities) {
    if (!stamp_of(path).is_file())
        throw usage_error(path, stamp_of(path).exists() ? "this is not a file" : "there is no such file");
    try {
        return Inspector(path, most_names, extra_capabilities).inspect();
    } catch (Error& error) {
        if (error.where.empty()) error.where = path;
        throw;
    }
}

}  // namespace cudapack
