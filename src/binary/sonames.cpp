// The names are in the dynamic string table, which has no room for more. So a longer copy of that table goes at the end
// of the file, in a new segment. The table of segments has no room for one more either, and so moves there too.

#include "cudapack/binary/sonames.hpp"

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "cudapack/base/error.hpp"

namespace cudapack {
namespace {

class LibraryRenamer {
  public:
    LibraryRenamer(std::string bytes, const std::map<std::string, std::string>& new_names, const std::string& name)
        : bytes_(std::move(bytes)), new_names_(new_names), name_(name), header_(read<Elf64_Ehdr>(0)) {
        if (!bytes_.starts_with(ELFMAG) || header_.e_ident[EI_CLASS] != ELFCLASS64) damaged();
        for (size_t i = 0; i < header_.e_phnum; ++i)
            segments_.push_back(read<Elf64_Phdr>(header_.e_phoff + i * sizeof(Elf64_Phdr)));
    }

    std::string run() {
        find_dynamic_entries();
        const uint64_t old_address = value_of(DT_STRTAB);
        const uint64_t old_size = value_of(DT_STRSZ);
        if (old_size > bytes_.size() - offset_of(old_address)) damaged();
        strings_ = bytes_.substr(offset_of(old_address), old_size);

        for (const uint64_t place : dynamic_places_) {
            auto entry = read<Elf64_Dyn>(place);
            if (entry.d_tag != DT_NEEDED && entry.d_tag != DT_SONAME) continue;
            entry.d_un.d_val = renamed(entry.d_un.d_val);
            write(place, entry);
        }
        rename_in_version_needs();
        if (!added_.empty()) append_segment(old_address);
        return std::move(bytes_);
    }

  private:
    [[noreturn]] void damaged() const {
        throw failure("this is not a 64-bit shared library, or it is damaged", "build it again", name_);
    }

    template <class T>
    [[nodiscard]] T read(uint64_t offset) const {
        if (offset > bytes_.size() || bytes_.size() - offset < sizeof(T)) damaged();
        T value;
        std::memcpy(&value, bytes_.data() + offset, sizeof value);
        return value;
    }

    /// Only where `read` has been.
    template <class T>
    void write(uint64_t offset, const T& value) {
        std::memcpy(bytes_.data() + offset, &value, sizeof value);
    }

    [[nodiscard]] uint64_t offset_of(uint64_t address) const {
        for (const auto& segment : segments_) {
            if (segment.p_type != PT_LOAD || address - segment.p_vaddr >= segment.p_filesz) continue;
            const uint64_t offset = segment.p_offset + (address - segment.p_vaddr);
            if (offset < bytes_.size()) return offset;
        }
        damaged();
    }

    void find_dynamic_entries() {
        const auto dynamic = std::ranges::find(segments_, PT_DYNAMIC, &Elf64_Phdr::p_type);
        if (dynamic == segments_.end()) damaged();
        for (uint64_t place = dynamic->p_offset; read<Elf64_Dyn>(place).d_tag != DT_NULL; place += sizeof(Elf64_Dyn))
            dynamic_places_.push_back(place);
    }

    /// Zero if there is no such entry.
    [[nodiscard]] uint64_t value_of(int64_t tag) const {
        for (const uint64_t place : dynamic_places_) {
            if (const auto entry = read<Elf64_Dyn>(place); entry.d_tag == tag) return entry.d_un.d_val;
        }
        return 0;
    }

    void set_value(int64_t tag, uint64_t value) {
        for (const uint64_t place : dynamic_places_) {
            if (read<Elf64_Dyn>(place).d_tag == tag) write(place, Elf64_Dyn{tag, {value}});
        }
    }

    /// From the place of a name in the string table to that of the name which it is to have.
    uint64_t renamed(uint64_t place) {
        if (place >= strings_.size()) damaged();
        const auto found = new_names_.find(strings_.c_str() + place);
        if (found == new_names_.end()) return place;
        const auto [entry, is_new] = added_.emplace(found->second, strings_.size());
        if (is_new) strings_.append(found->second).push_back('\0');
        return entry->second;
    }

    /// Each versioned symbol also says which library it comes from.
    void rename_in_version_needs() {
        if (value_of(DT_VERNEED) == 0) return;
        for (uint64_t place = offset_of(value_of(DT_VERNEED));;) {
            auto need = read<Elf64_Verneed>(place);
            need.vn_file = static_cast<Elf64_Word>(renamed(need.vn_file));
            write(place, need);
            if (need.vn_next == 0) return;
            place += need.vn_next;
        }
    }

    void append_segment(uint64_t old_strings_address) {
        constexpr uint64_t largest_page = 0x10000;  // of Arm
        const auto page_after = [](uint64_t place) { return (place + largest_page - 1) / largest_page * largest_page; };
        uint64_t end_in_memory = 0;
        for (const auto& segment : segments_)
            end_in_memory = std::max(end_in_memory, segment.p_vaddr + segment.p_memsz);
        const uint64_t offset = page_after(bytes_.size());
        const uint64_t address = page_after(end_in_memory);
        const uint64_t table_size = (segments_.size() + 1) * sizeof(Elf64_Phdr);
        const uint64_t size = table_size + strings_.size();

        for (auto& segment : segments_) {
            if (segment.p_type == PT_PHDR)
                segment = {PT_PHDR, PF_R, offset, address, address, table_size, table_size, 8};
        }
        segments_.push_back({PT_LOAD, PF_R, offset, address, address, size, size, largest_page});
        set_value(DT_STRTAB, address + table_size);
        set_value(DT_STRSZ, strings_.size());
        // Linkers and readelf go by the sections.
        for (size_t i = 0; i < header_.e_shnum; ++i) {
            const uint64_t place = header_.e_shoff + i * sizeof(Elf64_Shdr);
            auto section = read<Elf64_Shdr>(place);
            if (section.sh_type != SHT_STRTAB || section.sh_addr != old_strings_address) continue;
            section.sh_addr = address + table_size;
            section.sh_offset = offset + table_size;
            section.sh_size = strings_.size();
            write(place, section);
        }
        header_.e_phoff = offset;
        header_.e_phnum = static_cast<Elf64_Half>(segments_.size());
        write(0, header_);
        bytes_.resize(offset);
        bytes_.append(reinterpret_cast<const char*>(segments_.data()), table_size).append(strings_);
    }

    std::string bytes_;
    const std::map<std::string, std::string>& new_names_;
    const std::string& name_;
    Elf64_Ehdr header_;
    std::vector<Elf64_Phdr> segments_;
    std::vector<uint64_t> dynamic_places_;
    std::string strings_;
    std::map<std::string, uint64_t> added_;
};

}  // namespace

std::string with_renamed_libraries(std::string bytes, const std::map<std::string, std::string>& new_names,
                                   const std::string& name) {
    return LibraryRenamer(std::move(bytes), new_names, name).run();
}

}  // namespace cudapack
