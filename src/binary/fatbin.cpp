#include "cudapack/binary/fatbin.hpp"

#include <fcntl.h>
#include <gelf.h>
#include <lz4.h>
#include <unistd.h>
#include <zstd.h>

#include <cstring>

#include "cudapack/os/files.hpp"

namespace cudapack {
namespace {

// NVIDIA documents neither header. These layouts agree with cuobjdump from CUDA 12.0 on.
struct FatbinHeader {
    uint32_t magic;
    uint16_t version;
    uint16_t header_size;
    uint64_t size;
};

struct ImageHeader {
    uint16_t kind;
    uint16_t version;
    uint32_t header_size;
    uint64_t padded_size;
    uint32_t compressed_size;
    uint32_t options_offset;
    uint16_t minor;
    uint16_t major;
    uint32_t arch;
    uint64_t name;
    uint64_t flags;
    uint64_t reserved;
    uint64_t uncompressed_size;
};

constexpr uint32_t fatbin_magic = 0xBA55ED50;
constexpr uint16_t ptx_kind = 1;
constexpr uint16_t cubin_kind = 2;
constexpr uint16_t lto_kind = 8;
constexpr uint64_t lz4_flag = 0x2000;
constexpr uint64_t zstd_flag = 0x8000;
constexpr uint64_t exact_arch_flag = 0x100000;
constexpr uint64_t family_flag = 0x200000;
constexpr uint64_t largest_image = uint64_t{1} << 30;

Error damaged_fatbin() { return failure("its device code is truncated or damaged", "build or copy it again"); }

template <class Header>
Header read_header(const ByteSource& source, uint64_t offset, uint64_t end) {
    const std::string bytes = source(offset, std::min<uint64_t>(sizeof(Header), end - offset));
    if (bytes.size() != sizeof(Header)) throw damaged_fatbin();
    Header header{};
    std::memcpy(&header, bytes.data(), sizeof header);
    return header;
}

DeviceImage image_of(const ImageHeader& header, uint64_t offset) {
    using Compression = DeviceImage::Compression;
    DeviceImage image;
    image.kind = header.kind == ptx_kind   ? DeviceImage::Kind::ptx
                 : header.kind == lto_kind ? DeviceImage::Kind::lto
                                           : DeviceImage::Kind::machine_code;
    const char suffix = (header.flags & exact_arch_flag) != 0 ? 'a' : (header.flags & family_flag) != 0 ? 'f' : '\0';
    image.arch = {static_cast<int>(header.arch & 0xffffU), suffix, header.kind == ptx_kind};
    if (header.kind == ptx_kind) image.ptx_version = {header.major, header.minor};
    image.compression = (header.flags & zstd_flag) != 0  ? Compression::zstd
                        : (header.flags & lz4_flag) != 0 ? Compression::lz4
                                                         : Compression::none;
    const bool compressed = image.compression != Compression::none;
    image.offset = offset;
    image.stored_size =
        compressed ? std::min<uint64_t>(header.compressed_size, header.padded_size) : header.padded_size;
    image.size = compressed ? header.uncompressed_size : header.padded_size;
    return image;
}

Fatbin read_images(const ByteSource& source, uint64_t offset, uint64_t end) {
    Fatbin images;
    while (offset < end) {
        const auto header = read_header<ImageHeader>(source, offset, end);
        const uint64_t left = end - offset;
        if (header.header_size < sizeof header || header.header_size > left ||
            header.padded_size > left - header.header_size) {
            throw damaged_fatbin();
        }
        if (header.kind == ptx_kind || header.kind == cubin_kind || header.kind == lto_kind) {
            images.push_back(image_of(header, offset + header.header_size));
        }
        offset += header.header_size + header.padded_size;
    }
    return images;
}

}  // namespace

ByteSource bytes_of_file(const std::string& path) {
    const auto file = std::make_shared<Descriptor>(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!*file) throw file_error("read", path);
    const auto total = static_cast<uint64_t>(stamp_of(path).size);
    return [file, total](uint64_t offset, uint64_t size) {
        std::string bytes(offset < total ? std::min(size, total - offset) : 0, '\0');
        const ssize_t count = pread(file->get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
        bytes.resize(static_cast<size_t>(std::max<ssize_t>(count, 0)));
        return bytes;
    };
}

ByteSource bytes_in_memory(std::string_view bytes) {
    return [bytes](uint64_t offset, uint64_t size) {
        return std::string(bytes.substr(std::min<uint64_t>(offset, bytes.size()), size));
    };
}

bool starts_as_fatbin(std::string_view bytes) { return bytes.starts_with("\x50\xED\x55\xBA"); }

std::vector<Fatbin> read_fatbins(const ByteSource& source, uint64_t offset, uint64_t size) {
    std::vector<Fatbin> fatbins;
    const uint64_t end = offset + size;
    if (end < offset) throw damaged_fatbin();
    while (offset < end) {
        // Linkers pad between fatbins.
        const std::string next = source(offset, std::min<uint64_t>(64, end - offset));
        if (next.empty()) throw damaged_fatbin();
        if (next[0] == '\0') {
            offset += std::min(next.find_first_not_of('\0'), next.size());
            continue;
        }
        const auto header = read_header<FatbinHeader>(source, offset, end);
        const uint64_t left = end - offset;
        if (header.magic != fatbin_magic || header.header_size < sizeof header || header.header_size > left ||
            header.size > left - header.header_size) {
            throw damaged_fatbin();
        }
        offset += header.header_size;
        fatbins.push_back(read_images(source, offset, offset + header.size));
        offset += header.size;
    }
    return fatbins;
}

std::string extract_image(const ByteSource& source, const DeviceImage& image) {
    if (image.size > largest_image || image.stored_size > largest_image) throw damaged_fatbin();
    std::string bytes = source(image.offset, image.stored_size);
    if (bytes.size() != image.stored_size) throw damaged_fatbin();
    if (image.compression != DeviceImage::Compression::none) {
        const bool is_zstd = image.compression == DeviceImage::Compression::zstd;
        // Checked first, so that a false size costs no memory. LZ4 never gains more than 255 to 1.
        const uint64_t possible = is_zstd ? ZSTD_getFrameContentSize(bytes.data(), bytes.size()) : bytes.size() * 255;
        if (possible == ZSTD_CONTENTSIZE_ERROR || image.size > possible) throw damaged_fatbin();
        std::string plain(image.size, '\0');
        const size_t size =
            is_zstd ? ZSTD_decompress(plain.data(), plain.size(), bytes.data(), bytes.size())
                    : static_cast<size_t>(LZ4_decompress_safe(
                          bytes.data(), plain.data(), static_cast<int>(bytes.size()), static_cast<int>(plain.size())));
        if (size != plain.size()) throw damaged_fatbin();
        bytes = std::move(plain);
    }
    if (image.kind == DeviceImage::Kind::ptx) bytes.resize(std::min(bytes.find('\0'), bytes.size()));
    return bytes;
}

CubinInfo describe_cubin(const ElfImage& cubin) {
    GElf_Ehdr header{};
    gelf_getehdr(cubin.handle(), &header);
    CubinInfo info;
    if (header.e_ident[EI_ABIVERSION] < 8) {
        info.arch = {static_cast<int>(header.e_flags & 0xffU), (header.e_flags & 0x800U) != 0 ? 'a' : '\0'};
        info.cuda_version = {static_cast<int>(header.e_version / 10), static_cast<int>(header.e_version % 10)};
        return info;
    }
    const std::string notes = cubin.section_bytes(".note.nv.tkinfo");
    const auto named = parse_arch(between(notes, "-arch ", " "));
    info.arch = {static_cast<int>((header.e_flags >> 8U) & 0xffU), named ? named->suffix : '\0'};
    info.cuda_version = parse_version(between(notes, "release ", ","));
    return info;
}

}  // namespace cudapack
