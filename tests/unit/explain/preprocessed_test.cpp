#include "cudapack/explain/preprocessed.hpp"

#include "unit/catch.hpp"

namespace cudapack {

TEST_CASE("a macro has the definition that holds where a line is reached") {
    const Preprocessed seen(R"(# 0 "<command-line>"
#define WIDE 1
# 1 "./k.cu"
#define TILE 8
# 1 "inc/a.h" 1
int early;
# 3 "./k.cu" 2
#undef TILE

#define TILE(n) n
# 40 "./k.cu"
int late;
)");
    const auto value = [&](const char* name, const char* file, size_t line) {
        const auto definition = seen.macro_at(name, file, line);
        return definition ? definition->text() + " " + definition->tail : "none";
    };
    CHECK(value("WIDE", "k.cu", 1) == "<command-line>:0 1");
    CHECK(value("TILE", "k.cu", 1) == "none");
    CHECK(value("TILE", "inc/a.h", 1) == "k.cu:1 8");
    CHECK(value("TILE", "k.cu", 4) == "none");
    CHECK(value("TILE", "k.cu", 20) == "k.cu:5 (n) n");
    CHECK(seen.has_line("k.cu", 40));
    CHECK(seen.leaves_out("k.cu", 20));
    CHECK_FALSE(Preprocessed("").leaves_out("k.cu", 20));
}

}  // namespace cudapack
