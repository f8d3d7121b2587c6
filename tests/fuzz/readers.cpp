#include "readers.hpp"

#include <zstd.h>

#include <cstring>

#include <elf.h>
#include <array>
#include "cudapack/base/codec.hpp"
#include "cudapack/binary/elf.hpp"
#include "cudapack/binary/fatbin.hpp"
#include "cudapack/binary/hollow.hpp"
#include "cudapack/binary/names.hpp"
#include "cudapack/binary/ptx.hpp"
#include "cudapack/binary/sonames.hpp"
#include "cudapack/driver/checks.hpp"
#include "cudapack/driver/cutoffs.hpp"
#include "cudapack/driver/definitions.hpp"
#include "cudapack/driver/device_text.hpp"
#include "cudapack/driver/dropped_bodies.hpp"
#include "cudapack/driver/entities.hpp"
#include "cudapack/driver/lexer.hpp"
#include "cudapack/driver/options.hpp"
#include "cudapack/driver/precompiled.hpp"
#include "cudapack/driver/renumber.hpp"
#include "cudapack/driver/unnamed_namespaces.hpp"
#include "cudapack/driver/user_flags.hpp"
#include "cudapack/exec/depfile.hpp"
#include "cudapack/exec/journal.hpp"
#include "cudapack/exec/result_cache.hpp"
#include "cudapack/explain/messages.hpp"
#include "cudapack/import/build_script.hpp"
#include "cudapack/manifest/document.hpp"
#include "cudapack/os/environment.hpp"
#include "cudapack/os/files.hpp"

namespace cudapack {
namespace {

void promise(bool kept, const char* what) {
    if (!kept) throw std::logic_error(what);
}

constexpr std::string_view sample_ptx =
    "// a comment\n.version 8.0\n.target sm_80\n.global .u64 p = _Z1kPf;\n.extern .func (.param .b32 r) f(.param .b64 "
    "a);\n"
    ".visible .entry _Z1kPf(.param .u64 x) { ret; }\n.file 1 \"k.cu\"\n";

constexpr std::string_view sample_dryrun =
    "#$ PATH=/bin\n#$ g++ -E k.cu -o \"s/k.ii\"\n"
    "#$ \"$CICC_PATH/cicc\" -arch compute_80 --module_id_file_name s/k.id --stub_file_name s/k.c s/k.ii -o s/k.ptx\n"
    "#$ ptxas -arch=sm_80 s/k.ptx -o s/k.cubin\n#$ fatbinary --create=k.o \"--image3=kind=elf,file=s/k.cubin\"\n";

std::string sample_fatbin() {
    std::string packed(ZSTD_compressBound(sample_ptx.size()), '\0');
    packed.resize(ZSTD_compress(packed.data(), packed.size(), sample_ptx.data(), sample_ptx.size(), 1));
    const std::vector<uint64_t> headers = {
        0x00100001BA55ED50, 64 + packed.size(), 0x4001010001, packed.size(), packed.size(), 0x5000080000, 0, 0x8011, 0,
        sample_ptx.size()};
    return std::string(reinterpret_cast<const char*>(headers.data()), headers.size() * 8) + packed;
}

bool read_depfile(const std::string& text) {
    const Strings paths = parse_depfile(text);
    if (!contains(text, "\\") && !contains(text, "\r"))
        promise(parse_depfile(format_depfile(paths)) == paths, "a depfile does not survive writing");
    scan_for_hidden_reads(text);
    return !paths.empty();
}

bool read_dryrun(const std::string& text) {
    const Action call{
        .argv = {"nvcc", "-ccbin", "g++"}, .inputs = {"k.cu"}, .outputs = {"k.o"}, .split = {"s", "p/t/k.cu"}};
    std::string unknown;
    auto stages = lower_to_stages(
        call, text, [](const std::string& name, const std::string&) { return name; }, unknown);
    if (!stages) return false;
    const PreprocessedTexts texts = {{"s/k.ii", {{}, 1000}}};
    estimate_costs(*stages, texts);
    share_cicc_runs(*stages, texts, "cudapack");
    append(stages->rest, stages->preprocess);
    promise(std::any_of(stages->rest.begin(), stages->rest.end(),
                        [](const Stage& stage) { return has(stage.action.outputs, "k.o"); }),
            "no stage makes the output");
    return true;
}

bool read_fatbin(const std::string& bytes) {
    const ByteSource source = bytes_in_memory(bytes);
    for (const auto& fatbin : read_fatbins(source, 0, bytes.size())) {
        for (const auto& image : fatbin) {
            promise(image.offset + image.stored_size <= bytes.size(), "an image lies outside its file");
            if (image.size < 1'000'000)
                promise(extract_image(source, image).size() <= image.size, "an image is larger than it says");
        }
    }
    return true;
}

bool read_ptx_text(const std::string& text) {
    promise(rename_in_ptx(text, {}) == text, "renaming nothing changes the text");
    const PtxModule module = read_ptx(text);
    for (const auto& kernel : module.kernels) {
        promise(has(read_ptx(rename_in_ptx(text, {{kernel, "renamed"}})).kernels, "renamed"),
                "a kernel is not renamed");
        [[maybe_unused]] const bool is_meant = parse_source_name(kernel).is_meant_by(text);
    }
    retarget_ptx(text, {86});
    return module.target.has_value();
}

bool read_cxx_text(const std::string& text) {
    const char* last_end = text.data();
    Lexer lexer(text);
    while (const Token token = lexer.next()) {
        promise(!token.text.empty() && token.text.data() >= last_end, "tokens overlap, or one is empty");
        last_end = token.text.data() + token.text.size();
        if (token.kind == Token::Kind::directive) read_definition(read_directive(token));
        if (token.kind == Token::Kind::line_marker) read_line_marker(token);
    }
    promise(last_end <= text.data() + text.size(), "a token lies outside the text");
    included_names(text);
    declared_entities(text);
    for (const auto language : {ScriptLanguage::python, ScriptLanguage::rust, ScriptLanguage::cmake}) {
        const BuildScript script(text, language);
        for (const auto& call : script.calls_of("*")) BuildScript::argument(call, "name");
    }
    promise(!DeviceText(text).used_by(text).absent(), "device text has no digest");
    promise(contains(text, "__builtin_FILE") || with_places_in_asserts(text, {}) == text,
            "a text without asserts has changed");
    const auto places = places_to_precompile(text);
    promise(std::ranges::is_sorted(places) && (places.empty() || places.back() < text.size()), "a cut is misplaced");
    warning_pragmas_of(text);
    const UnnamedNamespaces namespaces(text);
    promise(namespaces.neutral(text).size() == text.size(), "a stand-in has another length");
    const ShortenedText shortened = without_host_bodies("# 1 \"h\" 1 3\n" + text).value_or(ShortenedText());
    promise(contains(text, "cudapack") || shortened.dropped.bodies.empty() || has_dropped_body(shortened.text),
            "a body has no mark");
    return find_definitions({text}).has_kernel;
}

/// It names itself and needs a library, with a versioned symbol from that.
std::string sample_shared_object() {
    struct Image {
        Elf64_Ehdr header;
        std::array<Elf64_Phdr, 2> segments;
        std::array<Elf64_Dyn, 6> dynamic;
        Elf64_Verneed need;
        std::array<char, 16> strings;
    };
    const Image image{
        {.e_ident = {0x7F, 'E', 'L', 'F', ELFCLASS64}, .e_phoff = offsetof(Image, segments), .e_phnum = 2},
        {{{.p_type = PT_LOAD, .p_filesz = sizeof(Image), .p_memsz = sizeof(Image)},
          {.p_type = PT_DYNAMIC, .p_offset = offsetof(Image, dynamic)}}},
        {{{DT_STRTAB, {offsetof(Image, strings)}},
          {DT_STRSZ, {16}},
          {DT_SONAME, {1}},
          {DT_NEEDED, {6}},
          {DT_VERNEED, {offsetof(Image, need)}},
          {DT_NULL, {0}}}},
        {.vn_file = 6},
        {"\0a.so\0b.so"}};
    return {reinterpret_cast<const char*>(&image), sizeof image};
}

bool rename_libraries(const std::string& bytes) {
    promise(with_renamed_libraries(bytes, {}, "x") == bytes, "renaming no library changes the file");
    return contains(with_renamed_libraries(bytes, {{"a.so", "a-1.so"}, {"b.so", "b-1.so"}}, "x"), "b-1.so");
}

/// A fatbin, with a symbol behind it and a relocation that points there.
std::string sample_object() {
    struct Image {
        Elf64_Ehdr header;
        std::array<Elf64_Shdr, 5> sections;
        std::array<Elf64_Sym, 2> symbols;
        Elf64_Rela relocation;
        std::array<char, 24> names;
        std::array<char, 64> fatbin;
    };
    const Image image{{.e_ident = {0x7F, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                       .e_type = ET_REL,
                       .e_shoff = offsetof(Image, sections),
                       .e_shentsize = sizeof(Elf64_Shdr),
                       .e_shnum = 5,
                       .e_shstrndx = 1},
                      {{{},
                        {.sh_type = SHT_STRTAB, .sh_offset = offsetof(Image, names), .sh_size = 24},
                        {.sh_name = 1,
                         .sh_type = SHT_PROGBITS,
                         .sh_offset = offsetof(Image, fatbin),
                         .sh_size = 64,
                         .sh_addralign = 8},
                        {.sh_name = 12,
                         .sh_type = SHT_SYMTAB,
                         .sh_offset = offsetof(Image, symbols),
                         .sh_size = 48,
                         .sh_link = 1,
                         .sh_entsize = 24},
                        {.sh_type = SHT_RELA, .sh_offset = offsetof(Image, relocation), .sh_size = 24}}},
                      {{{}, {.st_name = 12, .st_shndx = 2, .st_value = 64}}},
                      {.r_info = uint64_t{1} << 32U},
                      {"\0.nv_fatbin\0.dynsym"},
                      {"device code"}};
    return {reinterpret_cast<const char*>(&image), sizeof image};
}

bool rewrite_object(const std::string& bytes) {
    static const TemporaryFolder folder;
    const std::string path = folder.path() + "/whole.o";
    write_file(path, bytes);
    const HollowObject hollow = hollow_out(bytes, "k");
    const std::string filled = fill_in(hollow.bytes, {{path, "k"}});
    promise(with_unique_symbols(path, {".dynsym"}).size() == bytes.size(), "marking a symbol changes the file's size");
    return !contains(hollow.bytes, "device code") && contains(filled, "device code");
}

bool read_entry(const std::string& bytes) {
    promise(unpack_entry({1, 2}, pack_entry({1, 2}, bytes)) == bytes, "an entry does not survive packing");
    promise(!unpack_entry({1, 2}, bytes), "bytes without a checksum are an entry");
    unpack_entry({1, 2}, add_checksum(Digest{1, 2}.hex() + bytes.substr(0, 400)));
    unwrap_action_result(bytes);
    decode<Journal>(add_checksum(bytes));
    decode<DependencySet>(add_checksum(bytes));
    return decode<CachedResult>(add_checksum(bytes)).has_value();
}

bool read_manifest_text(const std::string& text) {
    return !parse_document(text, text.starts_with('{') ? "m.json" : "m.toml").items.empty();
}

constexpr std::string_view sample_device_program =
    "# 3 \"k.cu\"\n___device__(static) __nv_bool _Z2onv(void){\n{\nreturn ((__nv_bool)1);\n}}\n"
    "__global__ __var_used__ void _Z1kPf(float *x){\n{ if ((_Z2onv()) && (x)) { goto a; } else { exit(1); }\n"
    "a: switch (4) { case 1: break; } (*x) = ((!(0)) ? (_Z4hostf((*x))) : (plain(1)));\n}}\n"
    "[[noreturn]] void fatal(); float plain(int); extern __attribute__((device)) int v[2];\n";

bool check_device_program(const std::string& text) {
    extern_variables_in(text, SourceChecks::ExternVariables::refused, {"/usr"});
    return !lost_calls_in(text, text).empty();
}

bool read_flags(const std::string& text) {
    const Strings words = split(text, "\n");
    for (const Tool tool : {Tool::nvcc, Tool::compiler, Tool::linker}) {
        const Invocation flags = parse_flags(tool, words);
        promise(render_flags(flags) == words, "parsing flags loses a word");
        include_folders_in(flags);
    }
    Target target;
    target.compile.nvcc_flags = target.compile.host_flags = words;
    return !read_user_flags(target, {[](const auto& /*path*/) { return false; }, {}}).nvcc.empty();
}

constexpr std::string_view sample_messages =
    "k.cu(3): error: no instance of \"f\" [with T=int]\n    argument types are: (int)\n  f(1);\n  ^\n"
    "a.cpp: In function 'int g()':\na.cpp:2:5: error: 'x' was not declared\n    2 |  x;\n      |  ^\n"
    "ptxas k.ptx, line 4; error   : _Z1kPf uses 0x10 bytes\n";

bool read_tool_output(const std::string& text) {
    const std::vector<Message> errors = errors_in(readable(text, {}));
    for (const auto& error : errors) promise(!error.identity().empty(), "an error has no identity");
    brief(text);
    return !errors.empty();
}

FuzzedReader refusing_by_error(std::string_view sample, bool (*read)(const std::string&)) {
    return {std::string(sample), [read](const std::string& input) {
                try {
                    return read(input);
                } catch (const Error&) {
                    return false;
                }
            }};
}

}  // namespace

const std::map<std::string, FuzzedReader>& fuzzed_readers() {
    static const std::map<std::string, FuzzedReader> readers = {
        {"depfile",
         refusing_by_error("k.o: a\\ b.cu c$$.h \\\n /usr/x.h\nc.h:\n#if __has_include(<x>)\n", read_depfile)},
        {"dryrun", refusing_by_error(sample_dryrun, read_dryrun)},
        {"fatbin", refusing_by_error(sample_fatbin(), read_fatbin)},
        {"ptx", refusing_by_error(sample_ptx, read_ptx_text)},
        {"checks", refusing_by_error(sample_device_program, check_device_program)},
        {"flags",
         refusing_by_error("-Xcompiler\n-isystem,a,-Wp,-DX\n-DA=1\\,2\n-Wl,-z,now\n-lm\n-Werror\n--x=y", read_flags)},
        {"lexer", refusing_by_error("# 1 \"k.cu\" 3\n#define F(x) x /* c */ \\\n 1'0\n#include <a>\nnamespace n { "
                                    "/** @param t x */ struct A { int f(T t = {}); int n; ///< d\n}; }\n"
                                    "__global__ void k() { F(u8R\"x(\n)x\"); '\\''; __cuda_local_var_1_2_a; } // d\n",
                                    read_cxx_text)},
        {"objects", refusing_by_error(sample_object(), rewrite_object)},
        {"sonames", refusing_by_error(sample_shared_object(), rename_libraries)},
        {"messages", refusing_by_error(sample_messages, read_tool_output)},
        {"entry",
         refusing_by_error(verify_checksum(encode(CachedResult{{"object", ""}, "warning", false, {{3, 4}}})).value(),
                           read_entry)},
        {"manifest",
         refusing_by_error(R"({"package": {"name": "a"}, /* c */ "build": {"archs": [90, 8.6, true, null]}})",
                           read_manifest_text)}};
    return readers;
}

}  // namespace cudapack

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t limit) __attribute__((weak));

static const cudapack::FuzzedReader& chosen_reader() { return cudapack::fuzzed_readers().at(cudapack::env("READER")); }

// Starts again from the sample now and then, so that no corpus has to be kept.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t limit, unsigned seed) {
    if (const std::string& sample = chosen_reader().sample; seed % 64 == 0 && sample.size() <= limit) {
        size = sample.copy(reinterpret_cast<char*>(data), limit);
    }
    return LLVMFuzzerMutate(data, size, limit);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    chosen_reader().read(std::string(reinterpret_cast<const char*>(data), size));
    return 0;
}
