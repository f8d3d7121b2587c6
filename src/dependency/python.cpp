#include "cudapack/dependency/python.hpp"

#include <nlohmann/json.hpp>

#include "cudapack/base/codec.hpp"
#include "cudapack/base/embedded.hpp"
#include "cudapack/os/environment.hpp"
#include "cudapack/os/process.hpp"
#include "cudapack/toolchain/probe.hpp"

namespace cudapack {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Usage, include_dirs, system_include_dirs, defines, nvcc_flags,
                                                host_flags, cxx_flags, links, link_dirs, extension_links,
                                                extension_sources, extension_source_flags, standard, cuda)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Interpreter, include_dirs, suffix, tag)

namespace {

/// Importing a framework takes seconds, so an answer is kept for as long as the files that it rests on are the same.
nlohmann::json ask_python(const std::string& package, const std::string& where, FileTable& files, Store& store) {
    using Entry = std::pair<std::string, std::vector<Observation>>;
    std::string python = find_python(where, files);
    // A version manager's shim chooses by files of its own.
    if (stamp_of(python).size < 8192 && read_file(python).starts_with("#!")) {
        const ProcessResult chosen =
            run_process({{python, "-c", "import sys; print(sys.executable)"}, whole_environment()});
        if (const Strings lines = split(chosen.output, "\n"); chosen.ok() && !lines.empty()) python = lines.back();
        files.distrust();
    }
    const std::string script(embedded_files().at("probe/python_packages.py"));
    const Digest key = Hasher()
                           .field("python", python)
                           .field("program", files.observe(python, Aspect::identity))
                           .field("script", script)
                           .field("package", package)
                           .field("folder", current_folder())
                           .field("environment", join(environment_of(python_variables()), "\n"))
                           .digest();
    if (const auto entry = decode<Entry>(store.get(key, Store::Reach::here).value_or(""));
        entry && files.all_hold(entry->second))
        return nlohmann::json::parse(entry->first);

    // Importing may print anything, so the answer comes in a file.
    const TemporaryFolder folder;
    const ProcessResult result =
        run_process({{python, "-c", script, folder.path() + "/answer", package}, whole_environment()});
    if (!result.ok())
        throw failure(python + " failed" + (package.empty() ? "" : " on `" + package + "`") + "\n" + result.output,
                      "CUDAPACK_PYTHON names another Python", where);
    Entry entry{read_file(folder.path() + "/answer"), {}};
    nlohmann::json answer = nlohmann::json::parse(entry.first);
    if (answer.contains("error"))
        throw failure(answer["error"].get<std::string>(), answer["help"].get<std::string>(), where);
    for (const auto& path : answer["rests_on"].get<Strings>()) {
        const Aspect aspect = stamp_of(path).is_folder() ? Aspect::listing : Aspect::identity;
        entry.second.push_back({path, aspect, files.observe(path, aspect)});
    }
    store.put(key, encode(entry), Store::Reach::here);
    return answer;
}

}  // namespace

Strings python_variables() {
    return {"CUDAPACK_PYTHON", "PYTHONPATH", "PYTHONHOME", "PYTHONNOUSERSITE", "PYTHONUSERBASE"};
}

std::string find_python(const std::string& where, FileTable& files) {
    const std::string named = env("CUDAPACK_PYTHON");
    std::string python = locate_program(named.empty() ? "python3" : named, env("PATH"), files);
    if (!python.empty()) return python;
    throw failure(named.empty() ? "this needs Python, and there is no python3 on the PATH"
                                : "CUDAPACK_PYTHON names " + named + ", which is not a program",
                  "activate an environment, or name its Python in CUDAPACK_PYTHON", where);
}

Interpreter ask_interpreter(const std::string& where, FileTable& files, Store& store) {
    return ask_python("", where, files, store).get<Interpreter>();
}

Usage ask_python_package(const Dependency& dependency, FileTable& files, Store& store) {
    return ask_python(dependency.address, dependency.where, files, store).get<Usage>();
}

}  // namespace cudapack
