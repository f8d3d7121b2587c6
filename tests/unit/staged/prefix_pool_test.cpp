#include "cudapack/staged/prefix_pool.hpp"

#include <list>

#include "unit/catch.hpp"

namespace cudapack {

TEST_CASE("readers that have a long prefix do not count towards a shorter one") {
    constexpr size_t part = 1'000'000;
    const auto cuts_of = [](char branch) {
        const std::string text = std::string(part, 'c') + std::string(part, branch);
        return cuts_at({"g++"}, text, {part, 2 * part});
    };
    std::vector<size_t> made;
    const PrefixPool::Maker maker{
        .choose = [](auto cuts, size_t parsed) { return what_to_precompile(cuts, parsed, 5); },
        .memory = [](size_t /*length*/, size_t /*parsed*/) { return uint64_t{1}; },
        .make =
            [&](size_t length, ParsedPrefix* /*shorter*/) {
                made.push_back(length);
                return std::make_unique<ParsedPrefix>();
            }};
    Slots slots(1, 100, nullptr);
    Place place(slots, {});
    PrefixPool pool;
    std::list<PrefixPool::Reader> many;
    for (int i = 0; i < 8; ++i) many.emplace_back(pool, cuts_of('a'));
    REQUIRE(pool.longest_for(many.front(), maker, place, slots) != nullptr);

    PrefixPool::Reader late(pool, cuts_of('b'));
    CHECK(pool.longest_for(late, maker, place, slots) == nullptr);
    CHECK(pool.longest_for(many.back(), maker, place, slots)->length == 2 * part);
    CHECK(made == std::vector<size_t>{2 * part});
}

}  // namespace cudapack
