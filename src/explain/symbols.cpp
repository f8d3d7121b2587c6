// What symbol tables say of a symbol that a link lacks, or has twice.

#include <fmt/core.h>

#include <set>

#include "cudapack/base/path.hpp"
#include "cudapack/binary/names.hpp"
#include "cudapack/driver/lexer.hpp"
#include "cudapack/explain/libraries.hpp"
#include "cudapack/explain/probes.hpp"
#include "cudapack/os/files.hpp"

namespace cudapack {
namespace {

/// The one word that every spelling of a symbol has, mangled or not.
std::string word_for(const std::string& printed) {
    const std::string plain = replace_all(printed.substr(0, printed.find('@')), "[abi:cxx11]", "");
    const std::string base = parse_source_name(plain).base();
    return is_identifier(base) ? base : "";
}

std::string as_printed(const std::string& symbol) { return replace_all(readable(readable_name(symbol), {}), " ", ""); }

std::string without_abi(const std::string& symbol) {
    std::string text = replace_all(readable_name(symbol), "std::string",
                                   "std::basic_string<char, std::char_traits<char>, std::allocator<char> >");
    for (const char* mark : {"[abi:cxx11]", "__cxx11::", " "}) text = replace_all(text, mark, "");
    return text;
}

struct PlacedSymbol {
    Symbol symbol;
    std::string place;  ///< the source or the library
};

/// The symbols of the link's own inputs that have the word in their names.
std::vector<PlacedSymbol> symbols_of_link(const Failure& failure, const std::string& word) {
    std::map<std::string, std::string> places = failure.sources_by_object;
    for (const auto& library : listed_libraries(failure)) places[library] = library;
    std::vector<PlacedSymbol> symbols;
    for (const auto& [file, place] : places) {
        for (Symbol& symbol : symbols_in(file, word)) symbols.push_back({std::move(symbol), place});
    }
    return symbols;
}

class SymbolSearch {
  public:
    SymbolSearch(const Failure& failure, Trials& trials, std::string printed, bool is_on_device)
        : failure_(failure),
          trials_(trials),
          printed_(std::move(printed)),
          is_on_device_(is_on_device),
          symbol_(printed_) {
        for (PlacedSymbol& one : symbols_of_link(failure, word_for(printed_))) {
            if (one.symbol.is_defined) {
                defined_.push_back(std::move(one));
            } else if (as_printed(one.symbol.name) == replace_all(printed_, " ", "")) {
                symbol_ = one.symbol.name;
                user_ = one.place;
            }
        }
    }

    MaybeFinding run() {
        if (is_on_device_) {
            if (MaybeFinding finding = in_relocatable_archive()) return finding;
            return in_left_out_source();
        }
        for (const auto look :
             {&SymbolSearch::not_device_linked, &SymbolSearch::in_another_form, &SymbolSearch::by_history,
              &SymbolSearch::in_calling_program, &SymbolSearch::in_left_out_source, &SymbolSearch::in_unlisted_library,
              &SymbolSearch::with_another_signature}) {
            if (MaybeFinding finding = (this->*look)()) return finding;
        }
        // The linker sees only the merged object, and so cannot name the source.
        if (user_.empty()) return std::nullopt;
        return Finding("symbol-undefined", InSymbols{user_}, fmt::format("{} uses `{}`", user_, printed_));
    }

  private:
    [[nodiscard]] std::string user() const { return user_.empty() ? "the link" : user_; }

    [[nodiscard]] bool is_defined_in(const std::string& file) const {
        return std::ranges::any_of(symbols_in(file, word_for(printed_)), [&](const Symbol& one) {
            // On the host, a device function leaves a namesake, which may be local.
            if (is_on_device_) return one.is_defined && as_printed(one.name) == replace_all(printed_, " ", "");
            return one.is_defined && one.is_global && one.name == symbol_;
        });
    }

    /// Moves an archive to `deps`, since only what that names joins the device link.
    [[nodiscard]] Remedy device_linking(const std::string& archive) const {
        Remedy remedy = {AddToKey{Key::deps, {archive}}};
        if (has(failure_.owner.target.link.links, library_name(archive)))
            remedy.emplace_back(RemoveFromKey{Key::links, {library_name(archive)}});
        return remedy;
    }

    MaybeFinding not_device_linked() {
        if (!printed_.starts_with("__cudaRegisterLinkedBinary") || !user_.ends_with(".a")) return std::nullopt;
        return Finding("not-device-linked", InSymbols{user_},
                       user_ + " holds relocatable device code that nobody has device-linked", device_linking(user_));
    }

    MaybeFinding in_relocatable_archive() {
        Strings archives = listed_libraries(failure_);
        append_new(archives, failure_.surroundings.project_files());
        for (const auto& archive : archives) {
            if (!archive.ends_with(".a") || has(failure_.owner.target.prebuilt, archive) || !is_defined_in(archive) ||
                symbols_in(archive, "__cudaRegisterLinkedBinary").empty())
                continue;
            return Finding(
                "device-code-in-library", InSymbols{archive},
                fmt::format("`{}` is in {}, and only what `deps` names joins the device link", printed_, archive),
                device_linking(archive));
        }
        return std::nullopt;
    }

    MaybeFinding in_another_form() {
        const SourceName wanted = demangle(symbol_);
        for (const auto& [symbol, place] : defined_) {
            const SourceName name = demangle(symbol.name);
            if (symbol.name == symbol_ && !symbol.is_global) return as_private(place);
            if (!symbol.is_global || symbol.name == symbol_) continue;
            if (name.is_mangled != wanted.is_mangled && name.qualified == wanted.qualified) {
                const char* how = name.is_mangled ? "C++ linkage" : "C linkage";
                return Finding(
                    "linkage-differs", InSymbols{place},
                    fmt::format(R"({} defines `{}` with {}, and {} asks for the other; extern "C" gives C linkage)",
                                place, name.spelling(), how, user()));
            }
            if (without_abi(symbol.name) == without_abi(symbol_)) return with_other_abi(symbol.name, place);
        }
        return std::nullopt;
    }

    [[nodiscard]] Finding as_private(const std::string& place) const {
        std::string cause = fmt::format("{} defines `{}`, but only for itself", place, printed_);
        if (contains(printed_, "<") && language_of(place) == Language::cuda && failure_.toolkit().at_least(13, 0))
            cause +=
                "; from CUDA 13 on, that holds for every instance of a kernel template, unless `nvcc-flags` has "
                "-static-global-template-stub=false";
        return {"symbol-is-private", InSymbols{place}, cause};
    }

    [[nodiscard]] Finding with_other_abi(const std::string& theirs, const std::string& place) const {
        const bool is_new = contains(theirs, "cxx11");
        Finding finding("abi-differs", InSymbols{place},
                        fmt::format("{} has `{}` with libstdc++'s {} ABI for strings, and {} asks for the other", place,
                                    word_for(printed_), is_new ? "new" : "old", user()));
        if (is_library_name(place) && !is_library_name(user_))
            finding.remedy = {
                AddToKey{Key::defines, {is_new ? "_GLIBCXX_USE_CXX11_ABI=1" : "_GLIBCXX_USE_CXX11_ABI=0"}}};
        return finding;
    }

    MaybeFinding by_history() {
        MaybeFinding finding = explain_by_history(failure_, printed_);
        if (finding && is_library_name(user_)) finding->cause = user_ + " needs it: " + finding->cause;
        return finding;
    }

    [[nodiscard]] bool can_import() const {
        return failure_.owner.target.kind == TargetKind::library && failure_.owner.target.link.is_sealed;
    }

    /// Rust and Go mark the functions that C may call, and no compiler of ours could confirm more than that.
    MaybeFinding in_calling_program() {
        for (const auto& file : failure_.surroundings.project_files()) {
            if (!can_import() || (!file.ends_with(".rs") && !file.ends_with(".go"))) continue;
            const std::string text = join(split(try_read_file(file).value_or(""), " \t\r\n"), " ");
            const bool is_rusts = contains(text, "no_mangle") && contains(text, "\" fn " + symbol_ + "(");
            if (!is_rusts && !contains(text, "//export " + symbol_ + " ")) continue;
            return Finding("defined-by-caller", OnDisk{file},
                           fmt::format("{} uses `{}`, which {} defines; a sealed library must name what it takes "
                                       "from its caller",
                                       user(), printed_, file),
                           {AddToKey{Key::imports, {symbol_}}});
        }
        return std::nullopt;
    }

    /// Then a source that defines it is most likely that library's own, and not meant for the target.
    [[nodiscard]] bool is_in_a_library_of_the_project() const {
        constexpr int64_t largest = 200 << 20;
        Strings files = failure_.owner.target.prebuilt;
        append(files, failure_.surroundings.project_files());
        return std::ranges::any_of(files, [&](const auto& file) {
            const bool is_built = is_library_name(file) || file.ends_with(".o");
            return is_built && stamp_of(file).size < largest &&
                   contains(try_read_file(file).value_or(""), word_for(printed_));
        });
    }

    /// By the `when` or the `archs` of a table in `sources`.
    [[nodiscard]] bool is_switched_off(const std::string& file) const {
        return std::ranges::any_of(failure_.owner.target.file_settings,
                                   [&](const auto& table) { return table.covers(file); });
    }

    /// The text only chooses the candidates. Each is compiled, and its symbols decide.
    MaybeFinding in_left_out_source() {
        if (printed_ == "main" || is_in_a_library_of_the_project()) return std::nullopt;
        size_t compiles_left = 3;
        for (const auto& file : failure_.surroundings.project_files()) {
            const bool is_linked =
                std::ranges::any_of(failure_.sources_by_object, [&](const auto& one) { return one.second == file; });
            if (language_of(file) == Language::unknown || is_linked || is_switched_off(file) ||
                !uses_word(read_file(file), word_for(printed_)))
                continue;
            const TemporaryFolder folder;
            const std::string object = folder.path() + "/candidate.o";
            if (trials_.compile_other(file, object) && is_defined_in(object) && !clashes_with_link(object))
                return as_left_out(file);
            if (--compiles_left == 0) break;
        }
        return std::nullopt;
    }

    [[nodiscard]] Finding as_left_out(const std::string& source) const {
        const std::string fact = fmt::format("{} defines `{}`", source, printed_);
        for (const Target& other : failure_.surroundings.project().targets) {
            if (!has(other.sources, source)) continue;
            Finding finding("in-other-target", InSymbols{source},
                            fmt::format("{}, and is a source of `{}`", fact, other.name));
            const bool is_meant_for_others = other.kind == TargetKind::device || other.kind == TargetKind::internal;
            if (is_meant_for_others) finding.remedy = {AddToKey{Key::deps, {other.name}}};
            const bool is_offered = other.kind == TargetKind::library && !other.link.is_sealed;
            if (is_offered && can_import()) finding.remedy = {AddToKey{Key::imports, {demangle(symbol_).qualified}}};
            return finding;
        }
        return {"source-left-out",
                InSymbols{source},
                fact + ", and is not among the sources",
                {AddToKey{Key::sources, {source}}}};
    }

    /// As a test's or an example's source does, with its `main`, or another variant of a source that is there.
    [[nodiscard]] bool clashes_with_link(const std::string& object) const {
        const auto is_strong = [](const Symbol& symbol) {
            return symbol.is_defined && symbol.is_global && !symbol.is_weak;
        };
        std::set<std::string> taken = {"main"};
        for (const auto& entry : failure_.sources_by_object) {
            for (const Symbol& symbol : symbols_in(entry.first, "")) {
                if (is_strong(symbol)) taken.insert(symbol.name);
            }
        }
        return std::ranges::any_of(symbols_in(object, ""), [&](const Symbol& symbol) {
            return is_strong(symbol) && taken.contains(symbol.name);
        });
    }

    MaybeFinding in_unlisted_library() {
        constexpr int64_t largest_archive = 50 << 20;
        Strings libraries = libraries_around(failure_);
        // What a linker takes as it stands comes first.
        std::ranges::stable_sort(libraries, {},
                                 [](const auto& path) { return path.starts_with('/') && !path.ends_with(".so"); });
        std::set<std::string> seen;
        for (const auto& library : listed_libraries(failure_)) seen.insert(real_path(library));
        for (const auto& library : libraries) {
            const bool replaces_others = match_any(library, {"san.", "libc.", "libm.", "libm-", "nvblas", "libstdc++",
                                                             "libgcc", "profil", "libLLVM", "libclang", "libpython"})
                                             .has_value();
            if (replaces_others || printed_ == "main" ||
                (library.ends_with(".a") && stamp_of(library).size > largest_archive) ||
                !seen.insert(real_path(library)).second || !is_defined_in(library))
                continue;
            const std::string cause = fmt::format("{} uses `{}`, which {} defines", user(), printed_, library);
            if (has(failure_.owner.target.link.links, library_name(library)))
                return Finding("library-hidden", InSymbols{library},
                               cause + "; the link takes another file of that name");
            return Finding("library-not-listed", InSymbols{library}, cause, linking(failure_, library));
        }
        return std::nullopt;
    }

    MaybeFinding with_another_signature() {
        const SourceName wanted = demangle(symbol_);
        for (const auto& [symbol, place] : defined_) {
            const SourceName name = demangle(symbol.name);
            if (symbol.is_global && !symbol.is_vague && symbol.name != symbol_ && name.qualified == wanted.qualified &&
                name.parameters != wanted.parameters)
                return Finding("signature-differs", InSymbols{place},
                               fmt::format("{} asks for `{}`, and {} has `{}`", user(), printed_, place,
                                           readable_name(symbol.name)));
        }
        return std::nullopt;
    }

    const Failure& failure_;
    Trials& trials_;
    std::string printed_;
    bool is_on_device_;
    std::string symbol_;  // mangled, once an object is found that asks for it
    std::string user_;
    std::vector<PlacedSymbol> defined_;
};

}  // namespace

MaybeFinding probe_undefined_symbol(const Failure& failure, const Message& error, Trials& trials) {
    const auto on_host = match_sign(error.text, "undefined reference to `{name}'");
    const auto on_device = match_sign(error.text, "Undefined reference to '{name}' in");
    if (!on_host && !on_device) return std::nullopt;
    const std::string& name = on_host ? on_host->at("name") : on_device->at("name");
    if (word_for(name).empty()) return std::nullopt;
    return SymbolSearch(failure, trials, name, !on_host).run();
}

MaybeFinding probe_duplicate_symbol(const Failure& failure, const Message& error, Trials& /*trials*/) {
    const auto said = match_any(error.text, {"multiple definition of `{name}'", "Multiple definition of '{name}' in"});
    // One file that is there twice gives hundreds of these, and the first says it all.
    if (!said || &error != failure.errors.data() || word_for(said->at("name")).empty()) return std::nullopt;
    const std::string& name = said->at("name");
    Strings places;
    for (const auto& [symbol, place] : symbols_of_link(failure, word_for(name))) {
        if (symbol.is_defined && as_printed(symbol.name) == replace_all(name, " ", "")) append_new(places, {place});
    }
    if (places.size() < 2) return std::nullopt;
    return Finding("defined-twice", InSymbols{places[0]}, fmt::format("`{}` is defined in {}", name, listed(places)));
}

}  // namespace cudapack
