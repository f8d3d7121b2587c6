#include "cudapack/base/codec.hpp"
#include "cudapack/configure/includes.hpp"
#include "cudapack/exec/depfile.hpp"
#include "cudapack/os/files.hpp"
#include "cudapack/seal/docs.hpp"
#include "cudapack/steps/steps.hpp"

namespace cudapack {

void comments_step(const CommentsSpec& spec) {
    FileTable files;
    Entities entities;
    for (const auto& path : with_included_files(spec.sources, spec.include_dirs, files))
        append(entities, declared_entities(try_read_file(path).value_or("")));
    update_file(spec.folder.comments(), encode(worth_keeping(std::move(entities))));

    Strings looked_at;
    for (const auto& seen : files.observations()) looked_at.push_back(seen.path);
    update_file(spec.depfile(), format_depfile(looked_at));
}

Entities read_comments(const DescriptionFolder& folder) {
    return decode<Entities>(read_file(folder.comments())).value_or(Entities());
}

}  // namespace cudapack
