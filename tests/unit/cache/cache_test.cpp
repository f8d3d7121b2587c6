#include <fcntl.h>
#include <sys/stat.h>

#include <array>

#include "cudapack/cache/store.hpp"
#include "cudapack/os/files.hpp"
#include "unit/catch.hpp"

namespace cudapack {

TEST_CASE("eviction takes what has gone unused for longest") {
    const TemporaryFolder folder;
    const uint64_t entry_size = pack_entry({0, 1}, "value").size();
    Store store({folder.path(), entry_size * 4}, {});
    for (uint64_t key = 1; key <= 5; ++key) store.put({0, key}, "value");
    time_t age = 1000;
    for (const auto& path : files_below(folder.path())) {
        const std::array<timespec, 2> times = {timespec{++age, 0}, timespec{age, 0}};
        utimensat(AT_FDCWD, path.c_str(), times.data(), 0);
    }
    CHECK(store.get({0, 1}) == "value");
    store.trim();
    CHECK(store.stats().entries == 3);
    for (const uint64_t key : {1, 4, 5}) CHECK(store.get({0, key}));
}

TEST_CASE("an entry under another key is a miss") { CHECK_FALSE(unpack_entry({0, 2}, pack_entry({0, 1}, "value"))); }

TEST_CASE("an entry travels as an ActionResult, to which a server may add") {
    const std::string entry(300, 'x');
    CHECK(wrap_as_action_result(entry).starts_with("\x2a\xac\x02"));
    CHECK(unwrap_action_result("\x20\x01" + wrap_as_action_result(entry) + "\x4a\x03\x0a\x01w") == entry);
    CHECK_FALSE(unwrap_action_result("<html>"));
}

TEST_CASE("a token is not sent in the clear beyond this machine") {
    CHECK_THROWS_AS(RemoteCache({"http://cache.invalid", false, "secret"}, {}), Error);
    CHECK_THROWS_AS(RemoteCache({"http://127.0.0.1.invalid", false, "secret"}, {}), Error);
    CHECK_NOTHROW(RemoteCache({"http://127.0.0.1:1", false, "secret"}, {}));
}

}  // namespace cudapack
