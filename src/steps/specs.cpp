#include "cudapack/steps/specs.hpp"

#include "cudapack/model/json.hpp"

namespace cudapack {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DescriptionFolder, path)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CommentsSpec, sources, include_dirs, folder)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(HollowSpec::Object, path, name, source)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(HollowSpec, folder, objects)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ExportSpec, inputs, folder, library_dir)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ResolveSpec::Library, description, glue, merge_arguments)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ResolveSpec, inputs, folder, output_dir, libraries)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RenameSpec::Source, fatbin, stem)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RenameSpec, wanted, sources)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DescribeSpec, artifact, folder, names, types, object_archs, images)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PublishSpec, out_dir, project, files, known_targets)

Strings ExportSpec::Files::all() const {
    return {glue,
            merge_arguments,
            startup_objects,
            global_symbols,
            sealing_arguments,
            replaceable_symbols,
            unique_symbols,
            cxx_runtime_arguments,
            link_arguments,
            run_path_arguments,
            prefixing_arguments,
            plain_names,
            archives,
            library_stamps};
}

ExportSpec::Files ExportSpec::files() const {
    const auto in = [&](const char* name) { return folder.path + "/" + name; };
    return {.glue = in("glue.cpp"),
            .merge_arguments = in("merge.rsp"),
            .startup_objects = in("startup.rsp"),
            .global_symbols = in("globals.txt"),
            .sealing_arguments = in("seal.rsp"),
            .replaceable_symbols = in("replaceable.txt"),
            .unique_symbols = in("unique.txt"),
            .cxx_runtime_arguments = in("cxx-runtime.rsp"),
            .link_arguments = in("link.rsp"),
            .run_path_arguments = in("rpath.rsp"),
            .prefixing_arguments = in("prefix.rsp"),
            .plain_names = in("plain-names.s"),
            .archives = in("archives.txt"),
            .library_stamps = in("libraries.txt")};
}

template <class Spec>
std::string spec_text(const Spec& spec) {
    return nlohmann::json(spec).dump() + "\n";
}

template <class Spec>
Spec parse_spec(std::string_view text) {
    return nlohmann::json::parse(text).get<Spec>();
}

template std::string spec_text(const CommentsSpec&);
template CommentsSpec parse_spec(std::string_view);
template std::string spec_text(const HollowSpec&);
template HollowSpec parse_spec(std::string_view);
template std::string spec_text(const ExportSpec&);
template ExportSpec parse_spec(std::string_view);
template std::string spec_text(const ResolveSpec&);
template ResolveSpec parse_spec(std::string_view);
template std::string spec_text(const RenameSpec&);
template RenameSpec parse_spec(std::string_view);
template std::string spec_text(const DescribeSpec&);
template DescribeSpec parse_spec(std::string_view);
template std::string spec_text(const PublishSpec&);
template PublishSpec parse_spec(std::string_view);

}  // namespace cudapack
