#include "cudapack/binary/names.hpp"
#include "cudapack/binary/ptx.hpp"
#include "unit/catch.hpp"

namespace cudapack {

TEST_CASE("an overload is named as the source would") {
    const SourceName name = demangle("_ZN2vm3addEPKfjmP11CUstream_st");
    CHECK(name.base() == "add");
    for (const char* from :
         {"vm::add", "::vm::add(const float*, unsigned, size_t, cudaStream_t)",
          "vm::add(float const * __restrict__ x, const uint32_t n, unsigned long int m, cudaStream_t s)"}) {
        CHECK(name.is_meant_by(from));
    }
    for (const char* from : {"add", "vm::add()", "vm::add(float*, unsigned, size_t, cudaStream_t)",
                             "vm::add(const float*, int, size_t, cudaStream_t)"}) {
        CHECK_FALSE(name.is_meant_by(from));
    }
}

TEST_CASE("templates and static names are taken apart") {
    CHECK(demangle("_ZN2vm5scaleIjEEPT_S2_").qualified == "vm::scale<unsigned int>");
    CHECK(demangle("__nv_static_23__7d96316e_4_a_cu__Z2dvi__ZN1n1cE").base() == "c");
    CHECK_FALSE(demangle("plain").is_mangled);
}

TEST_CASE("PTX is renamed by whole tokens, outside comments and strings") {
    const std::string text =
        ".target sm_80 // k\n.const .u32 c;\n.extern .global .u32 e;\n.entry k(.param .u64 k_param_0) { call k; "
        "}\n.file 1 \"k\"";
    const PtxModule module = read_ptx(text);
    CHECK(module.kernels == Strings{"k"});
    CHECK(module.variables == Strings{"c"});
    CHECK(retarget_ptx(rename_in_ptx(text, {{"k", "x"}}), {86}) ==
          ".target sm_86 // k\n.const .u32 c;\n.extern .global .u32 e;\n.entry x(.param .u64 k_param_0) { call x; "
          "}\n.file 1 \"k\"");
}

}  // namespace cudapack
