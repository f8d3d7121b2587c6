#include "cudapack/manifest/inputs.hpp"

#include "cudapack/base/path.hpp"
#include "cudapack/base/quote.hpp"
#include "cudapack/manifest/sources.hpp"
#include "cudapack/os/environment.hpp"
#include "cudapack/os/glob.hpp"

namespace cudapack {
namespace {

bool leaves_folder(const std::string& path) { return path.starts_with('/') || is_within(normalized(path), ".."); }

/// Without its login and its query, which are added to `secrets`.
std::string without_login(std::string shown, Strings& secrets) {
    const size_t scheme_end = shown.find("://");
    const size_t server = scheme_end == std::string::npos ? 0 : scheme_end + 3;
    size_t login_end = shown.rfind('@', shown.find('/', server));
    // A password may have a slash. What follows the colon is then no port.
    const size_t colon = shown.substr(0, shown.find('/', server)).find(':', server);
    const bool has_port = colon != std::string::npos && parse_integer(between(shown.substr(colon) + "/", ":", "/"));
    if (login_end == std::string::npos && colon != std::string::npos && !has_port) login_end = shown.rfind('@');
    const bool is_ssh_user = scheme_end == std::string::npos && colon > login_end;
    if (login_end != std::string::npos && login_end >= server && !is_ssh_user) {
        append(secrets, split(shown.substr(server, login_end - server), ":"));
        shown.erase(server, login_end + 1 - server);
    }
    if (const size_t query = shown.find_first_of("?#"); query != std::string::npos) {
        secrets.push_back(shown.substr(query + 1));
        shown.erase(query);
    }
    return std::string(trim(shown));
}

/// A token may stand anywhere in an address, and must not reach a log. Git quotes parts of an address too.
void hide_secrets(const Value& address, Dependency& dependency) {
    for (const auto& part : address.inserted) {
        if (part.is_from_outside) dependency.secrets.push_back(address.text.substr(part.start, part.size));
    }
    Strings credentials;
    without_login(address.text, credentials);
    for (const auto& value : dependency.secrets) {
        if (!value.empty() && contains(join(credentials, ":"), value)) dependency.tokens.push_back(value);
    }
    append(dependency.secrets, credentials);
    dependency.shown_address = without_login(address.shown_text(), dependency.secrets);
}

void read_pin(const FieldReader& fields, const Value& entry, Dependency& dependency) {
    if (dependency.source == Dependency::Source::git) {
        // A name is refused when it is to be fetched, since the message then gives its commit.
        for (const char* key : {"branch", "tag", "rev"}) {
            const Value* pin = entry.find(key);
            if (pin == nullptr) continue;
            if (!dependency.pin.empty())
                fields.fail(*pin, "`" + entry.key + "` names two revisions", "keep `rev` alone");
            dependency.pin = trim(fields.text(*pin, key));
            dependency.where = fields.where(*pin);
        }
        return;
    }
    const std::string help =
        "add sha256 = \"…\", with what this prints: curl -L " + shell_quote(dependency.shown_address) + " | sha256sum";
    const Value* pin = entry.find("sha256");
    if (pin == nullptr)
        fields.fail(entry, "`" + entry.key + "` has no `sha256`, so nothing would show that it has changed", help);
    dependency.pin = lower(trim(fields.text(*pin, "sha256")));
    if (!is_hex(dependency.pin, 64))
        fields.fail(*pin, "`" + pin->text + "` is not a SHA-256, which has 64 hexadecimal digits", help);
    if (!has(Strings{"https", "http", "file"}, lower(dependency.address.substr(0, dependency.address.find("://")))))
        fields.fail(entry, "`" + dependency.shown_address + "` is not a URL that cudapack fetches",
                    "start it with https://, http:// or file://");
}

Dependency read_dependency(const FieldReader& fields, const Value& entry) {
    using Source = Dependency::Source;
    static const std::vector<std::pair<Source, Strings>> forms = {
        {Source::git, {"git", "rev", "tag", "branch", "include-dirs"}},
        {Source::url, {"url", "sha256", "include-dirs"}},
        {Source::path, {"path", "include-dirs"}},
        {Source::pkg_config, {"pkg-config"}},
        {Source::python, {"python"}}};
    fields.expect(entry, Value::Kind::table, "`" + entry.key + "`", R"(a table, as in { git = "…", rev = "…" })");
    Strings every_key;
    for (const auto& form : forms) append_new(every_key, form.second);
    fields.check_keys(entry, every_key);
    const auto form =
        std::ranges::find_if(forms, [&](const auto& one) { return entry.find(one.second[0]) != nullptr; });
    if (form == forms.end())
        fields.fail(entry, "`" + entry.key + "` does not say where it comes from",
                    "add one of git, url, path, pkg-config and python");
    const std::string& key = form->second[0];
    for (const auto& item : entry.items) {
        if (!has(form->second, item.key))
            fields.fail(item, "`" + item.key + "` does not go with `" + key + "`", "remove one of them");
    }
    Dependency dependency{entry.key, fields.where(entry), form->first,
                          std::string(trim(fields.text(*entry.find(key), key)))};
    dependency.shown_address = dependency.address;
    const bool is_url = contains(dependency.address, "://");
    if (dependency.is_fetched() || is_url) hide_secrets(*entry.find(key), dependency);
    if (is_url && !dependency.is_fetched())
        fields.fail(entry, "`" + dependency.shown_address + "` is not a value of `" + key + "`",
                    "an address goes in `git` or `url`");
    const bool is_name =
        dependency.source != Source::python || std::ranges::all_of(split(dependency.address, "."), is_identifier);
    if (dependency.address.empty() || dependency.address.starts_with('-') || !is_name) {
        fields.fail(
            entry, "`" + dependency.shown_address + "` is not a value of `" + key + "`",
            is_name ? "give an address or a name, which cannot start with -" : "write the name that Python imports");
    }
    if (dependency.is_fetched()) read_pin(fields, entry, dependency);
    if (const Value* folders = entry.find("include-dirs")) {
        dependency.include_dirs = fields.texts(*folders);
        if (std::ranges::any_of(*dependency.include_dirs, leaves_folder))
            fields.fail(*folders, "`include-dirs` leaves the dependency",
                        "its paths start at the dependency's own folder");
    }
    return dependency;
}

const Value& required(const FieldReader& fields, const Value& entry, const std::string& key,
                      const std::string& example) {
    const Value* value = entry.find(key);
    if (value == nullptr || fields.list(*value).empty())
        fields.fail(entry, "this generator has no `" + key + "`", "write " + key + " = " + example);
    return *value;
}

void read_outputs(FieldReader& fields, const Value& entry, const std::string& folder, Generator& generator) {
    for (const auto& item : required(fields, entry, "outputs", R"(["config.h"])").items) {
        std::string name = fields.text(item, "outputs");
        if (name.starts_with(folder + "/")) name.erase(0, folder.size() + 1);
        if (leaves_folder(name) || normalized(name) == "." || name.ends_with('/') || is_glob(name))
            fields.fail(item, "`" + name + "` is not the name of a file inside `${out}`",
                        "list each file, by its path in that folder");
        const std::string path = path_join(folder, normalized(name));
        if (has(fields.generated, path))
            fields.fail(item, "`" + name + "` is generated twice", "give each output a name of its own");
        fields.generated.push_back(path);
        generator.outputs.push_back(path);
    }
}

void add_folder(const FieldReader& fields, const std::string& folder, Generator& generator) {
    append(generator.found_in_folders, every_file_below(normalized(folder), fields.files()));
}

void read_inputs(const FieldReader& fields, const Value& inputs, Generator& generator) {
    const Strings paths = fields.texts(inputs);
    for (size_t i = 0; i < paths.size(); ++i) {
        const size_t known = generator.inputs.size() + generator.found_in_folders.size();
        if (!is_generated(paths[i]) && stamp_of(paths[i]).is_folder()) {
            add_folder(fields, paths[i], generator);
        } else {
            const std::string pattern = fields.pattern(inputs.items[i], inputs.key);
            const bool names_one_file = is_generated(pattern) || stamp_of(paths[i]).is_file();
            append(names_one_file ? generator.inputs : generator.found_in_folders, fields.matches(pattern));
        }
        if (generator.inputs.size() + generator.found_in_folders.size() == known)
            fields.fail(inputs, "`" + paths[i] + "` matches no file", path_help(paths[i]));
    }
}

/// The command reads the files and folders that it names, whether or not `inputs` says so.
void add_named_paths(const FieldReader& fields, const std::string& path, Generator& generator) {
    if (is_generated(path)) {
        // Every command names the folder that it writes to, which does not mean that it reads all that is there.
        const std::string named = normalized(path);
        if (!is_generated(parent_of(named))) return;
        for (const auto& output : fields.generated) {
            if (is_within(normalized(output), named)) generator.inputs.push_back(output);
        }
        return;
    }
    if (path.empty() || !fields.files().exists(path)) return;
    if (stamp_of(path).is_file()) generator.inputs.push_back(path);
    if (!stamp_of(path).is_folder()) return;
    // A fetched dependency has its pin in its path. The whole project, or a folder outside, is too much to watch.
    if (is_within(path, user_cache_folder() + "/dependencies")) return;
    if (leaves_folder(path) || normalized(path) == ".") {
        generator.always_runs = true;
    } else {
        add_folder(fields, path, generator);
    }
}

Generator read_generator(FieldReader& fields, const Value& entry, const std::string& folder) {
    fields.expect(entry, Value::Kind::table, "each of `generate`", "a table, as in [[generate]]");
    fields.check_keys(entry, {"command", "inputs", "outputs"});
    const std::string example = R"(["python3", "gen.py", "${out}"])";
    if (const Value* line = entry.find("command"); line != nullptr && line->kind == Value::Kind::string)
        fields.fail(*line, "`command` must be a list of words, since no shell reads it", "write " + example);
    Generator generator{fields.where(entry)};
    for (const auto& word : required(fields, entry, "command", example).items) {
        // An option may have made it a number or a boolean, and a script may have several lines.
        if (word.kind == Value::Kind::list || word.kind == Value::Kind::table || contains(word.text, {"\0", 1}))
            fields.fail(word, "a word of `command` cannot be " + describe(word), "write " + example);
        generator.command.push_back(word.text);
    }
    const Value* inputs = entry.find("inputs");
    generator.always_runs = inputs == nullptr;
    if (inputs != nullptr) read_inputs(fields, *inputs, generator);
    for (const auto& word : generator.command) {
        add_named_paths(fields, word, generator);
        if (contains(word, "=")) add_named_paths(fields, word.substr(word.find('=') + 1), generator);
        // As in -Itemplates.
        if (word.size() > 2 && word[0] == '-' && word[1] != '-') add_named_paths(fields, word.substr(2), generator);
    }
    sort_unique(generator.inputs);
    std::erase_if(generator.found_in_folders,
                  [&](const std::string& path) { return std::ranges::binary_search(generator.inputs, path); });
    // A command that always runs may also write to its folders, so only an sdist needs those.
    if (inputs != nullptr) append(generator.inputs, generator.found_in_folders);
    sort_unique(generator.inputs);
    read_outputs(fields, entry, folder, generator);
    return generator;
}

}  // namespace

std::vector<Dependency> read_dependencies(const FieldReader& fields, const Value& table, const Options& options) {
    fields.expect(table, Value::Kind::table, "`dependencies`", "a table");
    std::vector<Dependency> dependencies;
    for (const auto& entry : table.items) {
        if (!is_identifier(replace_all(entry.key, "-", "_")) || entry.key == "out")
            fields.fail(entry, "`" + entry.key + "` cannot name a dependency",
                        "use letters, digits, _ and -; `out` is reserved");
        dependencies.push_back(read_dependency(fields, entry));
        if (dependencies.back().is_fetched() && options.declares(entry.key))
            fields.fail(entry, "an option and a dependency are both named `" + entry.key + "`", "rename one of them");
    }
    return dependencies;
}

std::vector<Generator> read_generators(FieldReader& fields, const Value& list, const std::string& folder) {
    fields.expect(list, Value::Kind::list, "`generate`", "a list of tables, as in [[generate]]");
    std::vector<Generator> generators;
    generators.reserve(list.items.size());
    for (const auto& entry : list.items) generators.push_back(read_generator(fields, entry, folder));
    return generators;
}

}  // namespace cudapack
