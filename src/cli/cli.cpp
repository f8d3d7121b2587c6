#include "cudapack/cli/cli.hpp"

#include <fmt/core.h>
#include <malloc.h>

#include "cudapack/cli/command_line.hpp"
#include "cudapack/cli/reporter.hpp"
#include "cudapack/commands/commands.hpp"
#include "cudapack/driver/checks.hpp"
#include "cudapack/os/environment.hpp"
#include "cudapack/os/signals.hpp"
#include "cudapack/steps/steps.hpp"

namespace cudapack {
namespace {

int dispatch(int argc, char** argv) {
    if (argc > 3 && std::string_view(argv[1]) == "step") {
        const Strings arguments(argv + 3, argv + argc);
        // A check's errors are in the compiler's form, and need no words of ours around them.
        if (const auto errors = run_check(argv[2], arguments, read_file)) {
            fmt::print(stderr, "{}", *errors);
            return errors->empty() ? 0 : 1;
        }
        run_step(argv[2], arguments);
        return 0;
    }
    if (argc > 2 && std::string_view(argv[1]) == "ask") {
        fmt::print("{}\n", answer_python(argv[2], Strings(argv + 3, argv + argc)));
        return 0;
    }
    // Threads here mostly wait for processes, so an arena for each would only hold on to memory. A source's text is
    // copied many times, and reusing the heap for the usual sizes spares the kernel from mapping new pages for each.
    mallopt(M_ARENA_MAX, 2);
    mallopt(M_MMAP_THRESHOLD, 4 << 20);
    mallopt(M_TRIM_THRESHOLD, 32 << 20);
    anchor_folder_variables();
    const int status = run_command_line(argc, argv);
    if (std::fflush(stdout) != 0) throw file_error("write", "the standard output");
    throw_if_interrupted();
    return status;
}

}  // namespace

int run_cli(int argc, char** argv) {
    try {
        return dispatch(argc, argv);
    } catch (const Interrupted&) {
        exit_by_interrupt();
    } catch (const BuildFailed&) {
        return 1;
    } catch (const Error& error) {
        if (interrupted()) exit_by_interrupt();
        print_error(error);
        return static_cast<int>(error.kind);
    } catch (const std::exception& error) {
        if (interrupted()) exit_by_interrupt();  // such as a closed pipe
        print_error(failure(error.what()));
        return 1;
    }
}

}  // namespace cudapack
