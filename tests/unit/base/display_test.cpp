#include "cudapack/base/display.hpp"

#include "unit/catch.hpp"

namespace cudapack {

TEST_CASE("every tool's label is coloured, and no quoted source is") {
    const auto error = [](const char* label) { return painted(Style::error, label); };
    const auto place = [](const char* text) { return painted(Style::bold, text); };
    CHECK(with_colors("error: no\n\n") == error("error:") + " no\n\n");
    CHECK(with_colors("a b.c:1:2: fatal error: x") == place("a b.c:1:2: ") + error("fatal error:") + " x");
    CHECK(with_colors("ptxas error   : x") == place("ptxas ") + error("error   :") + " x");
    CHECK(with_colors("ptxas k.ptx, line 3; error   : x") ==
          place("ptxas k.ptx, line 3; ") + error("error   :") + " x");
    CHECK(with_colors("  help: x") == "  " + painted(Style::note, "help:") + " x");
    CHECK(with_colors("      |   ^~~") == "      |   " + painted(Style::success, "^~~"));
    for (const char* plain : {"    3 | error: return 1;", "  error: return a ^ b;", "[1/2] compile error.c (demo)", ""})
        CHECK(with_colors(plain) == plain);
}

TEST_CASE("text fits a terminal") {
    CHECK(cut_to_width("größe", 3) == "gr");
    CHECK(cut_to_width("größe", 4) == "grö");
    CHECK(wrapped("a bb ccccc d", 4) == Strings{"a bb", "ccccc", "d"});
    CHECK(progress_bar(0, 40) == "[>    ]");
    CHECK(progress_bar(1.5, 40) == "[=====]");
    CHECK(format_duration(59.9) == "59s");
    CHECK(format_duration(65) == "1m05s");
    CHECK(format_duration(7380) == "2h03m");
}

}  // namespace cudapack
