#include "cudapack/explain/messages.hpp"

#include "cudapack/explain/knowledge.hpp"
#include "unit/catch.hpp"

namespace cudapack {

// The end-to-end tests provoke the others with the real tools.
TEST_CASE("messages that need other toolchains get their cause") {
    const std::vector<std::pair<std::string, std::string>> cases = {
        {R"(mathcalls.h(79): error: exception specification is incompatible with that of previous function "cospi")",
         "newer-glibc"},
        {"crt/host_config.h:143:2: error: #error -- unsupported GNU version! gcc versions later than 13",
         "host-compiler-too-new"},
        {"nvlink error   : LTO objects found, use -dlto", "input-only-for-lto"},
        {"nvlink error   : Undefined reference to '__cudaCDP2LaunchDeviceV2' in 'k.o' (target: sm_87)",
         "no-device-runtime-for-architecture"},
        {"/usr/bin/ld: v/libv.so: undefined reference to `cudaMalloc@libcudart.so.12'", "library-for-another-cuda"},
        {"ld: m: hidden symbol `cudaFree' in lib/libcudart_static.a(cudart_static.o) is referenced by DSO",
         "library-needs-the-shared-runtime"},
        {"link.stub:(.text+0x1c): undefined reference to `__fatbinwrap_66_tmpxft_0000_saxpy_cpp'",
         "foreign-gpu-object"},
        {"NVC++-S-1061-Procedures called in a compute region must have acc routine information",
         "offloaded-routine-elsewhere"},
        {"nvlink error   : Undefined reference to 'cublasSgemm_v2' in 'k.o'", "cublas-in-kernel"},
        {"nvlink fatal   : Input file 'libx.a:x.o' newer than toolkit (130 vs 124)", "input-from-newer-toolkit"},
        {"nvcc error   : 'ptxas' died due to signal 11 (Invalid memory reference)", "compiler-crashed"},
        {"g++: fatal error: Killed signal terminated program cc1plus", "out-of-memory"}};
    for (const auto& known : cases) {
        INFO(known.first);
        const auto found = std::ranges::find_if(known_messages(), [&](const KnownMessage& advice) {
            return match_any(known.first, advice.signs).has_value();
        });
        REQUIRE(found != known_messages().end());
        CHECK(found->kind == known.second);
    }
}

TEST_CASE("errors are found with their place, once for all architectures") {
    const auto errors = errors_in(
        "a (1).cu(3): error: x\nb.cpp:4:5: fatal error: y\nc.cu(1): warning: z\ncollect2: error: ld returned 1\n"
        "ptxas k.ptx, line 2; error   : 'x' not supported on .target 'sm_75'\n"
        "ptxas k.ptx, line 7; error   : 'x' not supported on .target 'sm_80'\n");
    REQUIRE(errors.size() == 3);
    CHECK(Strings{errors[0].place(), errors[1].place(), errors[1].text} == Strings{"a (1).cu:3", "b.cpp:4", "y"});
}

TEST_CASE("the back end's words are made readable") {
    CHECK(readable("'_Z1kPi' in 'o/.cudapack/k-1.o' (0xc000 bytes, 0x10 max) at 0x20", {{"k-1.o", "src/k.cu"}}) ==
          "'k(int*)' in 'src/k.cu' (49152 bytes, 16 max) at 0x20");
}

TEST_CASE("a sign captures what stands in its gaps") {
    CHECK(match_sign("a 'b' then c", "'{first}'...n {rest}") == Captures{{"first", "b"}, {"rest", "c"}});
    CHECK(!match_sign("b a", "a...b"));
}

}  // namespace cudapack
