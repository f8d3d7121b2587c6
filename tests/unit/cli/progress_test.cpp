#include "cudapack/cli/progress.hpp"

#include "unit/catch.hpp"

namespace cudapack {
namespace {

Actions compiles(const Strings& sources, double cost, bool was_measured) {
    Actions actions;
    for (const auto& source : sources) {
        actions.push_back({.id = source,
                           .subject = "src/" + source + " (demo) sm_80",
                           .argv = {"nvcc"},
                           .cost = cost,
                           .cost_was_measured = was_measured});
    }
    return actions;
}

Clock::time_point at(int seconds) { return Clock::time_point(std::chrono::seconds(seconds)); }

void finish(Progress& progress, const Action& action, int seconds) {
    progress.ended(action, at(seconds));
    const Outcome outcome{.seconds = static_cast<double>(seconds)};
    progress.finished({action, nullptr, outcome, Event::Source::ran});
}

}  // namespace

TEST_CASE("the estimate shares the recorded work among the processors") {
    const Actions actions = compiles({"a.cu", "b.cu", "c.cu", "d.cu"}, 10, true);
    Progress progress;
    progress.planned(actions);
    progress.started(actions[0], at(0));
    progress.started(actions[1], at(0));
    CHECK(progress.line(39, 4, at(4)) == "[>    ] 0/4 4s, ~16s left a.cu, b.cu");
    CHECK(progress.line(79, 90, at(90)) == "[>               ] 0/4 1m30s compile a.cu, b.cu");
}

TEST_CASE("with no record, the estimate waits for the first compile") {
    const Actions actions = compiles({"a.cu", "b.cu", "c.cu"}, 2, false);
    Progress progress;
    progress.planned(actions);
    progress.started(actions[0], at(0));
    CHECK(progress.line(39, 1, at(1)) == "[>    ] 0/3 1s a.cu");
    finish(progress, actions[0], 20);
    progress.started(actions[1], at(20));
    CHECK(progress.line(39, 25, at(25)) == "[=>   ] 1/3 25s, ~35s left b.cu");

    progress.planned(actions);
    CHECK(progress.count() == "1/3");
    finish(progress, actions[0], 30);
    CHECK(progress.count() == "2/4");
}

}  // namespace cudapack
