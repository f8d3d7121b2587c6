#include "cudapack/driver/options.hpp"

#include "cudapack/driver/user_flags.hpp"
#include "unit/catch.hpp"

namespace cudapack {
namespace {

/// Each flag as NAME:VALUE.
std::string parsed(Tool tool, const std::string& line) {
    Strings flags;
    for (const Flag& flag : unwrapped(parse_flags(tool, split(line, " "))))
        flags.push_back(flag.name + ":" + flag.value);
    return join(flags, " ");
}

UserFlags flags_of(const Strings& nvcc, const Strings& host) {
    Target target;
    target.compile.nvcc_flags = nvcc;
    target.compile.host_flags = host;
    return read_user_flags(target, {[](const auto& /*path*/) { return false; }, {}});
}

}  // namespace

TEST_CASE("every spelling of an option gives the same flag") {
    for (const char* line : {"-Ia", "-I a", "-I=a", "--include-path a", "--include-path=a"})
        CHECK(parsed(Tool::nvcc, line) == "-I:a");
    CHECK(parsed(Tool::compiler, "-isystema -isystem b --param x=1 -DA=1,2 k.c") ==
          "-isystem:a -isystem:b --param:x=1 -D:A=1,2 :k.c");
}

TEST_CASE("an option is told from others that start alike") {
    const Invocation flags =
        parse_flags(Tool::nvcc, split("-lineinfo -lm -O3 -Ofast -Ofc=max -fmad false -fopenmp -m64 -mavx2", " "));
    Strings owners;
    for (const Flag& flag : flags) owners.push_back(flag.text() + (flag.tool == Tool::nvcc ? "" : "!"));
    CHECK(join(owners, "|") == "-lineinfo|-lm|-O3|-Ofast!|-Ofc=max|-fmad false|-fopenmp!|-m64|-mavx2!");
    CHECK(flags[0].role == Role::other);
    CHECK(flags[1].role == Role::library);
    CHECK(parse_flags(Tool::nvcc, {"-Werror", "all-warnings"}).size() == 1);
    CHECK(parse_flags(Tool::nvcc, {"-Werror", "k.cu"})[0].tool == Tool::compiler);
}

TEST_CASE("lists are split where the tool splits them") {
    CHECK(parse_flags(Tool::nvcc, {R"(-DA=1,B=x\,y,C="p,q")"})[0].values() == Strings{"A=1", "B=x,y", R"(C="p,q")"});
    CHECK(parse_flags(Tool::compiler, {"-Ia,b"})[0].values() == Strings{"a,b"});
    CHECK(parsed(Tool::nvcc, "-Xcompiler -isystem -Xcompiler=a,-Wall -Xptxas -v") == "-Xptxas:-v -isystem:a -Wall:");
    CHECK(include_folders_in(parse_flags(Tool::nvcc, {"-Ia,./b/", "-Wp,-Ic", "-isystem=d"})) ==
          Strings{"a", "b", "d", "c"});
}

TEST_CASE("an unknown option keeps its value, and a known one misses it") {
    CHECK(parsed(Tool::nvcc, "--new 3 --other k.cu") == "--new:3 --other: :k.cu");
    CHECK(parse_flags(Tool::compiler, {"-I", "-Wall"})[0].lacks_value);
    CHECK_FALSE(parse_flags(Tool::nvcc, {"-Xcompiler", "-Wall"})[0].lacks_value);
}

TEST_CASE("flags reach the steps that need them, in their order") {
    const UserFlags flags =
        flags_of({"-fopenmp", "-Xlinker --wrap=f"}, {"-fsigned-char -funsigned-char", "-Wl,--no-as-needed", "-lplug",
                                                     "-Wl,--as-needed", "-lm", "v/libk.a", "--sysroot=/s"});
    CHECK(flags.nvcc == Strings{"-Xcompiler=-fopenmp", "-Xlinker", "--wrap=f"});
    CHECK(flags.host == Strings{"-fsigned-char", "-funsigned-char", "--sysroot=/s"});
    CHECK(flags.toolchain == Strings{"--sysroot=/s"});
    CHECK(flags.link.libraries == Strings{"plug", "m", ":v/libk.a"});
    CHECK(flags.link.always_loaded == Strings{"plug"});
    CHECK(flags.link.merge == Strings{"--wrap=f"});
}

TEST_CASE("a word in another option's value has no effect") {
    const FlagEffects effects = flags_of({"-Xptxas", "-g", "-DMODE=-G"}, {"-DCPU=x"}).effects;
    CHECK_FALSE(effects.asks_for_debug_info);
    CHECK_FALSE(effects.rules_out_lto);
    CHECK_FALSE(flags_of({"-DTARGET=native", "-Inative"}, {}).effects.asks_for_this_processor);
    CHECK(flags_of({"-Xcompiler=-O2,-march=native"}, {}).effects.asks_for_this_processor);
}

}  // namespace cudapack
