#include "cudapack/staged/prefix_pool.hpp"

#include <list>
#include <thread>

#include "unit/catch.hpp"

namespace cudapack {
namespace {

/// A pool on one core, which notes the length of each prefix that it makes.
struct PoolOnOneCore {
    static constexpr size_t part = 1'000'000;

    /// Of a text whose first part every branch has.
    static Cuts cuts_of(char branch) {
        return cuts_at({"g++"}, std::string(part, 'c') + std::string(part, branch), {part, 2 * part});
    }

    std::shared_ptr<ParsedPrefix> serve(PrefixPool::Reader& reader) {
        return pool.longest_for(reader, maker, *place, slots);
    }

    std::vector<size_t> made;
    PrefixPool::Maker maker{.memory = [](size_t /*length*/, size_t /*parsed*/) { return uint64_t{1}; },
                            .make =
                                [this](size_t length, ParsedPrefix* /*shorter*/) {
                                    made.push_back(length);
                                    return std::make_unique<ParsedPrefix>();
                                }};
    Slots slots{1, 100, nullptr};
    std::unique_ptr<Place> place = std::make_unique<Place>(slots, Slots::Request());
    PrefixPool pool;
};

}  // namespace

TEST_CASE_METHOD(PoolOnOneCore, "readers that have a long prefix do not count towards a shorter one") {
    maker.choose = [](auto cuts, size_t parsed) { return what_to_precompile(cuts, parsed, {}); };
    std::list<PrefixPool::Reader> many;
    for (int i = 0; i < 8; ++i) many.emplace_back(pool, cuts_of('a'));
    REQUIRE(serve(many.front()) != nullptr);

    PrefixPool::Reader late(pool, cuts_of('b'));
    CHECK(serve(late) == nullptr);
    CHECK(serve(many.back())->length == 2 * part);
    CHECK(made == std::vector<size_t>{2 * part});
}

TEST_CASE_METHOD(PoolOnOneCore, "files that come one at a time share a pause, once other work is waiting") {
    maker.choose = where_to_pause;
    maker.is_worth_waiting_for = true;
    const auto comes = [&](char branch) {
        PrefixPool::Reader reader(pool, cuts_of(branch));
        return serve(reader) != nullptr;
    };
    CHECK_FALSE(comes('a'));
    CHECK_FALSE(comes('b'));
    const std::jthread other_work([&] { const Slots::Ticket ticket(slots, {}); });
    while (slots.waiting() == 0) std::this_thread::yield();
    CHECK(comes('d'));
    CHECK(comes('e'));
    CHECK(made == std::vector<size_t>{part});
    place.reset();
}

}  // namespace cudapack
