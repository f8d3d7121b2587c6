#include "cudapack/binary/device_stubs.hpp"

#include <cstring>

namespace cudapack {
namespace {

/// `movl $1, N(%rsp)` or `movl $1, N(%rbp)`, with a short or a long N.
bool stores_one_on_x86(std::string_view code) {
    constexpr std::string_view one("\1\0\0\0", 4);
    for (size_t at = 0; (at = code.find('\xC7', at)) != std::string::npos && at + 1 < code.size(); ++at) {
        const char mode = code[at + 1];
        const size_t address = mode == '\x45' ? 3 : mode == '\x44' ? 4 : mode == '\x85' ? 6 : mode == '\x84' ? 7 : 0;
        if (address != 0 && code.substr(std::min(at + address, code.size())).starts_with(one)) return true;
    }
    return false;
}

/// `mov wN, #1`, and then `ldr w0` or `ldur w0`.
bool reloads_one_on_arm(std::string_view code) {
    bool has_one = false;
    for (size_t at = 0; at + 4 <= code.size(); at += 4) {
        uint32_t word = 0;
        std::memcpy(&word, code.data() + at, sizeof word);
        has_one = has_one || (word & ~0x1FU) == 0x52800020;
        if (has_one && (word & 0xFEC0001F) == 0xB8400000) return true;
    }
    return false;
}

/// A stub ends with its call, but for padding. A function that only may exit goes on, to return.
bool ends_with_call(std::string_view after_call, bool is_x86) {
    using namespace std::string_view_literals;
    if (is_x86) return after_call.empty() || after_call == "\x90" || after_call == "\x0F\x0B";  // nop, ud2
    return after_call.empty() || after_call == "\x1F\x20\x03\xD5"sv;                            // nop
}

}  // namespace

Strings device_stubs_among(const ElfImage& object, const std::vector<Symbol>& functions) {
    Strings stubs;
    const auto sections = object.sections();
    const auto symbols = object.symbols();
    const auto relocations = object.relocations();
    for (const auto& function : functions) {
        std::vector<Relocation> calls;
        for (const auto& relocation : relocations) {
            if (relocation.is_call() && relocation.section == function.section &&
                relocation.offset - function.value < function.size)
                calls.push_back(relocation);
        }
        if (calls.size() != 1 || symbols.at(calls[0].symbol).name != "exit") continue;
        const std::string code =
            object.section_bytes(sections.at(function.section - 1).name).substr(function.value, function.size);
        const size_t call_end = std::min<size_t>(calls[0].offset - function.value + 4, code.size());
        if (!ends_with_call(std::string_view(code).substr(call_end), object.is_x86_64())) continue;
        if (object.is_x86_64() ? stores_one_on_x86(code) : reloads_one_on_arm(code)) stubs.push_back(function.name);
    }
    return stubs;
}

}  // namespace cudapack
