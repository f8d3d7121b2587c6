#include <random>

#include "cudapack/base/codec.hpp"
#include "cudapack/base/quote.hpp"
#include "fuzz/readers.hpp"
#include "unit/catch.hpp"

namespace cudapack {

TEST_CASE("any words survive quoting for a shell") {
    std::mt19937 random(1);
    const std::string alphabet = "ab \t\n'\"\\$`*;é";
    for (int round = 0; round < 2000; ++round) {
        Strings words(1 + random() % 4);
        for (auto& word : words) {
            while (random() % 5 != 0) word += alphabet[random() % alphabet.size()];
        }
        REQUIRE(shell_split(shell_join(words)) == words);
    }
}

TEST_CASE("a line that a shell would interpret is not split") {
    for (const char* line : {"a $b", "a \"`b`\"", "a > b", "a; b", "a 'b"}) CHECK_FALSE(shell_split(line));
    CHECK(shell_split(R"("/usr/bin"/g++ -DA="\"x y\"")") == Strings{"/usr/bin/g++", "-DA=\"x y\""});
}

TEST_CASE("fields do not run into each other") {
    CHECK(Hasher().field("a", "bc").digest() != Hasher().field("ab", "c").digest());
    CHECK(Hasher().field("a", "b").field("a", "").digest() != Hasher().field("a", "").field("a", "b").digest());
}

TEST_CASE("encoded state is read whole or not at all") {
    using State = std::map<std::string, std::vector<std::pair<int, bool>>>;
    const State state = {{"", {}}, {"key", {{-1, true}, {7, false}}}};
    const std::string bytes = encode(state);
    CHECK(decode<State>(bytes) == state);
    for (size_t i = 0; i < bytes.size(); ++i) {
        std::string damaged = bytes;
        damaged[i] ^= 1;
        CHECK_FALSE(decode<State>(damaged));
        CHECK_FALSE(decode<State>(bytes.substr(0, i)));
    }
}

TEST_CASE("the nearest spelling is suggested") {
    CHECK(suggest("include_dirs", {"defines", "include-dirs"}) == "did you mean `include-dirs`?");
    CHECK(suggest("zzzzzz", {"defines", "lto"}) == "valid here: defines, lto");
    CHECK(parse_size("3 GiB") == uint64_t{3} << 30);
    CHECK_FALSE(parse_size("1.5G"));
}

TEST_CASE("every reader takes its sample, and keeps its promises on damaged ones") {
    for (const auto& entry : fuzzed_readers()) {
        INFO(entry.first);
        const FuzzedReader& reader = entry.second;
        REQUIRE(reader.read(reader.sample));
        std::mt19937 random(2);
        for (int round = 0; round < 3000; ++round) {
            std::string input = reader.sample;
            for (unsigned edits = 1 + random() % 4; edits > 0 && !input.empty(); --edits) {
                const std::string piece = random() % 2 == 0 ? std::string(1, static_cast<char>(random()))
                                                            : input.substr(random() % input.size(), random() % 9);
                input.replace(random() % input.size(), random() % 2 == 0 ? piece.size() : random() % 9, piece);
            }
            REQUIRE_NOTHROW(reader.read(input));
        }
    }
}

}  // namespace cudapack
