#include "cudapack/os/paused_process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "cudapack/base/embedded.hpp"
#include "fork/protocol.hpp"

namespace cudapack {
namespace {

namespace protocol = fork_protocol;

struct SocketPair {
    Descriptor ours;
    Descriptor theirs;
};

SocketPair make_socket_pair() {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) throw file_error("open", "a socket");
    return {Descriptor(ends[0]), Descriptor(ends[1])};
}

/// In memory, so that no path and no file system's options stand in the loader's way.
Descriptor pausing_library() {
    const std::string_view bytes = embedded_files().at("libpause.so");
    Descriptor library(memfd_create("libpause.so", MFD_CLOEXEC));
    if (write(library.get(), bytes.data(), bytes.size()) != std::ssize(bytes)) return Descriptor();
    return library;
}

bool send_request(int socket, protocol::Request request, const std::array<int, protocol::passed_count>& passed) {
    iovec data{&request, sizeof request};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof passed)> room{};
    msghdr message{.msg_iov = &data, .msg_iovlen = 1, .msg_control = room.data(), .msg_controllen = room.size()};
    cmsghdr* header = CMSG_FIRSTHDR(&message);
    *header = {.cmsg_len = CMSG_LEN(sizeof passed), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    std::memcpy(CMSG_DATA(header), passed.data(), sizeof passed);
    return TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL)) > 0;
}

/// -1 if the process has ended.
protocol::Answer receive_answer(int socket) {
    protocol::Answer answer = -1;
    return TEMP_FAILURE_RETRY(recv(socket, &answer, sizeof answer, 0)) == sizeof answer ? answer : -1;
}

}  // namespace

std::unique_ptr<PausedProcess> PausedProcess::start(Command command, const std::string& folder,
                                                    const std::string& input, size_t pause_at) {
    SocketPair socket = make_socket_pair();
    const Descriptor library = pausing_library();
    if (!library) return nullptr;
    append(command.inherited_fds, {library.get(), socket.theirs.get()});
    append(command.environment, {fmt::format("LD_PRELOAD=/proc/self/fd/{}", library.get()),
                                 fmt::format("{}={}", protocol::socket_variable, socket.theirs.get()),
                                 fmt::format("{}={}", protocol::folder_variable, folder),
                                 fmt::format("{}={}", protocol::input_variable, input),
                                 fmt::format("{}={}", protocol::pause_variable, pause_at)});
    auto process = Process::start(command);
    socket.theirs = Descriptor();
    return process ? once_paused(std::move(*process), std::move(socket.ours), {}) : nullptr;
}

std::unique_ptr<PausedProcess> PausedProcess::once_paused(Process process, Descriptor socket, std::string printed) {
    printed += process.output_until_readable(socket);
    if (receive_answer(socket.get()) != protocol::paused) return nullptr;
    // A copy would have only one of the threads.
    if (list_folder(fmt::format("/proc/{}/task", process.id())).size() != 1) return nullptr;
    return std::unique_ptr<PausedProcess>(new PausedProcess(std::move(process), std::move(socket), std::move(printed)));
}

std::optional<Process> PausedProcess::copy(const std::string& folder, int64_t pause_at, const Descriptor& socket) {
    const Descriptor place(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    Pipe output = make_pipe();
    const std::lock_guard lock(mutex_);
    if (!send_request(socket_.get(), pause_at, {place.get(), output.writer.get(), socket.get()})) return std::nullopt;
    const pid_t id = receive_answer(socket_.get());
    if (id <= 0) return std::nullopt;
    setpgid(id, id);
    return Process(id, std::move(output.reader));
}

std::unique_ptr<PausedProcess> PausedProcess::pause_again(const std::string& folder, size_t pause_at) {
    SocketPair socket = make_socket_pair();
    auto process = copy(folder, static_cast<int64_t>(pause_at), socket.theirs);
    socket.theirs = Descriptor();
    return process ? once_paused(std::move(*process), std::move(socket.ours), printed_) : nullptr;
}

ProcessResult PausedProcess::resume(const std::string& folder) {
    auto process = copy(folder, protocol::never_pause, make_socket_pair().theirs);
    if (!process) return {127};
    ProcessResult result = process->finish({});
    result.output.insert(0, printed_);
    return result;
}

}  // namespace cudapack
