#include "cudapack/binary/ptx.hpp"

#include "cudapack/base/error.hpp"

namespace cudapack {
namespace {

bool is_ptx_word_char(char c) { return is_word_char(c) || c == '$' || c == '%' || c == '.'; }

/// Removes the next token from `text`, with the space and comments before it. Empty at the end.
std::string_view next_token(std::string_view& text) {
    const auto skip_past = [&](std::string_view end, size_t from) {
        const size_t at = text.find(end, from);
        text.remove_prefix(at == std::string_view::npos ? text.size() : at + end.size());
    };
    while (!text.empty()) {
        if (text.starts_with("//")) {
            skip_past("\n", 2);
        } else if (text.starts_with("/*")) {
            skip_past("*/", 2);
        } else if (static_cast<unsigned char>(text[0]) <= ' ') {
            text.remove_prefix(1);
        } else {
            size_t size = 1;
            if (text[0] == '"') size = std::min(text.find('"', 1), text.size() - 1) + 1;
            while (is_ptx_word_char(text[0]) && size < text.size() && is_ptx_word_char(text[size])) ++size;
            const std::string_view token = text.substr(0, size);
            text.remove_prefix(size);
            return token;
        }
    }
    return {};
}

bool is_ptx_name(std::string_view token) {
    return is_ptx_word_char(token[0]) && token[0] != '.' && (token[0] < '0' || token[0] > '9');
}

/// `tokens` is one top-level statement, without what it has in brackets.
void add_declaration(const std::vector<std::string_view>& tokens, PtxModule& module) {
    const auto kind = std::find_if(tokens.begin(), tokens.end(), [](std::string_view token) {
        return token == ".entry" || token == ".func" || token == ".global" || token == ".const" || token == ".shared";
    });
    const auto name = std::find_if(kind, tokens.end(), is_ptx_name);
    if (name == tokens.end()) return;
    const bool is_foreign = has(tokens, ".extern") || *kind == ".func" || *kind == ".shared";
    (is_foreign ? module.others : *kind == ".entry" ? module.kernels : module.variables).emplace_back(*name);
    if (tokens.end() - name == 3 && name[1] == "=" && is_ptx_name(name[2])) module.addresses.emplace(*name, name[2]);
}

}  // namespace

PtxModule read_ptx(std::string_view text) {
    PtxModule module;
    std::vector<std::string_view> statement;
    size_t depth = 0;
    for (std::string_view token = next_token(text); !token.empty(); token = next_token(text)) {
        if (depth == 0 && (token == ";" || token == "{")) add_declaration(std::exchange(statement, {}), module);
        if (token == "{" || token == "(") {
            ++depth;
        } else if (token == "}" || token == ")") {
            depth -= depth > 0 ? 1 : 0;
        } else if (token == ".version") {
            module.version = parse_version(next_token(text));
        } else if (token == ".target") {
            if (const auto arch = parse_arch(next_token(text))) module.target = arch->as_ptx();
        } else if (depth == 0) {
            statement.push_back(token);
        }
    }
    if (depth != 0) throw failure("its PTX ends in the middle of a function", "build or copy it again");
    for (Strings* names : {&module.kernels, &module.variables, &module.others}) sort_unique(*names);
    return module;
}

std::string rename_in_ptx(std::string_view text, const std::map<std::string, std::string>& names) {
    std::string renamed;
    const char* copied = text.data();
    const char* const end = text.data() + text.size();
    for (std::string_view token = next_token(text); !token.empty(); token = next_token(text)) {
        const auto found = names.find(std::string(token));
        if (found == names.end()) continue;
        renamed.append(copied, token.data()).append(found->second);
        copied = text.data();
    }
    return renamed.append(copied, end);
}

std::string retarget_ptx(std::string_view text, const Arch& arch) {
    std::string_view rest = text;
    for (std::string_view token = next_token(rest); !token.empty(); token = next_token(rest)) {
        if (token != ".target") continue;
        const std::string_view old = next_token(rest);
        if (!old.empty()) return std::string(text.data(), old.data()) + "sm_" + arch.id() + std::string(rest);
    }
    throw failure("its PTX has no .target");
}

}  // namespace cudapack
