#include "cudapack/binary/elf.hpp"

#include <fcntl.h>
#include <gelf.h>

#include <map>

#include "cudapack/os/files.hpp"

namespace cudapack {
namespace {

using ElfHandle = std::unique_ptr<Elf, int (*)(Elf*)>;

constexpr unsigned char cuda_entry_flag = 0x10;

Error damaged_file(const std::string& name) {
    return failure("the file is truncated or damaged", "build or copy it again", name);
}

GElf_Ehdr header_of(Elf* elf) {
    GElf_Ehdr header{};
    gelf_getehdr(elf, &header);
    return header;
}

void for_each_section(Elf* elf, const std::function<void(Elf_Scn*, const GElf_Shdr&)>& visit) {
    for (Elf_Scn* section = elf_nextscn(elf, nullptr); section != nullptr; section = elf_nextscn(elf, section)) {
        GElf_Shdr header{};
        if (gelf_getshdr(section, &header) != nullptr) visit(section, header);
    }
}

void visit_archive(Elf* archive, int fd, const std::string& path, const ElfVisitor& visit) {
    int64_t end = 8;  // the signature
    bool has_index = false;
    for (Elf_Cmd command = ELF_C_READ; command != ELF_C_NULL;) {
        const ElfHandle member(elf_begin(fd, command, archive), elf_end);
        const Elf_Arhdr* header = member ? elf_getarhdr(member.get()) : nullptr;
        if (header == nullptr) break;
        end = elf_getbase(member.get()) + header->ar_size;
        has_index = has_index || std::string_view(header->ar_name) == "/";
        if (elf_kind(member.get()) == ELF_K_ELF) visit(ElfImage(member.get(), path + "(" + header->ar_name + ")"));
        command = elf_next(member.get());
    }
    // libelf shortens a member that is cut off, but the index still lists those that are gone.
    size_t count = 0;
    const Elf_Arsym* index = elf_getarsym(archive, &count);
    const bool lists_more = std::any_of(index, index + (index == nullptr ? 0 : count), [&](const Elf_Arsym& entry) {
        return static_cast<int64_t>(entry.as_off) >= end;
    });
    if (lists_more || (has_index && index == nullptr) || std::abs(stamp_of(path).size - end) > 1)
        throw damaged_file(path);
}

}  // namespace

ElfImage::ElfImage(Elf* elf, std::string name) : elf_(elf), name_(std::move(name)) {
    size_t sections = 0;
    GElf_Ehdr header{};
    if (gelf_getehdr(elf, &header) == nullptr || elf_getshdrnum(elf, &sections) != 0) damaged();
    if (header.e_shoff != 0 && sections == 0) damaged();
    // A cubin ends with its program headers, and libelf counts only those that are there.
    size_t segments = 0;
    if (header.e_phnum != 0 && (elf_getphdrnum(elf, &segments) != 0 || segments < header.e_phnum)) damaged();
}

void ElfImage::damaged() const { throw damaged_file(name_); }

std::string ElfImage::string_at(size_t table, size_t offset) const {
    const char* text = elf_strptr(elf_, table, offset);
    if (text == nullptr) damaged();
    return text;
}

bool ElfImage::is_object() const { return header_of(elf_).e_type == ET_REL; }
bool ElfImage::is_cubin() const { return header_of(elf_).e_machine == EM_CUDA; }
bool ElfImage::is_x86_64() const { return header_of(elf_).e_machine == EM_X86_64; }

std::string ElfImage::processor() const {
    const std::map<int, std::string> names = {{EM_X86_64, "x86_64"},  {EM_AARCH64, "aarch64"}, {EM_386, "32-bit x86"},
                                              {EM_ARM, "32-bit Arm"}, {EM_PPC64, "POWER"},     {EM_RISCV, "RISC-V"}};
    const auto found = names.find(header_of(elf_).e_machine);
    return found == names.end() ? "" : found->second;
}

std::vector<Section> ElfImage::sections() const {
    size_t names = 0;
    if (elf_getshdrstrndx(elf_, &names) != 0) damaged();
    std::vector<Section> all;
    for_each_section(elf_, [&](Elf_Scn* /*section*/, const GElf_Shdr& header) {
        all.push_back({string_at(names, header.sh_name), static_cast<uint64_t>(elf_getbase(elf_)) + header.sh_offset,
                       header.sh_type == SHT_NOBITS ? 0 : header.sh_size, header.sh_size});
    });
    return all;
}

std::string ElfImage::section_bytes(std::string_view section) const {
    std::string bytes;
    size_t index = 0;
    for (const auto& candidate : sections()) {
        ++index;
        if (candidate.name != section || candidate.size == 0) continue;
        const Elf_Data* data = elf_rawdata(elf_getscn(elf_, index), nullptr);
        if (data == nullptr) damaged();
        bytes.append(static_cast<const char*>(data->d_buf), data->d_size);
    }
    return bytes;
}

std::vector<Symbol> ElfImage::symbols() const {
    const bool cubin = is_cubin();
    const uint32_t table = is_object() || cubin ? SHT_SYMTAB : SHT_DYNSYM;
    std::vector<bool> is_grouped = {false};
    Elf_Data* large_indices = nullptr;  // for objects of more than 65,000 sections
    for_each_section(elf_, [&](Elf_Scn* section, const GElf_Shdr& header) {
        is_grouped.push_back((header.sh_flags & SHF_GROUP) != 0);
        if (header.sh_type == SHT_SYMTAB_SHNDX && table == SHT_SYMTAB) large_indices = elf_getdata(section, nullptr);
    });
    std::vector<Symbol> all;
    for_each_section(elf_, [&](Elf_Scn* section, const GElf_Shdr& header) {
        if (header.sh_type != table) return;
        Elf_Data* data = elf_getdata(section, nullptr);
        if (data == nullptr) damaged();
        GElf_Sym symbol{};
        Elf32_Word large_index = 0;
        for (int i = 0; gelf_getsymshndx(data, large_indices, i, &symbol, &large_index) != nullptr; ++i) {
            const int type = GELF_ST_TYPE(symbol.st_info);
            const int binding = GELF_ST_BIND(symbol.st_info);
            const int visibility = GELF_ST_VISIBILITY(symbol.st_other);
            const size_t index = symbol.st_shndx == SHN_XINDEX ? large_index : symbol.st_shndx;
            all.push_back({.name = string_at(header.sh_link, symbol.st_name),
                           .is_defined = symbol.st_shndx != SHN_UNDEF,
                           .is_global = binding != STB_LOCAL,
                           .is_weak = binding == STB_WEAK,
                           .is_function = type == STT_FUNC || type == STT_GNU_IFUNC,
                           .is_hidden = visibility == STV_HIDDEN || visibility == STV_INTERNAL,
                           .is_kernel = cubin && type == STT_FUNC && (symbol.st_other & cuda_entry_flag) != 0,
                           .section = index,
                           .value = symbol.st_value,
                           .size = symbol.st_size,
                           .is_protected = visibility == STV_PROTECTED,
                           .is_common = symbol.st_shndx == SHN_COMMON,
                           .is_unique = binding == STB_GNU_UNIQUE,
                           .is_indirect = type == STT_GNU_IFUNC,
                           .is_vague = binding != STB_GLOBAL && index < is_grouped.size() && is_grouped[index]});
            // What initialises an inline thread_local is an alias of a function of its file's, and so in no group.
            if (all.back().is_weak && all.back().name.starts_with("_ZTH")) all.back().is_vague = true;
        }
    });
    return all;
}

std::vector<bool> ElfImage::looked_up() const {
    std::vector<bool> all;
    for_each_section(elf_, [&](Elf_Scn* section, const GElf_Shdr& header) {
        if (header.sh_type == SHT_DYNSYM) all.resize(std::max(all.size(), header.sh_size / sizeof(Elf64_Sym)));
        Elf_Data* data = header.sh_type == SHT_RELA ? elf_getdata(section, nullptr) : nullptr;
        GElf_Rela entry{};
        for (int i = 0; (header.sh_flags & SHF_ALLOC) != 0 && gelf_getrela(data, i, &entry) != nullptr; ++i) {
            all.resize(std::max<size_t>(all.size(), GELF_R_SYM(entry.r_info) + 1));
            all[GELF_R_SYM(entry.r_info)] = true;
        }
    });
    return all;
}

bool Relocation::is_call() const {
    return type == R_X86_64_PLT32 || type == R_AARCH64_CALL26 || type == R_AARCH64_JUMP26;
}

std::vector<Relocation> ElfImage::relocations() const {
    std::vector<Relocation> all;
    for_each_section(elf_, [&](Elf_Scn* section, const GElf_Shdr& header) {
        GElf_Shdr patched{};
        const bool has_addends = header.sh_type == SHT_RELA;  // cubins for older GPUs have both kinds
        if ((!has_addends && header.sh_type != SHT_REL) ||
            gelf_getshdr(elf_getscn(elf_, header.sh_info), &patched) == nullptr)
            return;
        if ((patched.sh_flags & SHF_ALLOC) == 0) return;
        Elf_Data* data = elf_getdata(section, nullptr);
        const auto add = [&](const auto& entry) {
            all.push_back({header.sh_info, entry.r_offset, static_cast<uint32_t>(GELF_R_TYPE(entry.r_info)),
                           GELF_R_SYM(entry.r_info)});
        };
        GElf_Rela entry{};
        GElf_Rel short_entry{};
        for (int i = 0; has_addends && gelf_getrela(data, i, &entry) != nullptr; ++i) add(entry);
        for (int i = 0; !has_addends && gelf_getrel(data, i, &short_entry) != nullptr; ++i) add(short_entry);
    });
    return all;
}

DynamicInfo ElfImage::dynamic() const {
    DynamicInfo info;
    for_each_section(elf_, [&](Elf_Scn* section, const GElf_Shdr& header) {
        if (header.sh_type != SHT_DYNAMIC && header.sh_type != SHT_GNU_verneed) return;
        Elf_Data* data = elf_getdata(section, nullptr);
        GElf_Dyn entry{};
        for (int i = 0; header.sh_type == SHT_DYNAMIC && gelf_getdyn(data, i, &entry) != nullptr; ++i) {
            const auto text = [&] { return string_at(header.sh_link, entry.d_un.d_val); };
            if (entry.d_tag == DT_SONAME) info.soname = text();
            if (entry.d_tag == DT_NEEDED) info.needed.push_back(text());
            if (entry.d_tag == DT_RUNPATH || entry.d_tag == DT_RPATH) append(info.run_path, split(text(), ":"));
            if (entry.d_tag == DT_TEXTREL) info.has_text_relocations = true;
            if (entry.d_tag == DT_DEBUG) info.is_program = true;
        }
        GElf_Verneed library{};
        for (int at = 0; header.sh_type == SHT_GNU_verneed && gelf_getverneed(data, at, &library) != nullptr;) {
            GElf_Vernaux version{};
            int next = at + static_cast<int>(library.vn_aux);
            for (int i = 0; i < library.vn_cnt && gelf_getvernaux(data, next, &version) != nullptr; ++i) {
                info.versions.push_back(string_at(header.sh_link, version.vna_name));
                next += static_cast<int>(version.vna_next);
            }
            if (static_cast<int>(library.vn_next) <= 0) break;
            at += static_cast<int>(library.vn_next);
        }
    });
    return info;
}

std::string_view ElfImage::bytes() const {
    size_t size = 0;
    const char* start = elf_rawfile(elf_, &size);
    if (start == nullptr) damaged();
    return {start, size};
}

bool is_for_other_system(std::string_view start) {
    return start.starts_with("MZ") || start.starts_with("\x64\x86") || start.starts_with("\xCF\xFA\xED\xFE") ||
           start.starts_with(std::string_view("\0\0\xFF\xFF", 4));
}

bool visit_elf_file(const std::string& path, const ElfVisitor& visit) {
    elf_version(EV_CURRENT);
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file) throw file_error("read", path);
    const ElfHandle elf(elf_begin(file.get(), ELF_C_READ, nullptr), elf_end);
    const Elf_Kind kind = elf_kind(elf.get());
    if (kind == ELF_K_ELF) visit(ElfImage(elf.get(), path));
    if (kind == ELF_K_AR) visit_archive(elf.get(), file.get(), path, visit);
    return kind == ELF_K_ELF || kind == ELF_K_AR;
}

std::string with_unique_symbols(const std::string& path, const Strings& names) {
    std::string bytes = read_file(path);
    visit_elf_file(path, [&](const ElfImage& image) {
        const auto sections = image.sections();
        const auto table = std::ranges::find(sections, ".dynsym", &Section::name);
        const auto symbols = image.symbols();
        for (size_t i = 0; table != sections.end() && i < symbols.size(); ++i) {
            if (!symbols[i].is_defined || !has(names, symbols[i].name)) continue;
            const uint64_t at = table->offset + i * sizeof(Elf64_Sym) + offsetof(Elf64_Sym, st_info);
            if (at >= bytes.size()) throw failure(path + " is damaged or cut short", "build again");
            char& info = bytes[at];
            info = static_cast<char>(GELF_ST_INFO(STB_GNU_UNIQUE, GELF_ST_TYPE(static_cast<unsigned char>(info))));
            bytes[EI_OSABI] = ELFOSABI_GNU;
        }
    });
    return bytes;
}

void visit_elf_bytes(std::string bytes, const std::string& name, const ElfVisitor& visit) {
    elf_version(EV_CURRENT);
    const ElfHandle elf(elf_memory(bytes.data(), bytes.size()), elf_end);
    visit(ElfImage(elf.get(), name));
}

}  // namespace cudapack
