#include "cudapack/driver/lexer.hpp"

#include "cudapack/base/text.hpp"
#include "cudapack/driver/definitions.hpp"
#include "cudapack/driver/device_text.hpp"
#include "unit/catch.hpp"

namespace cudapack {
namespace {

std::string spelt(std::string_view text) {
    Strings tokens;
    Lexer lexer(text);
    while (const Token token = lexer.next()) tokens.emplace_back(token.text);
    return join(tokens, "|");
}

/// Whether an edit of the number 1 changes what stands for the device code.
bool edit_is_seen(const std::string& text) {
    const std::string marked = replace_all(text, "DEVICE", "__attribute__((device))");
    const DeviceText before(marked);
    const DeviceText after(replace_all(marked, "1", "2"));
    const std::string program = "void _Z1fv(); void _ZN1AC1Ev();";
    return before.outline() != after.outline() || before.used_by(program) != after.used_by(program);
}

}  // namespace

TEST_CASE("the lexer knows literals, numbers and comments") {
    CHECK(spelt("a::b->c(1'000, 0x1p-3f, .5e+2)") == "a|::|b|->|c|(|1'000|,|0x1p-3f|,|.5e+2|)");
    CHECK(spelt(R"(u8'}' "a\"b" L"\\" '\'' x)") == R"(u8'}'|"a\"b"|L"\\"|'\''|x)");
    CHECK(spelt("u8R\"x(a)\" \n# 1)x\" y VAR\"(\" z") == "u8R\"x(a)\" \n# 1)x\"|y|VAR|\"(\"|z");
    CHECK(spelt("a /* \" */ b // c \\\n d\ne") == "a|b|e");
    CHECK(spelt("\xEF\xBB\xBF#a\r\nb \\\r\n c") == "#a\r|b|c");
}

TEST_CASE("what is not closed ends with its line, or with the text") {
    CHECK(spelt("#error don't\na \"b\nc") == "#error don't|a|\"b|c");
    CHECK(spelt("a /* b") == "a");
    CHECK(spelt("R\"(a\nb") == "R\"(a\nb");
    CHECK(spelt("'\\") == "'\\");
}

TEST_CASE("a directive is one token") {
    CHECK(spelt("a # b\n  # define X /* \n */ 1 \\\n 2\nc") == "a|#|b|# define X /* \n */ 1 \\\n 2|c");
    const auto macro = read_definition(read_directive(Lexer("# define F(a, b) a + b").next()));
    REQUIRE(macro);
    CHECK(macro->name == "F");
    CHECK(macro->body == " a + b");

    const Token token = Lexer(R"(# 12 "a \"b\".h" 1 3)").next();
    REQUIRE(token.kind == Token::Kind::line_marker);
    CHECK(read_line_marker(token).line == 12);
    CHECK(read_line_marker(token).file == R"("a \"b\".h")");
    CHECK(read_line_marker(token).flags == " 1 3");
}

TEST_CASE("includes are found under any condition, and not in comments") {
    Strings names;
    for (const auto& included : included_names(
             "#if 0\n#include <a//b.h>\n#endif\n/*\n#include <no>\n*/ # include_next /**/ \"c\\d\"\n#include X"))
        names.emplace_back(included.name);
    CHECK(names == Strings{"a//b.h", "c\\d"});
    CHECK(uses_word("#define A __DATE__", "__DATE__"));
    CHECK_FALSE(uses_word("// __DATE__\n\"__DATE__\" MY__DATE__", "__DATE__"));
}

TEST_CASE("only a plain host function is left out of the device's text") {
    for (const char* text :
         {"int f() { return 1; }", "namespace n { struct A : B<int> { int f() const { return 1; } }; }",
          "DEVICE int g() { return 0; } extern \"C\" { int f(T t = {}) { return 1; } }"})
        CHECK_FALSE(edit_is_seen(text));
    for (const char* text :
         {"DEVICE void f(T t = {}) { if (t) { g(1); } }", "DEVICE A::A() : a{0}, b(0) { if (a) { g(1); } }",
          "DEVICE auto f() -> A<int{3}> { if (a) { g(1); } }", "constexpr int f() { return 1; }",
          "auto l = [](int) { return 1; }\n;", "void f() { k([] DEVICE () { return 1; }); }",
          "struct A { DEVICE int f(); }; int A::f() { return 1; }", "void f() {\n#pragma p 1\n}", "int a[] = {1};"})
        CHECK(edit_is_seen(text));
}

TEST_CASE("definitions are found through macros that lead in a circle") {
    CHECK(find_definitions({"#define A B B\n#define B A A\nA __global__ void k() {}"}).has_kernel);
    CHECK_FALSE(
        find_definitions({"namespace { int f() { return 1; } } int x = g(T{}); auto l = []() {};"}).has_host_function);
    CHECK(find_definitions({"namespace n { int f(T t = {}) noexcept { return 1; } }"}).has_host_function);
}

TEST_CASE("a host function is found however it is written") {
    for (const char* text : {"#define EXPORT(...) extern \"C\" __VA_ARGS__\nEXPORT(int f(int x) { return x; })",
                             "extern \"C\" { __host__ __device__ int f() { return 1; } }",
                             "#if A\n#define API static\n#else\n#define API extern \"C\"\n#endif\nAPI int f() {}",
                             "#if A\n__global__ void k() {\n#else\n__global__ void k(int) {\n#endif\n}\nint f() {}",
                             "template int f<int>(int);", "template <> int f<int>(int x) { return x; }"}) {
        INFO(text);
        CHECK(find_definitions({text}).has_host_function);
    }
    for (const char* text : {"#define KERNEL(name) __global__ void name(int* x)\nKERNEL(k) {}",
                             "extern \"C\" { __global__ void k() {} }\n__host__ __device__ int f() { return 1; }",
                             "template __global__ void k<int>(int*);"}) {
        INFO(text);
        CHECK_FALSE(find_definitions({text}).has_host_function);
    }
}

}  // namespace cudapack
