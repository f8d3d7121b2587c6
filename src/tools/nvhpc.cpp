#include "cudapack/tools/nvhpc.hpp"

#include "cudapack/base/path.hpp"
#include "cudapack/base/quote.hpp"

namespace cudapack {

Strings nvhpc_target_flags(const CompileJob& job) {
    // Without nordc the GPU code waits for a device link that only nvc++ would do.
    Strings options = {"-gpu=nordc"};
    for (const auto& arch : job.archs) append_new(options, {"cc" + std::to_string(arch.number)});
    Strings flags = {job.offload == Offload::openacc ? "-acc=gpu" : "-mp=gpu"};
    for (const auto& flag : job.flags.host) {
        if (flag.starts_with("-gpu=") || flag.starts_with("-stdpar") || flag == "-cuda") flags.push_back(flag);
    }
    flags.push_back(join(options, ","));
    // Left to itself it uses every instruction of the build machine's processor.
    if (!job.flags.effects.names_a_processor) flags.emplace_back("-tp=px");
    return flags;
}

Strings nvhpc_compile_flags(const CompileJob& job) {
    Strings flags = nvhpc_target_flags(job);
    append(flags, {"-fPIC", "-gopt"});
    return flags;
}

Strings nvhpc_dryrun(const CompileJob& job, const std::string& object, const std::string& program) {
    Strings argv = {job.chain.offload.cxx, "-dryrun"};
    append(argv, nvhpc_target_flags(job));
    append(argv, {object, "-o", program});
    return argv;
}

ForeignLink parse_foreign_link(std::string_view dryrun, const std::string& own_object) {
    ForeignLink link;
    for (const auto& line : split(dryrun, "\n")) {
        const Strings words = shell_split(line).value_or(Strings());
        if (!has(words, own_object) || !contains(line, " -l")) continue;
        link = {};
        for (const auto& word : words) {
            if (word.starts_with("-L")) append_new(link.folders, {normalized(word.substr(2))});
            if (word.starts_with("-l")) link.libraries.push_back(word.substr(2));
            if (word.ends_with(".o") && word != own_object && !contains(file_name(word), "crt"))
                link.objects.push_back(word);
        }
    }
    return link;
}

}  // namespace cudapack
