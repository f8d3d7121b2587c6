#include "cudapack/binary/hollow.hpp"

#include <fmt/core.h>

#include "cudapack/base/codec.hpp"
#include "cudapack/base/path.hpp"
#include "cudapack/base/quote.hpp"
#include "cudapack/binary/elf.hpp"
#include "cudapack/driver/renumber.hpp"
#include "cudapack/os/environment.hpp"
#include "cudapack/os/files.hpp"
#include "cudapack/os/process.hpp"
#include "cudapack/seal/checks.hpp"
#include "cudapack/steps/steps.hpp"
#include "cudapack/tools/elf_link.hpp"

namespace cudapack {
namespace {

/// What the last run found, so that this one costs what has changed.
struct Hollowed {
    FileStamp object;
    std::string source;
    Digest host_code;
    Digest device_code;
    Strings variables;

    void fields(auto& io) { io(object, source, host_code, device_code, variables); }
};

/// What is in `folder` is as large as the library, and is needed no longer than this.
void run_then_remove(const std::vector<Strings>& commands, const std::string& folder) {
    for (const auto& argv : commands) {
        const ProcessResult result = run_process({argv, whole_environment()});
        fmt::print(stderr, "{}", without_renumbered_lines(result.output));
        if (result.ok()) continue;
        remove_tree(folder);
        throw failure(fmt::format("{} exited with status {}", file_name(argv.at(0)), result.status));
    }
    remove_tree(folder);
}

}  // namespace

void hollow_step(const HollowSpec& spec) {
    using Memo = std::pair<FileStamp, std::map<std::string, Hollowed>>;
    const std::string memo_path = spec.folder + "/memo";
    Memo memo = decode<Memo>(try_read_file(memo_path).value_or("")).value_or(Memo());
    if (memo.first != stamp_of(own_executable())) memo = {stamp_of(own_executable()), {}};
    Hasher host_code;
    Hasher device_code;
    std::vector<std::pair<std::string, Strings>> variables;
    for (const auto& object : spec.objects) {
        Hollowed& known = memo.second[object.name];
        if (const FileStamp now = stamp_of(object.path); known.object != now || known.source != object.source) {
            const HollowObject hollow = hollow_out(read_file(object.path), object.name);
            known = {now, object.source, hash_bytes(hollow.bytes), hollow.device_code,
                     object.source.empty() ? Strings() : single_device_variables(object.path)};
        }
        host_code.field(object.name, known.host_code);
        device_code.field(object.name, known.device_code);
        variables.emplace_back(object.source, known.variables);
    }
    write_file(memo_path, encode(memo));
    check_device_state_is_not_copied(variables);
    update_file(spec.host_digest(), host_code.digest().hex() + "\n");
    update_file(spec.device_digest(), device_code.digest().hex() + "\n");
}

void seal_step(const HollowSpec& spec, const Strings& arguments) {
    const std::string& folder = arguments.at(0);
    make_folders(folder);
    for (const auto& object : spec.objects)
        write_file(path_join(folder, object.name), hollow_out(read_file(object.path), object.name).bytes);
    const auto dashes = std::ranges::find(arguments, "--");
    run_then_remove({Strings(arguments.begin() + 1, dashes), Strings(dashes + 1, arguments.end())}, folder);
}

void gather_step(const Strings& archives, const Strings& arguments) {
    const std::string& folder = arguments.at(0);
    remove_tree(folder);  // a killed run may have left an archive there, to which `ar` would add
    Strings members;
    for (const auto& path : archives) {
        visit_elf_file(path, [&](const ElfImage& member) {
            // An archive may have two members of one name.
            const std::string name = member.name() == path ? path : member.name().substr(path.size());
            members.push_back(fmt::format("{}/{}/{}", folder, members.size(), split(file_name(name), "()").at(0)));
            write_file(members.back(), member.bytes());
        });
    }
    write_file(gathered_list(folder), response_file(members));
    const auto dashes = std::ranges::find(arguments, "--");
    run_then_remove({Strings(arguments.begin() + 1, dashes), Strings(dashes + 1, arguments.end())}, folder);
}

void fill_step(const HollowSpec& spec, const Strings& arguments, bool is_link) {
    std::vector<std::pair<std::string, std::string>> sources;
    sources.reserve(spec.objects.size());
    for (const auto& object : spec.objects) sources.emplace_back(object.path, object.name);
    const std::string hollow = read_file(arguments.at(0));
    write_file(arguments.at(1), fill_in(hollow, sources));
    const Strings command(arguments.begin() + 2, arguments.end());
    if (command.empty()) return;
    const auto identity = [&] {
        return Hasher().field("host", hollow).field("device", read_file(spec.device_digest())).digest();
    };
    run_then_remove({is_link ? with_build_id(command, identity()) : command}, parent_of(arguments[1]));
}

}  // namespace cudapack
