#include "cudapack/os/archive.hpp"

#include <archive.h>
#include <archive_entry.h>

#include <array>
#include <clocale>
#include <cstdlib>
#include <ctime>
#include <memory>

#include "cudapack/base/path.hpp"
#include "cudapack/os/files.hpp"

#if !__GLIBC_PREREQ(2, 36)
// A static libarchive from a newer system refers to it, for the encryption that we never ask for.
extern "C" __attribute__((weak)) void arc4random_buf(void* /*bytes*/, size_t /*size*/) { std::abort(); }
#endif

namespace cudapack {
namespace {

constexpr time_t first_zip_date = 315532800;

la_ssize_t collect_archive(archive* /*writer*/, void* destination, const void* data, size_t size) {
    static_cast<std::string*>(destination)->append(static_cast<const char*>(data), size);
    return static_cast<la_ssize_t>(size);
}

std::string write_archive(const FileSet& files, const Strings& programs, void (*choose_format)(archive*)) {
    // libarchive reads names by the locale and writes zip dates in local time.
    std::setlocale(LC_CTYPE, "C.UTF-8");
    setenv("TZ", "UTC", 1);
    tzset();

    std::string bytes;
    const std::unique_ptr<archive, int (*)(archive*)> writer(archive_write_new(), archive_write_free);
    const auto check = [&](la_ssize_t status) {
        if (status < ARCHIVE_WARN)
            throw failure(std::string("cannot write an archive: ") + archive_error_string(writer.get()));
    };
    choose_format(writer.get());
    archive_write_set_bytes_in_last_block(writer.get(), 1);
    check(archive_write_open(writer.get(), &bytes, nullptr, collect_archive, nullptr));
    for (const auto& [path, content] : files) {
        const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(), archive_entry_free);
        archive_entry_set_pathname(entry.get(), path.c_str());
        archive_entry_set_size(entry.get(), static_cast<la_int64_t>(content.size()));
        archive_entry_set_mode(entry.get(), AE_IFREG | (path.ends_with(".so") || has(programs, path) ? 0755 : 0644));
        archive_entry_set_mtime(entry.get(), first_zip_date, 0);
        check(archive_write_header(writer.get(), entry.get()));
        check(archive_write_data(writer.get(), content.data(), content.size()));
    }
    check(archive_write_close(writer.get()));
    return bytes;
}

Error unsafe_entry(const std::string& name) { return failure("its entry " + name + " leads outside its folder"); }

std::string place_of(const char* name, const std::string& folder) {
    if (name == nullptr) throw failure("the name of one of its entries is not UTF-8");
    if (name[0] == '/' || has(split(name, "/"), "..")) throw unsafe_entry(name);
    return normalized(path_join(folder, name));
}

std::string entry_content(archive* reader) {
    std::string content;
    std::array<char, 65536> buffer;
    while (const la_ssize_t size = archive_read_data(reader, buffer.data(), buffer.size())) {
        if (size < 0) throw failure(std::string("it is damaged: ") + archive_error_string(reader));
        content.append(buffer.data(), static_cast<size_t>(size));
    }
    return content;
}

/// They come after all files, so that none is written through a link; and no link is made through another.
void make_links(const FileSet& links, const std::string& folder) {
    for (const auto& [path, target] : links) {
        if (real_path(parent_of(path)) != parent_of(path) || target.starts_with('/'))
            throw unsafe_entry(relative_to(path, folder));
        make_symlink(target, path);
    }
    for (const auto& [path, target] : links) {
        if (!is_within(real_path(path_join(parent_of(path), target)), folder))
            throw unsafe_entry(relative_to(path, folder));
    }
}

}  // namespace

bool unpack_archive(std::string_view bytes, const std::string& folder) {
    std::setlocale(LC_CTYPE, "C.UTF-8");
    const std::unique_ptr<archive, int (*)(archive*)> reader(archive_read_new(), archive_read_free);
    for (const auto support :
         {archive_read_support_format_tar, archive_read_support_format_zip, archive_read_support_filter_gzip,
          archive_read_support_filter_bzip2, archive_read_support_filter_xz, archive_read_support_filter_zstd})
        support(reader.get());
    if (archive_read_open_memory(reader.get(), bytes.data(), bytes.size()) != ARCHIVE_OK) return false;
    const std::string root = real_path(folder);
    FileSet links;
    archive_entry* entry = nullptr;
    for (int status = 0; (status = archive_read_next_header(reader.get(), &entry)) != ARCHIVE_EOF;) {
        if (status < ARCHIVE_WARN) throw failure(std::string("it is damaged: ") + archive_error_string(reader.get()));
        const std::string path = place_of(archive_entry_pathname(entry), root);
        const bool is_program = (archive_entry_perm(entry) & 0100) != 0;
        if (const char* original = archive_entry_hardlink(entry)) {
            write_file(path, read_file(place_of(original, root)), is_program);
        } else if (const char* target = archive_entry_symlink(entry)) {
            links[path] = target;
        } else if (archive_entry_filetype(entry) == AE_IFREG) {
            write_file(path, entry_content(reader.get()), is_program);
        } else if (archive_entry_filetype(entry) == AE_IFDIR) {
            make_folders(path);
        } else {
            throw failure("its entry " + relative_to(path, root) + " is neither a file, a folder nor a link");
        }
    }
    make_links(links, root);
    // Any file that starts with a block of zeros looks like an empty tar archive.
    return !list_folder(root).empty();
}

std::string zip_archive(const FileSet& files) {
    return write_archive(files, {}, [](archive* writer) { archive_write_set_format_zip(writer); });
}

std::string tar_gz_archive(const FileSet& files, const Strings& programs) {
    return write_archive(files, programs, [](archive* writer) {
        archive_write_set_format_pax_restricted(writer);
        archive_write_add_filter_gzip(writer);
        archive_write_set_filter_option(writer, "gzip", "timestamp", nullptr);
    });
}

}  // namespace cudapack
