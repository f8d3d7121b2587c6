// Files that are not what their names say.

#include <fmt/core.h>

#include "cudapack/base/error.hpp"
#include "cudapack/base/path.hpp"
#include "cudapack/explain/libraries.hpp"
#include "cudapack/explain/probes.hpp"
#include "cudapack/os/files.hpp"

namespace cudapack {
namespace {

/// Empty for a file that is what its name says.
std::string what_else_it_is(const std::string& path, bool should_be_text) {
    constexpr int64_t largest = 64 << 20;
    if (!stamp_of(path).is_file() || stamp_of(path).size > largest) return {};
    const std::string bytes = read_file(path);
    const std::string_view text = trim(bytes);
    if (bytes.starts_with("version https://git-lfs"))
        return "is a Git LFS pointer, which `git lfs pull` replaces by the file";
    if (!text.empty() && text.size() < 300 && !contains(text, "\n") &&
        stamp_of(path_join(parent_of(path), text)).is_file())
        return fmt::format("was a link to {}, and has become a file that holds that name", text);
    if (lower(text.substr(0, 20)).starts_with("<!doctype html") || text.starts_with("<html")) return "is a web page";
    if (should_be_text)
        return bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF") ? "is saved as UTF-16" : "";
    if (bytes.empty() || bytes == "!<arch>\n") return "is empty";
    if (is_for_other_system(bytes)) return "was built for Windows or macOS";
    if (contains(bytes, "\nBC\xC0\xDE")) return "holds LLVM bitcode, as Clang writes with -flto";
    if (bytes.starts_with("!<arch>") && contains(bytes, "`\n!<arch>\n"))
        return "holds other archives, into which no linker looks";
    return {};
}

/// Of a shared object, or of an archive's members.
std::string processor_of(const std::string& library) {
    std::string processor;
    try {
        visit_elf_file(library, [&](const ElfImage& image) { processor = image.processor(); });
    } catch (const Error&) {
        processor.clear();  // the link names a damaged file itself
    }
    return processor;
}

}  // namespace

MaybeFinding probe_odd_file(const Failure& failure, const Message& error, Trials& /*trials*/) {
    const bool is_compile = failure.unit != nullptr;
    for (const auto& path : is_compile ? Strings{error.file} : listed_libraries(failure)) {
        if (const std::string what = what_else_it_is(path, is_compile); !what.empty())
            return Finding("file-is-something-else", OnDisk{path}, fmt::format("{} {}", path, what));
        if (is_compile) continue;
        const std::string& wanted = failure.owner.chain.platform.machine;
        if (const std::string actual = processor_of(path); !actual.empty() && actual != wanted)
            return Finding("library-for-other-machine", OnDisk{path},
                           fmt::format("{} was built for {}, and this build is for {}", path, actual, wanted));
    }
    return std::nullopt;
}

}  // namespace cudapack
