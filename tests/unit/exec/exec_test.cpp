#include <atomic>
#include <thread>

#include "cudapack/exec/dependencies.hpp"
#include "cudapack/exec/depfile.hpp"
#include "cudapack/exec/graph.hpp"
#include "cudapack/exec/slots.hpp"
#include "unit/catch.hpp"

namespace cudapack {

TEST_CASE("depfiles are read as GCC and nvcc write them") {
    CHECK(parse_depfile("o: a\\ b.cu c$$.h \\\n d\\#.h\nd\\#.h:\n") == Strings{"a b.cu", "c$.h", "d#.h"});
    CHECK(parse_depfile("o : a:b.cu \\\r") == Strings{"a:b.cu", "\\"});
}

TEST_CASE("what a source asks of the disk is found") {
    const HiddenReads reads = scan_for_hidden_reads(
        "#define MY_HAS_INCLUDE(x) __has_include(x)\n#if __has_include ( \"a.h\" ) && MY_HAS_INCLUDE(<b/c>)\n");
    CHECK(reads.probed == Strings{"a.h", "b/c"});
    CHECK_FALSE(reads.unknown);
    CHECK(scan_for_hidden_reads("#if __has_include(CONFIG)\n").unknown);
    CHECK(scan_for_hidden_reads("#define HAS(x) __has_include(x)\n").unknown);
}

TEST_CASE("the longest path runs first, and nothing runs after a failure") {
    const Actions actions = {{.id = "short", .cost = 3},
                             {.id = "first", .outputs = {"x"}, .cost = 1},
                             {.id = "second", .inputs = {"x"}, .cost = 5}};
    Strings order;
    const std::string failing = GENERATE("none", "first");
    run_graph(actions, 1, [&](const Action& action, double) {
        order.push_back(action.id);
        return action.id != failing;
    });
    CHECK(order == (failing == "none" ? Strings{"first", "second", "short"} : Strings{"first"}));
}

TEST_CASE("processes are admitted within the memory that is free") {
    Slots slots(8, 10, nullptr);
    std::atomic<int> in_use = 0;
    std::atomic<bool> overdrawn = false;
    std::atomic<int> finished = 0;
    {
        std::vector<std::jthread> threads;
        for (const int memory : {4, 4, 4, 4, 4, 4, 50}) {
            threads.emplace_back([&, memory] {
                const Slots::Ticket ticket(slots, {.memory = static_cast<uint64_t>(memory)});
                if ((in_use += memory) > std::max(memory, 10)) overdrawn = true;
                std::this_thread::sleep_for(std::chrono::milliseconds(5));
                in_use -= memory;
                ++finished;
            });
        }
    }
    CHECK_FALSE(overdrawn);
    CHECK(finished == 7);
}

TEST_CASE("a place that is kept for a call goes to its stage, and not to an earlier action") {
    Slots slots(2, 10, nullptr);
    std::optional<Slots::KeptPlace> kept(std::in_place, slots);
    const Slots::Ticket running(slots, {.is_stage = false});
    std::atomic<bool> has_started = false;
    std::jthread waiting([&] {
        const Slots::Ticket ticket(slots, {.priority = 9, .is_stage = false});
        has_started = true;
    });
    while (slots.idle() > 0) std::this_thread::yield();
    {
        const Slots::Ticket stage(slots, {.priority = 1});
        CHECK_FALSE(has_started);
    }
    kept.reset();
    waiting.join();
    CHECK(has_started);
}

}  // namespace cudapack
