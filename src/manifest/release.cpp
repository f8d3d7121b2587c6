#include "cudapack/manifest/release.hpp"

#include "cudapack/manifest/fields.hpp"
#include "cudapack/manifest/manifest.hpp"

namespace cudapack {
namespace {

bool is_variant_name(const std::string& name) {
    const Strings parts = split(name, "._-");
    const auto is_plain = [](const std::string& part) { return std::ranges::all_of(part, is_word_char); };
    return !parts.empty() && join(parts, ".").size() == name.size() && std::ranges::all_of(parts, is_plain);
}

class ReleaseReader : FieldReader {
  public:
    ReleaseReader(const std::string& file, FileTable& files) : FieldReader(file, files), manifest_(file) {}

    Release read(const Value& root) {
        const Value* table = root.find("release");
        if (table == nullptr)
            fail(root, "the manifest has no [release]", R"(add [release] with packages = ["wheel", "sdist"])");
        expect(*table, Kind::table, "`release`", "a table");
        check_keys(*table, {"packages", "targets", "python", "url", "variants"});
        if (table->find("packages") == nullptr)
            fail(*table, "[release] has no `packages`", R"(add packages = ["wheel", "sdist"])");
        Release release{.where = where(*table), .platforms = {Platform()}, .variants = {{.where = where(*table)}}};
        for (const auto& value : table->items) {
            if (value.key == "packages") release.packages = choices(value, {"wheel", "sdist", "crate", "julia", "tar"});
            if (value.key == "python") release.pythons = pythons(value);
            if (value.key == "variants") release.variants = variants(value);
            if (value.key == "targets") {
                release.platforms = platforms(value);
                release.platforms_where = where(value);
            }
        }
        for (const auto& variant : release.variants) check_assignments(variant);
        if (const Value* url = table->find("url")) {
            release.url =
                public_address(*url, read_outline(manifest_, files(), {release.variants[0].assignments}).version);
        } else if (has(release.packages, "julia")) {
            fail(*table->find("packages"), "a Julia package downloads its binaries, and [release] has no `url`",
                 R"(add url = "https://example.org/downloads/${version}", where you will serve the files)");
        }
        return release;
    }

  private:
    [[nodiscard]] std::vector<Platform> platforms(const Value& value) const {
        std::vector<Platform> all;
        for (const auto& item : list(value)) {
            const auto platform = parse_platform(text(item, "targets"));
            if (!platform)
                fail(item, "cudapack cannot build for `" + item.text + "`",
                     R"(write "x86_64-linux-gnu" or "aarch64-linux-gnu")");
            append_new(all, {*platform});
        }
        if (all.empty()) fail(value, "`targets` is empty", "remove it to build for this machine");
        return all;
    }

    [[nodiscard]] Strings pythons(const Value& value) const {
        Strings all;
        for (const auto& item : list(value)) {
            if (item.kind != Kind::string)
                fail(item, "a Python version must be text, since the number 3.10 is 3.1",
                     R"(write it in quotes, as in "3.12")");
            const std::vector<int> version = parse_version(item.text);
            const std::string plain = version.size() == 2 ? "3." + std::to_string(version[1]) : "";
            if (plain.empty() || version[1] < 9 || (item.text != plain && item.text != plain + "t"))
                fail(item, "`" + item.text + "` is not a Python that cudapack builds for",
                     R"(write "3.9" or a later one, or "3.14t" for a free-threaded one)");
            append_new(all, {item.text});
        }
        std::ranges::sort(all, {}, [](const std::string& python) { return std::pair(parse_version(python), python); });
        return all;
    }

    [[nodiscard]] std::string address(const Value& value) const {
        std::string url(trim(text(value, value.key)));
        const auto is_blank = [](unsigned char c) { return c <= ' '; };
        if (!url.starts_with("https://") && !url.starts_with("http://") && !url.starts_with("file:///"))
            fail(value, "`" + value.key + "` is not an address", "start it with https://");
        if (std::ranges::any_of(url, is_blank))
            fail(value, "`" + value.key + "` has a space or a line break", "write a space as %20");
        while (url.ends_with('/')) url.pop_back();
        return url;
    }

    [[nodiscard]] std::string public_address(const Value& value, const std::string& version) const {
        std::string url = replace_all(address(value), "${version}", version);
        if (contains(url, "${"))
            fail(value, "`url` has a `${` that stands for nothing", "only ${version} can be used there");
        if (contains(between(url + "/", "://", "/"), "@"))
            fail(value, "`url` has a user's name or password, which the packages would publish", "remove it");
        if (url.find_first_of("?#") != std::string::npos)
            fail(value, "`url` has a `?` or `#`, so a file's name cannot follow it", "give the address of a folder");
        return url;
    }

    [[nodiscard]] std::string toolkit_version(const Value& value) const {
        if (value.kind != Kind::string) fail(value, "`cuda` must be text", R"(write it in quotes, as in "12.8")");
        const std::vector<int> version = parse_version(value.text);
        if (version.size() != 2 || version[0] < 12 ||
            value.text != std::to_string(version[0]) + "." + std::to_string(version[1]))
            fail(value, "`" + value.text + "` is not one CUDA version that cudapack can use",
                 R"(write two numbers from 12.0 on, as in "12.8")");
        return value.text;
    }

    [[nodiscard]] Strings assignments(const Value& table) const {
        expect(table, Kind::table, "`set`", "a table, as in { gpu = false }");
        Strings all;
        for (const auto& value : table.items) {
            if (!has(std::array{Kind::string, Kind::integer, Kind::real, Kind::boolean}, value.kind))
                fail(value, "the option `" + value.key + "` must be text, a number, true or false");
            all.push_back(value.key + "=" + value.text);
        }
        return all;
    }

    [[nodiscard]] Variant variant(const Value& table) const {
        expect(table, Kind::table, "`" + table.key + "`", R"(a table, as in { cuda = "13.0" })");
        check_keys(table, {"cuda", "archs", "set", "requires", "index"});
        if (!is_variant_name(table.key))
            fail(table, "`" + table.key + "` cannot name a variant, because it becomes part of a wheel's version",
                 "use letters and digits, with `.`, `-` or `_` between them, as in `cu130`");
        if (table.key == "crate")
            fail(table, "`crate` cannot name a variant, because the crate has that folder", "choose another name");
        Variant variant{table.key, where(table)};
        for (const auto& value : table.items) {
            if (value.key == "cuda") variant.cuda = toolkit_version(value);
            if (value.key == "set") variant.assignments = assignments(value);
            if (value.key == "index") variant.index = address(value);
            if (value.key == "archs") {
                for (const auto& arch : archs(value)) variant.archs.push_back(arch.text);
            }
            if (value.key != "requires") continue;
            for (const auto& item : list(value)) {
                variant.requirements.emplace_back(trim(text(item, value.key)));
                if (variant.requirements.back().empty() || !is_word_char(variant.requirements.back()[0]))
                    fail(item, "`" + item.text + "` is not a requirement",
                         R"(write it as in "torch==2.11.*"; an index goes in `index`)");
            }
        }
        return variant;
    }

    [[nodiscard]] std::vector<Variant> variants(const Value& table) const {
        expect(table, Kind::table, "`variants`", "a table, as in [release.variants]");
        std::vector<Value> entries = table.items;
        std::ranges::stable_sort(entries, {}, &Value::line);
        std::vector<Variant> all;
        for (const auto& entry : entries) {
            Variant next = variant(entry);
            if (const auto twin = std::ranges::find(all, next.label(), &Variant::label); twin != all.end())
                fail(entry, "pip takes `" + twin->name + "` and `" + next.name + "` for one name",
                     "rename one of them");
            all.push_back(std::move(next));
        }
        if (all.empty()) fail(table, "`variants` is empty", "remove it to get one variant");
        return all;
    }

    void check_assignments(const Variant& variant) const {
        try {
            read_outline(manifest_, files(), {variant.assignments});
        } catch (Error& error) {
            if (error.where == "--set") error.where = variant.where;
            throw;
        }
    }

    std::string manifest_;
};

}  // namespace

Release read_release(const std::string& file) {
    FileTable files;
    return ReleaseReader(file, files).read(parse_document(read_file(file), file));
}

}  // namespace cudapack
