#pragma once

#include <functional>

#include "cudapack/binary/elf.hpp"
#include "cudapack/model/arch.hpp"

namespace cudapack {

/// Reads `size` bytes at an offset, or fewer at the end.
using ByteSource = std::function<std::string(uint64_t offset, uint64_t size)>;
ByteSource bytes_of_file(const std::string& path);
/// `bytes` must outlive the source.
ByteSource bytes_in_memory(std::string_view bytes);

/// The code for one architecture.
struct DeviceImage {
    enum class Kind { machine_code, ptx, lto };
    enum class Compression { none, lz4, zstd };

    Kind kind = Kind::machine_code;
    Arch arch;
    std::vector<int> ptx_version;
    Compression compression = Compression::none;
    uint64_t offset = 0;
    uint64_t stored_size = 0;
    uint64_t size = 0;
};

using Fatbin = std::vector<DeviceImage>;

bool starts_as_fatbin(std::string_view bytes);
/// The fatbins that follow each other in a range. Only their headers are read.
std::vector<Fatbin> read_fatbins(const ByteSource& source, uint64_t offset, uint64_t size);
std::string extract_image(const ByteSource& source, const DeviceImage& image);

struct CubinInfo {
    Arch arch;
    std::vector<int> cuda_version;  ///< of the toolkit that made it, if it says
};
CubinInfo describe_cubin(const ElfImage& cubin);

}  // namespace cudapack
