#include "cudapack/os/jobserver.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cudapack/os/environment.hpp"

namespace cudapack {

std::unique_ptr<Jobserver> Jobserver::connect(const std::string& flags) {
    std::string address;
    for (const auto& word : split(flags, " ")) {
        if (word.starts_with("--jobserver-auth=") || word.starts_with("--jobserver-fds=")) {
            address = word.substr(word.find('=') + 1);
        }
    }
    if (address.empty()) return nullptr;
    // Opening the pipe anew lets us read without blocking, and leaves the flags of make's descriptor alone.
    const std::string path =
        address.starts_with("fifo:") ? address.substr(5) : "/proc/self/fd/" + address.substr(0, address.find(','));
    if (!S_ISFIFO(stamp_of(path).mode)) return nullptr;
    Descriptor pipe(open(path.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC));
    return pipe ? std::make_unique<Jobserver>(std::move(pipe)) : nullptr;
}

std::unique_ptr<Jobserver> Jobserver::from_environment() {
    return connect(env("CARGO_MAKEFLAGS").empty() ? env("MAKEFLAGS") : env("CARGO_MAKEFLAGS"));
}

Jobserver::~Jobserver() {
    while (held() > 0) release();
}

bool Jobserver::try_acquire() {
    char token = 0;
    if (read(pipe_.get(), &token, 1) != 1) return false;
    tokens_ += token;
    return true;
}

void Jobserver::release() {
    [[maybe_unused]] const ssize_t written = write(pipe_.get(), &tokens_.back(), 1);
    tokens_.pop_back();
}

}  // namespace cudapack
