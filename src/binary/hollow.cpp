#include "cudapack/binary/hollow.hpp"

#include <elf.h>

#include <cstring>
#include <map>

#include <bit>
#include "cudapack/binary/elf.hpp"
#include "cudapack/os/files.hpp"

namespace cudapack {
namespace {

constexpr std::string_view mark_prefix = "cudapack-hollow:";
constexpr size_t mark_size = mark_prefix.size() + 32;

bool holds_fatbins(std::string_view section) { return section == ".nv_fatbin" || section == "__nv_relfatbin"; }

std::string mark_for(const std::string& name, std::string_view section) {
    return std::string(mark_prefix) + Hasher().field(section, name).digest().hex();
}

Error damaged_object() { return failure("an object is damaged or cut short", "build again"); }

template <class T>
T load(std::string_view bytes, uint64_t offset) {
    if (offset > bytes.size() || bytes.size() - offset < sizeof(T)) throw damaged_object();
    T value;
    std::memcpy(&value, bytes.data() + offset, sizeof value);
    return value;
}

template <class T>
void edit_each(std::string& bytes, uint64_t offset, uint64_t size, const std::function<void(T&, size_t)>& edit) {
    for (size_t index = 0; index < size / sizeof(T); ++index) {
        auto item = load<T>(bytes, offset + index * sizeof(T));
        edit(item, index);
        std::memcpy(bytes.data() + offset + index * sizeof(T), &item, sizeof item);
    }
}

/// A relocatable object in which parts of sections can be replaced by others of any size.
class Splicer {
  public:
    struct Piece {
        uint64_t offset;
        uint64_t size;
        std::string replacement;
    };

    explicit Splicer(std::string_view object) : object_(object), header_(load<Elf64_Ehdr>(object, 0)) {
        // Large counts stand in the first section's header.
        const auto first = load<Elf64_Shdr>(object, header_.e_shoff);
        const uint64_t count = header_.e_shnum != 0 ? header_.e_shnum : first.sh_size;
        for (uint64_t i = 0; i < count; ++i)
            sections_.push_back(load<Elf64_Shdr>(object, header_.e_shoff + i * sizeof first));
        check_sections();
        names_ = content(header_.e_shstrndx != SHN_XINDEX ? header_.e_shstrndx : first.sh_link);
    }

    [[nodiscard]] size_t count() const { return sections_.size(); }
    [[nodiscard]] std::string_view name(size_t index) const {
        const std::string_view rest = names_.substr(std::min<size_t>(sections_[index].sh_name, names_.size()));
        return rest.substr(0, rest.find('\0'));
    }
    [[nodiscard]] std::string_view content(size_t index) const {
        if (index >= count()) throw damaged_object();
        const Elf64_Shdr& section = sections_[index];
        return index == 0 || section.sh_type == SHT_NOBITS ? std::string_view()
                                                           : object_.substr(section.sh_offset, section.sh_size);
    }

    /// In order of their offsets. What follows keeps its alignment.
    void replace(size_t index, Piece piece) {
        constexpr uint64_t largest_alignment = 1 << 16;
        const uint64_t alignment = std::max<uint64_t>(sections_[index].sh_addralign, 1);
        if (alignment > largest_alignment || !std::has_single_bit(alignment)) throw damaged_object();
        while ((piece.replacement.size() - piece.size) % alignment != 0) piece.replacement += '\0';
        pieces_[index].push_back(std::move(piece));
    }

    /// False if something points into the middle of a piece.
    bool write(std::string& out) {
        size_t added = 0;
        for (const auto& section : pieces_) {
            for (const auto& piece : section.second) added += piece.replacement.size();
        }
        out.reserve(object_.size() + added + 16 * count());
        out.append(sizeof header_, '\0');
        const auto align = [&](uint64_t to) { out.append((to - out.size() % to) % to, '\0'); };
        std::vector<Elf64_Shdr> placed = sections_;
        for (size_t i = 1; i < count(); ++i) {
            align(std::clamp<uint64_t>(placed[i].sh_addralign, 1, 16));
            placed[i].sh_offset = out.size();
            append_section(i, out);
            if (pieces_.contains(i)) placed[i].sh_size = out.size() - placed[i].sh_offset;
        }
        move_references(out, placed);
        align(8);
        header_.e_shoff = out.size();
        out.append(reinterpret_cast<const char*>(placed.data()), placed.size() * sizeof placed[0]);
        std::memcpy(out.data(), &header_, sizeof header_);
        return is_sound_;
    }

  private:
    /// Each lies inside the file, and together they are no larger than it.
    void check_sections() const {
        uint64_t total = 0;
        for (size_t i = 1; i < count(); ++i) {
            const Elf64_Shdr& section = sections_[i];
            if (section.sh_type == SHT_NOBITS) continue;
            if (section.sh_offset > object_.size() || section.sh_size > object_.size() - section.sh_offset)
                throw damaged_object();
            total += section.sh_size;
        }
        if (total > object_.size()) throw damaged_object();
    }

    void append_section(size_t index, std::string& out) const {
        uint64_t done = 0;
        if (pieces_.contains(index)) {
            for (const auto& piece : pieces_.at(index)) {
                out.append(content(index).substr(done, piece.offset - done)).append(piece.replacement);
                done = piece.offset + piece.size;
            }
        }
        out.append(content(index).substr(done));
    }

    uint64_t moved(size_t section, uint64_t offset, uint64_t size = 0) {
        uint64_t result = offset;
        for (const auto& piece : pieces_.at(section)) {
            if (piece.offset + piece.size <= offset) result += piece.replacement.size() - piece.size;
            if (offset + size > piece.offset && offset < piece.offset + piece.size) is_sound_ = false;
        }
        return result;
    }

    void move_references(std::string& out, const std::vector<Elf64_Shdr>& placed) {
        const auto of_type = [&](uint32_t type) {
            return static_cast<size_t>(std::ranges::find(sections_, type, &Elf64_Shdr::sh_type) - sections_.begin());
        };
        const size_t table = of_type(SHT_SYMTAB);
        if (table == count()) return;
        std::map<size_t, std::pair<size_t, uint64_t>> inside;  // the symbols in those sections, with their old values
        edit_each<Elf64_Sym>(out, placed[table].sh_offset, placed[table].sh_size, [&](Elf64_Sym& symbol, size_t index) {
            const size_t section = symbol.st_shndx == SHN_XINDEX
                                       ? load<uint32_t>(content(of_type(SHT_SYMTAB_SHNDX)), 4 * index)
                                   : symbol.st_shndx < SHN_LORESERVE ? symbol.st_shndx
                                                                     : 0;
            if (!pieces_.contains(section)) return;
            inside[index] = {section, symbol.st_value};
            symbol.st_value = moved(section, symbol.st_value, symbol.st_size);
        });
        for (const auto& section : placed) {
            if (section.sh_type != SHT_RELA) continue;
            edit_each<Elf64_Rela>(
                out, section.sh_offset, section.sh_size, [&](Elf64_Rela& relocation, size_t /*index*/) {
                    if (pieces_.contains(section.sh_info))
                        relocation.r_offset = moved(section.sh_info, relocation.r_offset, 1);
                    const auto found = inside.find(ELF64_R_SYM(relocation.r_info));
                    if (found == inside.end()) return;
                    const auto [target, value] = found->second;
                    relocation.r_addend = static_cast<int64_t>(
                        moved(target, value + static_cast<uint64_t>(relocation.r_addend)) - moved(target, value));
                });
        }
    }

    std::string_view object_;
    Elf64_Ehdr header_;
    std::vector<Elf64_Shdr> sections_;
    std::string_view names_;
    std::map<size_t, std::vector<Piece>> pieces_;  // by section
    bool is_sound_ = true;
};

}  // namespace

HollowObject hollow_out(std::string_view object, const std::string& name) {
    Splicer splicer(object);
    Hasher device_code;
    for (size_t i = 1; i < splicer.count(); ++i) {
        if (!holds_fatbins(splicer.name(i))) continue;
        device_code.field(splicer.name(i), splicer.content(i));
        splicer.replace(i, {0, splicer.content(i).size(), mark_for(name, splicer.name(i))});
    }
    HollowObject hollow{{}, device_code.digest()};
    // A section that holds more than one fatbin stays as it is.
    if (!splicer.write(hollow.bytes)) hollow.bytes = object;
    return hollow;
}

std::string fill_in(std::string_view hollow, const std::vector<std::pair<std::string, std::string>>& sources) {
    Splicer splicer(hollow);
    for (size_t i = 1; i < splicer.count(); ++i) {
        if (!holds_fatbins(splicer.name(i))) continue;
        std::map<std::string, std::string> paths;
        for (const auto& [path, name] : sources) paths[mark_for(name, splicer.name(i))] = path;
        const std::string_view content = splicer.content(i);
        for (size_t at = content.find(mark_prefix); at != std::string_view::npos;
             at = content.find(mark_prefix, at + 1)) {
            const auto source = paths.find(std::string(content.substr(at, mark_size)));
            if (source == paths.end()) continue;
            visit_elf_file(source->second, [&](const ElfImage& image) {
                splicer.replace(i, {at, mark_size, image.section_bytes(splicer.name(i))});
            });
        }
    }
    std::string whole;
    if (!splicer.write(whole))
        throw failure("something refers into the mark of a fatbin", "this is a fault in cudapack");
    return whole;
}

}  // namespace cudapack
