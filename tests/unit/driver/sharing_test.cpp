#include "cudapack/driver/gcc_heap.hpp"
#include "cudapack/driver/precompiled.hpp"
#include "cudapack/driver/prefixes.hpp"
#include "cudapack/driver/renumber.hpp"
#include "cudapack/driver/unnamed_namespaces.hpp"
#include "unit/catch.hpp"

namespace cudapack {
namespace {

constexpr size_t megabyte = 1'000'000;

/// A cut at each megabyte, with so many readers.
std::vector<SharedCut> read_by(const std::vector<size_t>& readers) {
    std::vector<SharedCut> cuts;
    cuts.reserve(readers.size());
    for (const size_t count : readers) cuts.push_back({(cuts.size() + 1) * megabyte, count});
    return cuts;
}

/// The text before each place at which it could be precompiled. A `|` stands for a line marker.
Strings precompilable(const std::string& marked) {
    const std::string marker = "\n# 1 \"h\"\n";
    const std::string text = replace_all(marked, "|", marker);
    Strings prefixes;
    for (const size_t place : places_to_precompile(text))
        prefixes.emplace_back(trim(replace_all(text.substr(0, place), marker, "|")));
    return prefixes;
}

}  // namespace

TEST_CASE("cuts are equal as far as the command and the text are") {
    const Cuts cuts = cuts_at({"cicc"}, "abcdef", {2, 4});
    CHECK(cuts[0].digest == cuts_at({"cicc"}, "abX", {1, 2})[1].digest);
    CHECK(cuts[1].digest != cuts_at({"cicc"}, "Xbcdef", {4})[0].digest);
    CHECK(cuts[0].digest != cuts_at({"cicc", "-g"}, "abcdef", {2})[0].digest);
}

TEST_CASE("a front end pauses wherever its readers part") {
    const auto cuts = read_by({5, 5, 2, 2, 1});
    CHECK(where_to_pause(cuts, 0) == 1);
    CHECK(where_to_pause(std::span(cuts).subspan(2), 2 * megabyte) == 1);
    CHECK_FALSE(where_to_pause(std::span(cuts).subspan(4), 4 * megabyte));
}

TEST_CASE("a header is precompiled only if it saves more than it costs") {
    CHECK_FALSE(what_to_precompile(read_by({5, 5, 5}), 0, {}));
    CHECK(what_to_precompile(read_by({8, 8, 4, 1}), 0, {}) == 1);
    CHECK(what_to_precompile(read_by({8, 7, 7, 7}), 0, {}) == 3);
    const auto cuts = read_by({8, 8, 8, 8});
    CHECK_FALSE(what_to_precompile(std::span(cuts).subspan(3), 3 * megabyte, {}));
}

TEST_CASE("cores that would compile without the header meanwhile raise its cost") {
    CHECK(readers_to_break_even(8, {1, 7}) == 5);
    CHECK(readers_to_break_even(8, {2, 7}) == 8);
    CHECK(readers_to_break_even(8, {2, 17}) == 5);
    CHECK(readers_to_break_even(30, {16, 14}) == 43);
}

TEST_CASE("a precompiled header ends where no scope and no pragma is open") {
    CHECK(precompilable("int a;|namespace n { int b;|}|int c;") == Strings{"int a;", "int a;|namespace n { int b;|}"});
    CHECK(precompilable("#pragma pack(1)\nint a;|int b;").empty());
    CHECK(precompilable("#pragma GCC target(\"avx\")\nint a;|int b;").empty());
    CHECK(precompilable("#pragma GCC diagnostic error \"-Wshadow\"\nint a;|int b;").empty());
    CHECK(precompilable("#if A\nint a;|#endif\nint b;|int c;").size() == 1);
    CHECK(precompilable("#pragma GCC visibility push(default)\nint a;|#pragma GCC visibility pop\nint b;|int c;")
              .size() == 1);
    CHECK(precompilable("#pragma GCC push_options\n#pragma GCC target(\"avx\")\n#pragma GCC pop_options\nint a;|int b;")
              .size() == 1);
}

TEST_CASE("only the warning pragmas that are still in force are repeated") {
    const auto pragmas = [](const Strings& settings) {
        return "#pragma GCC diagnostic " + join(settings, "\n#pragma GCC diagnostic ") + "\n";
    };
    CHECK(warning_pragmas_of(pragmas({"ignored a", "push", "ignored b", "pop", "push", "error c"})) ==
          pragmas({"ignored a", "push", "error c"}));
}

TEST_CASE("an unnamed namespace is not divided") {
    const std::string name = "_GLOBAL__N__0123456789";
    const std::string opening = "using namespace ::a::" + name + ";\n";
    const std::string text = opening + opening + "#define _NV_ANON_NAMESPACE " + name + "\n";
    const UnnamedNamespaces namespaces(text);
    CHECK_FALSE(namespaces.can_cut_at(opening.size()));
    CHECK(namespaces.can_cut_at(2 * opening.size()));
    CHECK(namespaces.aliases_at(2 * opening.size()) ==
          "namespace a { namespace " + name + " = " + namespaces.neutral(name) + "; }\n");
    CHECK(namespaces.with_true_name(namespaces.neutral(text)) == text);
    CHECK_FALSE(namespaces.with_true_name(namespaces.neutral(name).substr(12, 8)));
}

TEST_CASE("GCC gets room for its garbage where memory is plentiful and nothing records it") {
    constexpr uint64_t gibibyte = uint64_t{1} << 30;
    Action compile{.argv = {"g++", "-c", "a.cpp"}};
    CHECK(with_room_for_garbage(compile, 64 * gibibyte) == compile.argv);
    compile.parsing.by = Parsing::By::gcc;
    CHECK(with_room_for_garbage(compile, 64 * gibibyte)[1] == "--param=ggc-min-heapsize=1048576");
    CHECK(with_room_for_garbage(compile, gibibyte)[1] == "--param=ggc-min-heapsize=262144");
    CHECK(with_room_for_garbage(compile, gibibyte / 2) == compile.argv);
    compile.argv.emplace_back("-frecord-gcc-switches");
    CHECK(with_room_for_garbage(compile, 64 * gibibyte) == compile.argv);
}

TEST_CASE("an assert that is a statement gets its place, and the same words elsewhere stay") {
    const std::string end = ", __extension__ __PRETTY_FUNCTION__))";
    const std::string asking = "__builtin_FILE (), __builtin_LINE ()" + end;
    const std::string start =
        "# 1 \"k.cu\"\n# 7 \"a \\\\b.h\" 1 3\nauto s = R\"(\n" + asking + ";)\";\nf(\"" + asking + ";\", ";
    CHECK(with_places_in_asserts(start + asking + "\n# 9\n;", {"b"}) == start + "\"a \\\\b.h\", 9" + end + "\n# 9\n;");
    CHECK(with_places_in_asserts(start + asking + ", 0);", {}) == start + asking + ", 0);");
    CHECK(with_places_in_asserts(start + asking + ";", {"a "}) == start + asking + ";");
}

}  // namespace cudapack
