#include "cudapack/release/job_pool.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <atomic>
#include <future>

#include "cudapack/os/jobserver.hpp"
#include "cudapack/os/resources.hpp"
#include "cudapack/os/terminal.hpp"

namespace cudapack {

JobPool::JobPool(size_t jobs, unsigned cores) : jobs_(jobs) {
    // One file behind PyTorch's headers takes about half of this.
    constexpr uint64_t least_memory_each = uint64_t{6} << 30;
    if (cores == 0) cores = default_jobs();
    if (Jobserver::from_environment() != nullptr) return;
    width_ = std::max<size_t>(1, std::min<size_t>({jobs, cores, free_memory() / least_memory_each}));
    // Each build has one core without a token.
    add_tokens(cores - width_);
}

void JobPool::add_tokens(size_t count) const {
    const std::string tokens(count, '+');
    if (write(tokens_.writer.get(), tokens.data(), count) < 0) throw file_error("write", "the jobserver's pipe");
}

void JobPool::run(const std::function<void(size_t)>& job) const {
    std::atomic<size_t> next = 0;
    const auto work = [&] {
        for (size_t index = next++; index < jobs_; index = next++) job(index);
        add_tokens(1);
    };
    std::vector<std::future<void>> workers(width_);
    for (auto& worker : workers) worker = std::async(std::launch::async, work);
    for (auto& worker : workers) worker.get();
}

bool JobPool::run_build(Command command) const {
    // Several builds cannot each redraw a line of the terminal, so what one says is shown when it has ended.
    command.capture = width_ > 1;
    if (width_ > 1) {
        command.argv.push_back(fmt::format("--memory-shares={}", width_));
        command.inherited_fds = {tokens_.reader.get()};
        command.environment.push_back(fmt::format("CARGO_MAKEFLAGS=--jobserver-auth={0},{0}", tokens_.reader.get()));
    }
    const ProcessResult result = run_process(command);
    print_message(result.output);
    return result.ok();
}

}  // namespace cudapack
