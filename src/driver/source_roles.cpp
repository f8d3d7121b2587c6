#include "cudapack/driver/source_roles.hpp"

#include "cudapack/driver/lexer.hpp"

namespace cudapack {

PythonRole python_role_of(std::string_view text) {
    PythonRole role;
    const Tokens tokens = code_tokens(text);
    for (size_t i = 0; i + 2 < tokens.size(); ++i) {
        const Token& word = tokens[i];
        if (!word.is_word() || !tokens[i + 1].is("(")) continue;
        if (contains(word.text, "TORCH_LIBRARY") || word.is("RegisterOperators")) role.registers_operators = true;
        if (role.defines_module) continue;
        if (word.is("PYBIND11_MODULE") || word.is("NB_MODULE")) {
            role.defines_module = true;
            if (!tokens[i + 2].is("TORCH_EXTENSION_NAME")) role.module_name = tokens[i + 2].text;
        } else if (word.text.starts_with("PyInit_")) {
            role.defines_module = true;
            role.module_name = word.text.substr(word.text.find('_') + 1);
        }
    }
    return role;
}

bool defines_main(std::string_view text) {
    const Tokens tokens = code_tokens(text);
    for (size_t i = 1; i + 1 < tokens.size(); ++i) {
        const bool follows_type = tokens[i - 1].is("int") || tokens[i - 1].is("auto");
        if (follows_type && tokens[i].is("main") && tokens[i + 1].is("(")) return true;
    }
    return false;
}

}  // namespace cudapack
