#include "cudapack/diagnose/diagnose.hpp"

#include "cudapack/diagnose/compatibility.hpp"
#include "unit/catch.hpp"

namespace cudapack {

// The end-to-end tests provoke the others with the real tools.
TEST_CASE("messages from toolchains that cannot be installed get their cause") {
    const std::vector<std::pair<std::string, std::string>> cases = {
        {"mathcalls.h(79): error: exception specification is incompatible with that of previous function \"cospi\" "
         "(declared at line 2601)",
         "glibc 2.41"},
        {"crt/host_config.h:143:2: error: #error -- unsupported GNU version! gcc versions later than 13 are not "
         "supported!",
         "host compiler's version"},
        {"crtstuff.c:(.text+0x3): relocation truncated to fit: R_X86_64_PC32 against `.tm_clone_table'", "past 2 GB"},
        {"link.stub:(.text+0x1c): undefined reference to `__fatbinwrap_66_tmpxft_0000_saxpy_cpp'", "OpenACC"},
        {"nvlink error   : Undefined reference to 'cublasSgemm_v2' in 'k.o'", "removed in CUDA 10"},
        {"ptxas fatal   : Unresolved extern function 'cublasCreate_v2'", "removed in CUDA 10"},
        {"nvlink error   : Undefined reference to 'cudaDeviceSynchronize' in 'k.o'", "removed in CUDA 12"},
        {"nvlink fatal   : Input file 'libx.a:x.o' newer than toolkit (130 vs 124)", "newer CUDA toolkit"},
        {"ptxas fatal   : Value 'sm_35' is not defined for option 'gpu-name'", "dropped an architecture"},
        {"g++: fatal error: Killed signal terminated program cc1plus", "memory ran out"}};
    for (const auto& known : cases) {
        INFO(known.first);
        const auto found = diagnose("some other line\n" + known.first + "\n" + known.first);
        REQUIRE(found.size() == 1);
        CHECK(contains(found[0]->cause, known.second));
    }
    CHECK(diagnose("k.cu(3): error: identifier \"x\" is undefined").empty());
}

TEST_CASE("errors are found with their place") {
    const auto errors = find_source_errors(
        "a (1).cu(3): error: x\nb.cpp:4:5: fatal error: y\nc.cu(1): warning: z\ncollect2: error: ld returned 1\n");
    REQUIRE(errors.size() == 2);
    CHECK(Strings{errors[0].file, errors[0].line, errors[1].file, errors[1].line} ==
          Strings{"a (1).cu", "3", "b.cpp", "4"});
}

TEST_CASE("a GPU and its driver are judged before anything runs") {
    const Archs archs = {{80}, {80, 0, true}};
    CHECK(prospect_of(archs, {12, 9}, 86, {12, 0}).runs);
    CHECK(prospect_of(archs, {12, 4}, 90, {12, 4}).runs);
    CHECK(contains(prospect_of(archs, {12, 9}, 90, {12, 4}).why, "only PTX for this GPU, which needs driver 575"));
    CHECK(contains(prospect_of(archs, {13, 0}, 80, {12, 9}).why, "needs driver 580"));
    CHECK(contains(prospect_of(archs, {13, 0}, 75, {13, 0}).why, "add \"sm_75\""));
    CHECK(cuda_for_ptx({8, 7}) == std::vector{12, 8});
}

}  // namespace cudapack
