#include <sys/wait.h>
#include <unistd.h>
#include <csignal>
#include "cudapack/os/file_table.hpp"
#include "cudapack/os/resources.hpp"
#include "cudapack/os/signals.hpp"
#include "unit/catch.hpp"

namespace cudapack {

TEST_CASE("cgroup limits bound memory and processors") {
    const TemporaryFolder root;
    const auto put = [&](const std::string& path, std::string_view text) { write_file(root.path() + path, text); };
    put("/proc/meminfo", "MemTotal: 9000 kB\nMemAvailable:    8000 kB\n");
    CHECK(free_memory(root.path()) == 8'192'000);
    SECTION("version 2, with the limit on a parent") {
        put("/proc/self/cgroup", "0::/jobs/one\n");
        put("/sys/fs/cgroup/jobs/one/memory.max", "max\n");
        put("/sys/fs/cgroup/jobs/memory.max", "5000\n");
        put("/sys/fs/cgroup/jobs/memory.stat", "anon 1000\nfile 3900\n");
        put("/sys/fs/cgroup/jobs/cpu.max", "50000 100000\n");
    }
    SECTION("version 1") {
        put("/proc/self/cgroup", "4:memory:/job\n1:cpu,cpuacct:/\n");
        put("/sys/fs/cgroup/memory/job/memory.limit_in_bytes", "5000\n");
        put("/sys/fs/cgroup/memory/job/memory.stat", "rss 1\ntotal_rss 1000\n");
        put("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "100000\n");
        put("/sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
    }
    CHECK(free_memory(root.path()) == 4000);
    CHECK(usable_processors(root.path()) == 1);
}

TEST_CASE("a snapshot tells a touch from a change, however soon it comes") {
    const TemporaryFolder folder;
    const std::string file = folder.path() + "/a.h";
    write_file(file, "one");
    FileTable files;
    files.observe(file);
    files.exists(folder.path() + "/b.h");
    FileSnapshot snapshot = files.snapshot();
    write_file(file, "one");
    CHECK(snapshot.refresh() == FileSnapshot::Freshness::touched);
    CHECK(snapshot.refresh() == FileSnapshot::Freshness::same);
    SECTION("content") { write_file(file, "two"); }
    SECTION("a file that was absent") { write_file(folder.path() + "/b.h", ""); }
    CHECK(snapshot.refresh() == FileSnapshot::Freshness::changed);
}

}  // namespace cudapack

TEST_CASE("an interrupt ends long computing at once, and otherwise only sets a flag") {
    const auto signal_that_ends = [](bool is_computing) {
        const pid_t child = fork();
        if (child == 0) {
            cudapack::catch_interrupts();
            const auto scope = is_computing ? std::make_unique<cudapack::ImmediateInterrupts>() : nullptr;
            std::raise(SIGPIPE);
            _exit(0);
        }
        int status = 0;
        waitpid(child, &status, 0);
        return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    };
    CHECK(signal_that_ends(true) == SIGPIPE);
    CHECK(signal_that_ends(false) == 0);
}
