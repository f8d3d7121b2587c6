#include "cudapack/driver/stages.hpp"

#include "fuzz/readers.hpp"
#include "unit/catch.hpp"

namespace cudapack {

static std::optional<Stages> stages_of(const std::string& dryrun) {
    const Action call{
        .argv = {"nvcc", "-ccbin", "g++"}, .inputs = {"k.cu"}, .outputs = {"k.o"}, .split = {"s", "p/t/k.cu"}};
    std::string unknown;
    return lower_to_stages(
        call, dryrun, [](const std::string& name, const std::string&) { return name; }, unknown);
}

TEST_CASE("stages are linked by the files that their arguments name") {
    const auto stages = stages_of(fuzzed_readers().at("dryrun").sample + "#$ ptxas -arch=compute_80 s/k.ptx\n");
    REQUIRE(stages);
    REQUIRE(stages->rest.size() == 4);
    CHECK(stages->rest[0].action.inputs == Strings{"s/k.id", "s/k.ii"});
    CHECK(stages->rest[0].action.outputs == Strings{"s/k.ptx", "s/k.c"});
    CHECK(stages->rest[0].tool == StageTool::cicc);
    CHECK(stages->rest[0].preprocessed == "s/k.ii");
    CHECK(stages->rest[1].action.origin.arch == Arch{80});
    CHECK(stages->rest[2].action.inputs == Strings{"s/k.cubin"});
    CHECK(stages->rest[3].action.outputs.empty());
}

TEST_CASE("one line that is not understood leaves the call to nvcc") {
    const std::string known = fuzzed_readers().at("dryrun").sample;
    for (const char* line : {"#$ tileiras s/k.ptx -o s/k.tile", "#$ ptxas s/unknown.ptx", "#$ ptxas s/k.ptx > s/log",
                             "#$ ptxas s/k.ptx -o s/k.cubin"}) {
        CHECK_FALSE(stages_of(known + line));
    }
    CHECK_FALSE(stages_of(""));
}

}  // namespace cudapack
