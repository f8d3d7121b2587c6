// Files that are not what their names say, or are cut short.

#include "cudapack/os/files.hpp"

#include <fmt/core.h>

#include "cudapack/base/path.hpp"
#include "cudapack/explain/binaries.hpp"

namespace cudapack {
namespace {

Finding what_it_is(const std::string& path, bool should_be_text) {
    const FileStamp stamp = stamp_of(path);
    if (!stamp.is_file() || stamp.size > (should_be_text ? 4 << 20 : 256 << 20)) return std::nullopt;
    const std::string bytes = read_file(path);
    const std::string line(trim(bytes));
    const auto found = [&](const std::string& what, const std::string& fix) {
        return Diagnosis{"file-is-something-else", path + " " + what, fix};
    };
    if (bytes.starts_with("version https://git-lfs"))
        return found("is a Git LFS pointer, and not the file itself", "run `git lfs pull`");
    if (!line.empty() && line.size() < 300 && !contains(line, "\n") &&
        stamp_of(path_join(parent_of(path), line)).is_file())
        return found("was a link to " + line + ", and has become a file that holds that name",
                     "make it a link again; for Git, set core.symlinks and check it out anew");
    if (lower(line.substr(0, 20)).starts_with("<!doctype html") || line.starts_with("<html"))
        return found("is a web page", "download the file itself");
    if (!should_be_text && contains(bytes, "\nBC\xC0\xDE"))
        return found("holds LLVM bitcode, as Clang writes with -flto", "rebuild it without -flto");
    if (!should_be_text && is_for_other_system(bytes))
        return found("was built for Windows or macOS", "use its build for Linux");
    if (!should_be_text && (bytes.empty() || bytes == "!<arch>\n")) return found("is empty", "build or copy it again");
    if (!should_be_text && (bytes.starts_with("\x1F\x8B") || bytes.starts_with("PK\3\4") ||
                            bytes.starts_with("\xFD"
                                              "7zXZ")))
        return found("is a compressed file", "unpack it");
    if (!should_be_text && bytes.starts_with("!<arch>") && contains(bytes, "`\n!<arch>\n"))
        return found("holds other archives, into which no linker looks",
                     "put their objects into it, or name each of them in `links`");
    if (should_be_text && (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")))
        return found("is saved as UTF-16", "save it as UTF-8");
    if (should_be_text && contains(bytes, std::string(1, '\0')))
        return found("holds binary data, and not text", "restore it from version control, or download it again");
    if (should_be_text && contains("\n" + bytes, "\n<<<<<<< ") && contains(bytes, "\n>>>>>>> "))
        return found("has the marks of an unfinished merge", "finish the merge");
    return std::nullopt;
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

Finding for_another_processor(Inquiry& inquiry, const std::string& library) {
    const std::string wanted = inquiry.owner.chain.platform.machine;
    const std::string actual = processor_of(library);
    if (actual.empty() || actual == wanted) return std::nullopt;
    Diagnosis diagnosis{"library-for-other-machine",
                        fmt::format("{} was built for {}, and this build is for {}", library, actual, wanted),
                        "use its build for " + wanted};
    for (const auto& other : libraries_around(inquiry)) {
        if (file_name(other) == file_name(library) && processor_of(other) == wanted)
            diagnosis.fix = fmt::format(R"(put "{}", which has it for {}, in place of "{}")", parent_of(other), wanted,
                                        parent_of(library));
    }
    return diagnosis;
}

}  // namespace

Finding explain_odd_file(Inquiry& inquiry, const Message& error) {
    if (inquiry.unit != nullptr) return error.file.empty() ? std::nullopt : what_it_is(error.file, true);
    for (const auto& library : listed_libraries(inquiry)) {
        if (Finding finding = what_it_is(library, false)) return finding;
        if (Finding finding = for_another_processor(inquiry, library)) return finding;
    }
    return std::nullopt;
}

}  // namespace cudapack
