#include "cudapack/driver/gcc_heap.hpp"

#include "cudapack/driver/options.hpp"

namespace cudapack {

Strings with_room_for_garbage(const Action& action, uint64_t memory) {
    constexpr uint64_t default_kibibytes = uint64_t{128} * 1024;
    constexpr uint64_t most_kibibytes = uint64_t{1024} * 1024;
    // GCC collects when its heap is twice this size.
    const uint64_t kibibytes = std::min(memory / 4 / 1024, most_kibibytes);
    // Debug information would record the option, but a compile that keeps any has no `parsing`.
    const bool is_gcc = action.parsing.by == Parsing::By::gcc || action.parsing.by == Parsing::By::gcc_after_cudafe;
    Strings argv = action.argv;
    if (!is_gcc || kibibytes <= default_kibibytes) return argv;
    for (const Flag& flag : parse_flags(Tool::compiler, argv)) {
        if (flag.has(Trait::records_command)) return argv;
    }
    // It comes first, so that the user's own value wins.
    argv.insert(argv.begin() + 1, "--param=ggc-min-heapsize=" + std::to_string(kibibytes));
    return argv;
}

}  // namespace cudapack
