#include "cudapack/os/resources.hpp"

#include <sched.h>

#include <limits>

#include "cudapack/base/error.hpp"
#include "cudapack/base/path.hpp"
#include "cudapack/os/environment.hpp"
#include "cudapack/os/files.hpp"

namespace cudapack {
namespace {

std::string text_of(const std::string& path) { return "\n" + try_read_file(path).value_or(""); }

std::optional<long long> number_in(const std::string& path) { return parse_integer(trim(text_of(path))); }

/// Our cgroup's folder and those above it, in version 2 and in version 1's hierarchy for `controller`.
Strings cgroup_folders(const std::string& root, const std::string& controller) {
    Strings folders;
    for (const auto& line : split(text_of(root + "/proc/self/cgroup"), "\n")) {
        const std::string_view controllers = between(line, ":", ":");
        if (!controllers.empty() && !has(split(controllers, ","), controller)) continue;
        std::string folder = root + "/sys/fs/cgroup" + (controllers.empty() ? "" : "/" + controller);
        folders.push_back(folder);
        for (const auto& part : split(line.substr(line.rfind(':') + 1), "/")) {
            folder = path_join(folder, part);
            folders.push_back(folder);
        }
    }
    return folders;
}

}  // namespace

unsigned usable_processors(const std::string& root) {
    cpu_set_t set;
    long long count = sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : 1;
    for (const auto& folder : cgroup_folders(root, "cpu")) {
        const Strings limit = split(text_of(folder + "/cpu.max") + text_of(folder + "/cpu.cfs_quota_us") +
                                        text_of(folder + "/cpu.cfs_period_us"),
                                    " \n");
        if (limit.size() != 2) continue;
        const long long quota = parse_integer(limit[0]).value_or(0);
        const long long period = parse_integer(limit[1]).value_or(0);
        if (quota > 0 && period > 0) count = std::min(count, (quota + period - 1) / period);
    }
    return static_cast<unsigned>(count);
}

uint64_t free_memory(const std::string& root) {
    const auto kibibytes = parse_integer(trim(between(text_of(root + "/proc/meminfo"), "MemAvailable:", "kB")));
    long long available = kibibytes ? *kibibytes * 1024 : std::numeric_limits<long long>::max();
    for (const auto& folder : cgroup_folders(root, "memory")) {
        auto limit = number_in(folder + "/memory.max");
        if (!limit) limit = number_in(folder + "/memory.limit_in_bytes");
        if (!limit) continue;
        // Cached files count as usage, but the kernel gives them up.
        const std::string statistics = text_of(folder + "/memory.stat");
        const long long used = parse_integer(between(statistics, "\nanon ", "\n")).value_or(0) +
                               parse_integer(between(statistics, "\ntotal_rss ", "\n")).value_or(0);
        available = std::min(available, std::max(0LL, *limit - used));
    }
    return static_cast<uint64_t>(available);
}

std::string processor_model() {
    const std::string processors = text_of("/proc/cpuinfo");
    std::string model;
    for (const char* field : {"\nmodel\t", "\nmodel name", "\nflags", "\nCPU part", "\nFeatures"}) {
        model += between(processors, field, "\n");
    }
    return model;
}

unsigned default_jobs() {
    long long jobs = usable_processors();
    if (!env("OUT_DIR").empty()) jobs = parse_integer(env("NUM_JOBS")).value_or(jobs);
    for (const std::string variable : {"MAX_JOBS", "CMAKE_BUILD_PARALLEL_LEVEL"}) {
        const std::string text(trim(env(variable)));
        const auto limit = parse_integer(text);
        if (!limit && !text.empty())
            throw usage_error(variable, "`" + text + "` is not a number of jobs", "write a whole number, or unset it");
        if (limit > 0) jobs = std::min(jobs, *limit);
    }
    return static_cast<unsigned>(std::max(jobs, 1LL));
}

}  // namespace cudapack
