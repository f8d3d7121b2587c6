#include "cudapack/tools/lost_calls.hpp"

#include <fmt/core.h>

#include "cudapack/tools/device_program.hpp"

namespace cudapack {
namespace {

std::string place_of(const DeviceCall& call) {
    return fmt::format("{}({})", between(call.marker, "\"", "\""), between(call.marker, "# ", " "));
}

/// Of one that the program does not declare. Nor does it declare the compiler's own functions, which have plain names.
bool is_hosts(std::string_view function, std::string_view warnings) {
    // nvcc is silent about the arithmetic of C's complex numbers, and about what the standard library's constexpr
    // calls.
    static const Strings of_the_c_library = {"memchr", "memcmp", "memmove", "strcmp", "strlen", "wcslen", "wmemcmp"};
    return function.starts_with("_Z") || function.starts_with("__c99_") || has(of_the_c_library, function) ||
           contains(warnings, fmt::format("__host__ function(\"{}\")", function));
}

/// A pointer to a function is called as a function is, but is also declared.
bool is_variable(std::string_view name, std::string_view program) {
    for (size_t at = 0; (at = find_word(program, name, at)) != std::string::npos; at += name.size()) {
        if (name.starts_with("_Z") && !program.substr(at + name.size()).starts_with('(')) return true;
    }
    return false;
}

}  // namespace

bool allows_lost_calls(const Action& cicc) {
    for (size_t i = 0; i + 1 < cicc.argv.size(); ++i) {
        if (cicc.argv[i].starts_with("--diag_suppress") &&
            has(split(cicc.argv[i] + "," + cicc.argv[i + 1], "=,"), "20011"))
            return true;
    }
    return false;
}

std::string lost_calls_in(std::string_view device_program, std::string_view warnings) {
    const DeviceProgram program = read_device_program(device_program);
    std::vector<std::string_view> reached = program.kernels;
    std::unordered_map<std::string_view, DeviceCall> reached_by;
    for (const auto kernel : program.kernels) reached_by.try_emplace(kernel);
    std::string errors;
    for (size_t i = 0; i < reached.size(); ++i) {
        for (const auto& call : calls_by(reached[i], program)) {
            if (!reached_by.emplace(call.callee, call).second) continue;
            if (program.bodies.contains(call.callee)) {
                reached.push_back(call.callee);
            } else if (is_hosts(call.callee, warnings) && !is_variable(call.callee, device_program)) {
                errors += fmt::format("{}: error: {} \"{}\"\n", place_of(call), lost_call_words, call.callee);
                for (auto above = reached_by[call.caller]; !above.caller.empty(); above = reached_by[above.caller])
                    errors += fmt::format("  from \"{}\" at {}\n", above.caller, place_of(above));
            }
        }
    }
    return errors;
}

}  // namespace cudapack
