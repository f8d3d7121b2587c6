#include "cudapack/binary/struct_text.hpp"

#include "unit/catch.hpp"

namespace cudapack {

TEST_CASE("a struct's body is found, or there is doubt") {
    CHECK(struct_body("\nstruct A { int a; }; struct B : A { /* } */ int f() { return '}'; } int b; };", 2, "B") ==
          " int f() {} int b; ");
    CHECK(struct_body("typedef struct\n{ int n; } T;", 1, "") == " int n; ");
    CHECK_FALSE(struct_body("struct { int a; } x; struct { int b; } y;", 1, ""));
    CHECK_FALSE(struct_body("DECLARE(Point, int x = 1)", 1, "Point"));
}

TEST_CASE("only a bare declarator rules out an initialiser") {
    for (const char* body : {"int n;", "int m = 1, n, o;", "int n[2][N];", "unsigned n : 3;", "int (*n)(int, int);"})
        CHECK(rules_out_initialiser(body, "n"));
    for (const char* body : {"int n = 1;", "int n{};", "int n DEFAULT(1);", "FIELD(int, n, 1);", "int n : 3 = 1;",
                             "int (*n)(int) = f;", "FIELDS"})
        CHECK_FALSE(rules_out_initialiser(body, "n"));
}

TEST_CASE("unnamed bit-fields are told from the other colons") {
    CHECK(rules_out_unnamed_bit_fields("public: std::size_t a : 3; S() : a(1) {} float b = x ? 1 : 2;", {"a", "b"}));
    for (const char* body :
         {"float a; int : 32;", "float a; unsigned long :0;", "int a : 1, : 2;", "float a; PADDING(4);"})
        CHECK_FALSE(rules_out_unnamed_bit_fields(body, {"a"}));
}

}  // namespace cudapack
