// Preloaded into one of nvcc's front ends, this pauses it at a chosen byte of its input. cudapack can then ask for
// copies of the process, each of which reads on in another file that starts with the same bytes.

#include <fcntl.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "protocol.hpp"

namespace {

namespace protocol = cudapack::fork_protocol;

using Descriptors = std::array<int, protocol::passed_count>;

const char* input_name = nullptr;
int input = -1;
int control = -1;
int64_t pause_at = protocol::never_pause;

/// The front end opens its input again to quote a line in a message. Only the first reader pauses.
struct Reader {
    int64_t offset;
    bool is_first;
};

void answer(protocol::Answer value) {
    if (send(control, &value, sizeof value, MSG_NOSIGNAL) < 0) _exit(1);
}

/// Ends the process once cudapack has gone.
protocol::Request receive(Descriptors& passed) {
    protocol::Request request = 0;
    iovec data{&request, sizeof request};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof passed)> room{};
    msghdr message{.msg_iov = &data, .msg_iovlen = 1, .msg_control = room.data(), .msg_controllen = room.size()};
    if (recvmsg(control, &message, 0) != sizeof request || message.msg_controllen != room.size()) _exit(0);
    std::memcpy(passed.data(), CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof passed);
    return request;
}

void become_copy(protocol::Request request, const Descriptors& passed) {
    pause_at = request;
    close(input);
    if (fchdir(passed[protocol::folder]) != 0) _exit(1);
    input = open(input_name, O_RDONLY);
    if (input < 0 || dup2(passed[protocol::socket], control) < 0) _exit(1);
    if (dup2(passed[protocol::output], STDOUT_FILENO) < 0 || dup2(passed[protocol::output], STDERR_FILENO) < 0)
        _exit(1);
}

/// Returns only in a copy.
void serve_requests() {
    std::fflush(nullptr);
    answer(protocol::paused);
    for (long copy = -1; copy != 0;) {
        Descriptors passed{};
        const protocol::Request request = receive(passed);
        // The copy is cudapack's own child, which it can wait for and end like any other.
        copy = syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0);
        if (copy == 0) become_copy(request, passed);
        for (const int descriptor : passed) close(descriptor);
        if (copy != 0) answer(static_cast<protocol::Answer>(copy));
    }
}

ssize_t read_input(void* cookie, char* buffer, size_t size) {
    Reader& reader = *static_cast<Reader*>(cookie);
    if (reader.is_first && reader.offset == pause_at) serve_requests();
    if (pause_at != protocol::never_pause) {
        if (reader.offset >= pause_at) return 0;
        const auto left = static_cast<size_t>(pause_at - reader.offset);
        if (size > left) size = left;
    }
    const ssize_t count = pread(input, buffer, size, reader.offset);
    if (count > 0) reader.offset += count;
    return count;
}

int seek_input(void* cookie, off64_t* offset, int whence) {
    Reader& reader = *static_cast<Reader*>(cookie);
    if (whence == SEEK_END) return -1;
    reader.offset = whence == SEEK_CUR ? reader.offset + *offset : *offset;
    *offset = reader.offset;
    return 0;
}

int close_input(void* cookie) {
    std::free(cookie);
    return 0;
}

int64_t number_in(const char* variable) {
    int64_t number = 0;
    for (const char* digit = std::getenv(variable); *digit != '\0'; ++digit) number = 10 * number + (*digit - '0');
    return number;
}

[[gnu::constructor]] void read_settings() {
    input_name = std::getenv(protocol::input_variable);
    control = static_cast<int>(number_in(protocol::socket_variable));
    pause_at = number_in(protocol::pause_variable);
    if (chdir(std::getenv(protocol::folder_variable)) != 0) _exit(1);
}

}  // namespace

/// Takes the place of the C library's, whose other name is then used for all other files.
extern "C" [[gnu::visibility("default")]] FILE* open_stream(const char* path, const char* mode) __asm__("fopen");

FILE* open_stream(const char* path, const char* mode) {
    if (input_name == nullptr || std::strcmp(path, input_name) != 0) return fopen64(path, mode);
    auto* reader = static_cast<Reader*>(std::malloc(sizeof(Reader)));
    *reader = {.offset = 0, .is_first = input < 0};
    if (input < 0) input = open(input_name, O_RDONLY);
    return fopencookie(reader, mode, {.read = read_input, .seek = seek_input, .close = close_input});
}
