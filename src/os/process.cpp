#include "cudapack/os/process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <map>

#include "cudapack/os/signals.hpp"
#include "cudapack/os/terminal.hpp"

namespace cudapack {
namespace {

std::vector<char*> c_strings(const Strings& strings) {
    std::vector<char*> pointers;
    for (const auto& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
    pointers.push_back(nullptr);
    return pointers;
}

Strings last_of_each_name(const Strings& environment) {
    std::map<std::string, std::string> by_name;
    for (const auto& entry : environment) by_name[entry.substr(0, entry.find('='))] = entry;
    Strings entries;
    for (const auto& named : by_name) entries.push_back(named.second);
    return entries;
}

int spawn(const Command& command, int output_fd, pid_t& pid) {
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&files, output_fd, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&files, output_fd, STDERR_FILENO);
    for (const int fd : command.inherited_fds) posix_spawn_file_actions_adddup2(&files, fd, fd);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, command.leaves_terminal ? POSIX_SPAWN_SETSID : POSIX_SPAWN_SETPGROUP);
    const Strings environment = last_of_each_name(command.environment);
    const int error = posix_spawn(&pid, command.argv.at(0).c_str(), &files, &attributes, c_strings(command.argv).data(),
                                  c_strings(environment).data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return error;
}

/// Empty once every writer has closed the pipe.
std::string read_some(int pipe_fd) {
    std::array<char, 16384> buffer;
    const ssize_t size = TEMP_FAILURE_RETRY(read(pipe_fd, buffer.data(), buffer.size()));
    return {buffer.data(), size > 0 ? static_cast<size_t>(size) : 0};
}

/// Reads until every process of the group has closed the pipe. A group that is asked to end gets two seconds.
void drain(int pipe_fd, pid_t group, const Command& command, std::string& output) {
    const auto limit = std::chrono::steady_clock::now() + std::chrono::duration<double>(command.most_seconds);
    std::optional<std::chrono::steady_clock::time_point> deadline;
    for (pollfd waiting{pipe_fd, POLLIN, 0};;) {
        if (interrupted() && !deadline) {
            kill(-group, SIGTERM);
            deadline = std::chrono::steady_clock::now() + std::chrono::seconds(2);
        }
        if (command.most_seconds > 0 && std::chrono::steady_clock::now() > limit) kill(-group, SIGKILL);
        if (deadline && std::chrono::steady_clock::now() > *deadline) return;
        if (poll(&waiting, 1, 50) <= 0) continue;
        const std::string chunk = read_some(pipe_fd);
        if (chunk.empty()) return;
        if (command.capture) {
            output += chunk;
        } else {
            print_message(chunk);
        }
    }
}

}  // namespace

void replace_process(const Strings& argv) {
    std::fflush(nullptr);
    execv(argv.at(0).c_str(), c_strings(argv).data());
    throw file_error("run", argv[0]);
}

Pipe make_pipe() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw file_error("open", "a pipe");
    return {Descriptor(ends[0]), Descriptor(ends[1])};
}

std::optional<Process> Process::start(const Command& command) {
    catch_interrupts();
    throw_if_interrupted();
    Pipe output = make_pipe();
    pid_t id = 0;
    errno = spawn(command, output.writer.get(), id);
    if (errno != 0) return std::nullopt;
    return Process(id, std::move(output.reader));
}

Process::~Process() {
    if (id_ == 0) return;
    kill(-id_, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(id_, nullptr, 0));
}

std::string Process::output_until_readable(const Descriptor& other) {
    std::string printed;
    for (std::array<pollfd, 2> waiting{{{output_.get(), POLLIN, 0}, {other.get(), POLLIN, 0}}};;) {
        throw_if_interrupted();
        if (poll(waiting.data(), waiting.size(), 50) <= 0) continue;
        const std::string chunk = waiting[0].revents != 0 ? read_some(output_.get()) : "";
        if (chunk.empty()) return printed;
        printed += chunk;
    }
}

ProcessResult Process::finish(const Command& command) {
    ProcessResult result;
    drain(output_.get(), id_, command, result.output);
    if (interrupted()) kill(-id_, SIGKILL);
    int status = 0;
    rusage usage{};
    TEMP_FAILURE_RETRY(wait4(id_, &status, 0, &usage));
    id_ = 0;
    throw_if_interrupted();
    result.status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    result.peak_memory = static_cast<uint64_t>(usage.ru_maxrss) * 1024;
    return result;
}

ProcessResult run_process(const Command& command) {
    auto process = Process::start(command);
    if (process) return process->finish(command);
    return {127, fmt::format("cannot run {}: {}\n", command.argv[0], std::generic_category().message(errno))};
}

}  // namespace cudapack
