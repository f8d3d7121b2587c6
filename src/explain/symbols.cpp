// What symbol tables say of a symbol that a link lacks.

#include <fmt/core.h>

#include "cudapack/base/path.hpp"
#include "cudapack/binary/names.hpp"
#include "cudapack/explain/knowledge.hpp"
#include "cudapack/explain/symbol_search.hpp"
#include "cudapack/os/files.hpp"

namespace cudapack {
namespace {

std::string without_abi(const std::string& symbol) {
    std::string text = replace_all(readable_name(symbol), "std::string",
                                   "std::basic_string<char, std::char_traits<char>, std::allocator<char> >");
    for (const char* mark : {"[abi:cxx11]", "__cxx11::", "__1::", " "}) text = replace_all(text, mark, "");
    return text;
}

std::string as_printed(const std::string& symbol) { return replace_all(readable(readable_name(symbol), {}), " ", ""); }

/// The first word of the one's name that the other's lacks.
std::string own_word(const std::string& symbol, const std::string& other) {
    Strings words = words_of(readable_name(symbol));
    std::erase_if(words, [&](const auto& word) { return find_word(readable_name(other), word) != std::string::npos; });
    return words.empty() ? "none" : words[0];
}

/// Nothing of one that is too large to search.
std::string bytes_of(const std::string& library) {
    return stamp_of(library).size < (500 << 20) ? read_file(library) : "";
}

}  // namespace

SymbolSearch::SymbolSearch(Inquiry& inquiry, std::string printed, bool on_device)
    : inquiry_(inquiry),
      printed_(std::move(printed)),
      word_(word_for(printed_)),
      on_device_(on_device),
      libraries_(listed_libraries(inquiry)),
      symbol_(printed_) {
    std::vector<std::pair<std::string, std::string>> in_link;
    for (const auto& [object, source] : inquiry.objects) in_link.emplace_back(object, source);
    for (const auto& library : libraries_) in_link.emplace_back(library, library);
    for (const auto& [file, shown] : in_link) {
        for (auto& symbol : symbols_in(file, word_ == "operator" ? "" : word_)) {
            if (symbol.is_defined) {
                defined_.emplace_back(std::move(symbol), shown);
            } else if (user_.empty() && as_printed(symbol.name) == replace_all(printed_, " ", "")) {
                symbol_ = symbol.name;
                user_ = shown;
                is_hidden_ = symbol.is_hidden;
            }
        }
    }
}

Finding SymbolSearch::run(const std::string& user) {
    if (user_.empty() && !user.ends_with(".cubin") && !contains(user, "/tmpxft_")) user_ = user;
    for (const auto look :
         {&SymbolSearch::not_device_linked, &SymbolSearch::linked_already, &SymbolSearch::without_device_code,
          &SymbolSearch::in_device_library, &SymbolSearch::not_in_the_index, &SymbolSearch::in_another_form,
          &SymbolSearch::in_own_sources, &SymbolSearch::prebuilt, &SymbolSearch::otherwise_in_a_library,
          &SymbolSearch::not_exported, &SymbolSearch::in_left_out_source, &SymbolSearch::with_another_signature,
          &SymbolSearch::under_another_name, &SymbolSearch::renamed_by_macro, &SymbolSearch::by_its_name,
          &SymbolSearch::in_unlisted_library, &SymbolSearch::in_another_language, &SymbolSearch::of_a_class}) {
        if (Finding finding = (this->*look)()) return finding;
    }
    return nowhere();
}

/// Its source may lie beside it, and is then not what is missing.
Finding SymbolSearch::otherwise_in_a_library() {
    const bool has_it = std::ranges::any_of(defined_, [&](const auto& one) {
        return is_library(one.second) && demangle(one.first.name).qualified == demangle(symbol_).qualified;
    });
    return has_it ? with_another_signature() : std::nullopt;
}

Finding SymbolSearch::of_a_class() {
    for (const auto& [symbol, where] : printed_.starts_with("typeinfo for") ? defined_ : decltype(defined_)()) {
        if (symbol.name == "_ZTV" + symbol_.substr(4))
            return Diagnosis{"abi-differs",
                             fmt::format("{} was compiled with -fno-rtti, and {} needs `{}`", where, user(), printed_),
                             "add \"-fno-rtti\" to `host-flags`, or rebuild the library"};
    }
    if (printed_.starts_with("vtable for") || printed_.starts_with("typeinfo for"))
        return Diagnosis{
            "symbol-nowhere",
            fmt::format(
                "`{}` comes with the class's first virtual function that is not inline, and nothing defines that",
                printed_),
            "define each virtual function of `" + word_ + "`, or make it pure"};
    return std::nullopt;
}

/// What a prebuilt library needs is most likely prebuilt too, and so is what `link-dirs` leads to.
Finding SymbolSearch::prebuilt() {
    const auto is_beside_the_others = [&](const auto& library) {
        return has(inquiry_.owner.target.link_dirs, parent_of(library)) && !is_library(library) &&
               std::ranges::any_of(symbols_in(library, symbol_), &Symbol::is_defined);
    };
    return !advice_on_name(printed_) &&
                   (is_library(user_) || std::ranges::any_of(libraries_around(inquiry_), is_beside_the_others))
               ? in_unlisted_library()
               : std::nullopt;
}

Finding SymbolSearch::not_device_linked() {
    if (!printed_.starts_with("__cudaRegisterLinkedBinary") || user_.empty()) return std::nullopt;
    return Diagnosis{"not-device-linked", user_ + " holds relocatable device code that nobody has device-linked",
                     fmt::format(R"(add "{}" to `deps`, and take "{}" out of `links`)", user_, library_name(user_))};
}

/// nvcc gives each device function and variable a namesake on the host.
Finding SymbolSearch::without_device_code() {
    for (const auto& [symbol, where] : on_device_ ? defined_ : decltype(defined_)()) {
        if (has(inquiry_.owner.target.prebuilt, where) && as_printed(symbol.name) == replace_all(printed_, " ", ""))
            return Diagnosis{
                "device-code-in-library",
                fmt::format("{} has `{}`, but not as relocatable device code for each of `archs`", where, printed_),
                "build it with -rdc=true for those architectures; if it was pruned, keep every one of the same major "
                "number, as sm_80 serves sm_86"};
    }
    return std::nullopt;
}

Finding SymbolSearch::in_device_library() {
    for (const auto& library : on_device_ ? libraries_around(inquiry_) : Strings()) {
        if (library.starts_with('/') && !is_library(library)) continue;
        const std::string bytes = bytes_of(library);
        if (!library.ends_with(".a") || !contains(bytes, "__nv_relfatbin") || !contains(bytes, word_) ||
            has(inquiry_.owner.target.prebuilt, library))
            continue;
        return Diagnosis{
            "device-code-in-library",
            fmt::format("`{}` is in {}, and only what `deps` names joins the device link", printed_, library),
            fmt::format("add \"{}\" to `deps`, in place of its library in `links`", library)};
    }
    for (const auto& library : on_device_ ? libraries_ : Strings()) {
        if (!symbols_in(library, word_).empty() && !has(inquiry_.owner.target.prebuilt, library))
            return Diagnosis{
                "device-code-in-library",
                fmt::format("`{}` is in {}, whose device code is closed: a kernel cannot call into it", printed_,
                            library),
                "add its source to `sources`; or build it as an archive with -rdc=true, and name that in `deps`"};
    }
    return std::nullopt;
}

Finding SymbolSearch::not_in_the_index() {
    for (const auto& library : on_device_ ? Strings() : libraries_) {
        const std::string bytes = library.ends_with(".a") && library != user_ ? bytes_of(library) : "";
        if (contains(bytes, ".gnu.lto_" + symbol_ + "."))
            return Diagnosis{"archive-without-index",
                             fmt::format("{} has `{}` in an object for link-time optimization, and its index was "
                                         "made without GCC's plugin for those",
                                         library, printed_),
                             fmt::format("run `gcc-ranlib {}`, or rebuild it without -flto", library)};
    }
    return std::nullopt;
}

bool SymbolSearch::is_kernel_of(const std::string& source) const {
    return std::ranges::any_of(definitions_in({source}), [](const CodePlace& place) {
        return contains(place.head, "__global__") && !has(words_of(place.head), "static");
    });
}

Finding SymbolSearch::in_another_form() {
    const SourceName wanted = demangle(symbol_);
    for (const auto& [symbol, where] : on_device_ ? decltype(defined_)() : defined_) {
        const SourceName name = demangle(symbol.name);
        if (symbol.name == symbol_ + "_" || symbol.name + "_" == symbol_)
            return Diagnosis{
                "linkage-differs",
                fmt::format("{} has it as `{}`; Fortran adds an underscore to its names", where, symbol.name),
                "declare and call it by that name; if a macro makes such names, define what has it add the underscore"};
        if (replace_all(name.qualified, "(anonymous namespace)::", "") != wanted.qualified &&
            !(name.base() == wanted.base() && name.is_mangled != wanted.is_mangled))
            continue;
        if (!symbol.is_global && symbol.name == symbol_ && contains(wanted.qualified, "<") &&
            inquiry_.toolkit().at_least(13, 0) && is_kernel_of(where))
            return Diagnosis{"kernel-instance-is-private",
                             fmt::format("{} makes `{}`, but from CUDA 13 on a kernel template's instance can be named "
                                         "only in its own file",
                                         where, wanted.qualified),
                             "launch it through a host function in that file; or add "
                             "\"-static-global-template-stub=false\" to `nvcc-flags`"};
        if ((!symbol.is_global || contains(symbol.name, "_GLOBAL__N")) &&
            (name.parameters == wanted.parameters || !name.parameters || !wanted.parameters))
            return Diagnosis{
                "symbol-is-private",
                fmt::format("{} defines `{}`, but only for itself: it is static, const or in an unnamed namespace",
                            where, wanted.qualified),
                "give it external linkage, or move it to a header"};
        if (name.is_mangled != wanted.is_mangled && symbol.is_global) {
            return wanted.is_mangled
                       ? Diagnosis{"linkage-differs",
                                   fmt::format("{} defines `{}` as a C function, and {} asks for a C++ one", where,
                                               word_, user()),
                                   "declare it extern \"C\" there, or put extern \"C\" { } around the #include"}
                       : Diagnosis{"linkage-differs",
                                   fmt::format("{} defines `{}` as a C++ function, and {} asks for a C one", where,
                                               name.spelling(), user()),
                                   "mark the definition extern \"C\", or include there the header that does"};
        }
        if (symbol.name != symbol_ && without_abi(symbol.name) == without_abi(symbol_))
            return by_abi(symbol.name, where);
        if (symbol.name != symbol_ && symbol.is_global && as_printed(symbol.name) == as_printed(symbol_))
            return by_hidden_namespace(symbol.name, where);
    }
    return std::nullopt;
}

Diagnosis SymbolSearch::by_hidden_namespace(const std::string& theirs, const std::string& where) const {
    const std::string cause = fmt::format(
        "{} and {} both have `{}`, but its types lie in an inline namespace that is named after CCCL's version and the "
        "architectures: {} in the one, and {} in the other",
        user(), where, word_, own_word(symbol_, theirs), own_word(theirs, symbol_));
    const std::string for_host = language_of(user_) == Language::cxx   ? user_
                                 : language_of(where) == Language::cxx ? where
                                                                       : "";
    return {"abi-differs", cause,
            (for_host.empty() ? "build both with one toolkit and the same `archs`"
                              : fmt::format(R"(add {{ files = "{}", language = "cuda" }} to `sources`)", for_host)) +
                "; or pass plain pointers between the two"};
}

Diagnosis SymbolSearch::by_abi(const std::string& theirs, const std::string& where) const {
    if (contains(theirs, "St3__1") != contains(symbol_, "St3__1"))
        return {"abi-differs",
                fmt::format("{} and {} use different C++ libraries, libc++ and libstdc++", where, user()),
                "build both with the same one"};
    const int abi = contains(theirs, "cxx11") ? 1 : 0;
    return {"abi-differs",
            fmt::format("{} has `{}` with libstdc++'s {} ABI for strings, and {} asks for the other", where, word_,
                        abi == 1 ? "new" : "old", user()),
            fmt::format("add _GLIBCXX_USE_CXX11_ABI = {} to `defines`, or rebuild the library",
                        is_library(where) ? abi : 1 - abi)};
}

/// A library makes a template's instances for the types that it supports, and no others.
Finding SymbolSearch::with_other_template_arguments() {
    const auto arguments_of = [&](const std::string& name) {
        const size_t at = name.find(word_ + "<");
        return at == std::string::npos ? "" : std::string(enclosed(std::string_view(name).substr(at + word_.size())));
    };
    const std::string wanted = arguments_of(printed_);
    Strings made;
    std::string library;
    for (const auto& [symbol, where] : wanted.empty() ? decltype(defined_)() : defined_) {
        const std::string arguments = arguments_of(readable(readable_name(symbol.name), {}));
        if (!symbol.is_global || !is_library(where) || arguments.empty()) continue;
        if (arguments == wanted) return std::nullopt;
        append_new(made, {"<" + arguments + ">"});
        library = where;
    }
    if (made.empty()) return std::nullopt;
    const bool is_other_long = has(made, "<" + replace_all(wanted, "long long", "long") + ">");
    return Diagnosis{
        "instance-not-in-library",
        fmt::format("{} asks for `{}<{}>`, and {} has it only for {}", user(), word_, wanted, library, listed(made, 8)),
        is_other_long ? "write int64_t or uint64_t: on Linux those are long, another type than long long"
                      : "use one of those; or include the template's definition, or rebuild the library "
                        "with that instance"};
}

Finding SymbolSearch::with_another_signature() {
    if (Finding finding = with_other_template_arguments()) return finding;
    const SourceName wanted = demangle(symbol_);
    for (const auto& [symbol, where] : defined_) {
        const SourceName name = demangle(symbol.name);
        const bool is_alike = name.qualified.substr(0, name.qualified.find('<')) ==
                                  wanted.qualified.substr(0, wanted.qualified.find('<')) ||
                              (name.base() == word_ && name.parameters == wanted.parameters);
        if (!symbol.is_global || symbol.is_vague || !is_alike || symbol.name == symbol_ ||
            readable_name(symbol.name) == printed_)
            continue;
        return Diagnosis{
            "signature-differs",
            fmt::format("{} asks for `{}`, and {} has `{}`", user(), printed_, where, readable_name(symbol.name)),
            name.qualified != wanted.qualified && name.parameters == wanted.parameters && !is_library(where)
                ? "define it as `" + wanted.qualified + "`, in that namespace or class"
            : is_library(where)
                ? "compile against the headers of that very library, or link the one that the headers belong to"
                : "make the declaration and the definition agree"};
    }
    return std::nullopt;
}

/// Libraries mark a version, an integer size or a bundled copy in their names.
Finding SymbolSearch::under_another_name() {
    for (const auto& defined : defined_) {
        const Symbol& symbol = defined.first;
        const std::string& where = defined.second;
        if (symbol.name == symbol_ && symbol.is_global && !on_device_ && contains(file_name(where), ".so") &&
            !is_library(user_))
            return !is_hidden_
                       ? Diagnosis{"symbol-is-retired",
                                   fmt::format(
                                       "{} keeps `{}` only in an old version, for programs that are linked already",
                                       where, printed_),
                                   "call what has replaced it, or link an older release of that library"}
                       : Diagnosis{"symbol-is-private",
                                   fmt::format("{} defines `{}`, but {} declares it as hidden, and so does not look in "
                                               "shared libraries",
                                               where, printed_, user()),
                                   "take the hidden visibility off that declaration, or move its #include out of the "
                                   "#pragma GCC "
                                   "visibility"};
        const bool is_marked = std::ranges::any_of(
            Strings{symbol_ + "*64*", symbol_ + "_v[0-9]*", symbol_ + "_[0-9]*", "*[a-z0-9]_" + symbol_, "_" + symbol_},
            [&](const auto& glob) { return matches_glob(glob, symbol.name); });
        if (is_marked && symbol.is_global && is_library(where) && symbol.name.size() < symbol_.size() + 10)
            return Diagnosis{
                "signature-differs",
                fmt::format("{} asks for `{}`, and {} has it as `{}`", user(), printed_, where, symbol.name),
                "compile against the headers and macros of that very library, as its types may differ too; or link "
                "the build that has the plain name"};
    }
    return std::nullopt;
}

Finding SymbolSearch::by_its_name() {
    if (printed_.starts_with("Py") || printed_.starts_with("_Py"))
        return Diagnosis{"needs-extension",
                         "`" + printed_ + "` is Python's own, which only an extension may leave undefined",
                         "make the target an [extension.NAME], named as its module is"};
    for (const auto& library : printed_ == "main" ? libraries_around(inquiry_) : Strings()) {
        // As GoogleTest's libgtest_main is for libgtest.
        const std::string name = library_name(library);
        if (name.ends_with("main") && std::ranges::any_of(inquiry_.owner.target.links,
                                                          [&](const auto& linked) { return name.starts_with(linked); }))
            return Diagnosis{"no-main", "no source of this program has a `main`, and " + library + " has one",
                             how_to_link(inquiry_, library)};
    }
    if (printed_ == "main")
        return Diagnosis{"no-main", "no source of this program has a `main`",
                         "add the one that does to `sources`, or make the target a [library.NAME]"};
    Finding finding = explain_absent_name(inquiry_, printed_);
    if (finding && is_library(user_) && !contains(finding->cause, "remove")) {
        finding->cause += "; " + user_ + " needs it";
    } else if (finding && is_library(user_)) {
        finding->cause += "; " + user_ + " was built with an older one";
        finding->fix = "rebuild " + user_ + " with this toolkit, or put its source in `sources`";
    }
    return finding;
}

/// The link may have taken another version of that library, from a folder that comes first.
Finding SymbolSearch::hidden_by_namesake(const std::string& library) {
    for (const auto& other : libraries_around(inquiry_)) {
        if (other == library || !has(inquiry_.owner.target.link_dirs, parent_of(other)) ||
            parent_of(other) == parent_of(library))
            continue;
        if (library_name(other) == library_name(library))
            return Diagnosis{
                "library-hidden",
                fmt::format("{} defines `{}`, but the link takes {}, which does not", library, printed_, other),
                fmt::format("take \"{}\" out of `link-dirs`, or put \"{}\" before it", parent_of(other),
                            parent_of(library))};
    }
    return std::nullopt;
}

/// A shared object that is not stripped still has the names of what it hides.
Finding SymbolSearch::not_exported() {
    for (const auto& library : libraries_) {
        if (contains(file_name(library), ".so") && symbols_in(library, symbol_).empty() &&
            contains(bytes_of(library), '\0' + symbol_ + '\0'))
            return Diagnosis{"symbol-is-private", fmt::format("{} has `{}`, but does not export it", library, printed_),
                             "rebuild the library with that symbol visible, or use what it does export"};
    }
    return std::nullopt;
}

Finding SymbolSearch::linked_already() {
    for (const auto& file : on_device_ ? inquiry_.owner.target.prebuilt : Strings()) {
        if (std::ranges::any_of(symbols_in(file, "__cudaRegisterLinkedBinary"), &Symbol::is_defined))
            return Diagnosis{
                "device-linked-twice",
                file + " holds the result of a device link, and nvlink passes over the code that it covers",
                "give `deps` only the objects from before that link"};
    }
    return std::nullopt;
}

Finding SymbolSearch::in_unlisted_library() {
    constexpr int64_t largest_archive = 50 << 20;
    Strings libraries = on_device_ ? Strings() : libraries_around(inquiry_);
    // What a linker takes as it stands comes first.
    std::ranges::stable_sort(libraries, {},
                             [](const auto& path) { return path.starts_with('/') && !path.ends_with(".so"); });
    std::set<std::string> seen;
    for (const auto& library : libraries_) seen.insert(real_path(library));
    for (const auto& library : libraries) {
        const bool replaces_others =
            match_any(library, {"san.", "libc.", "libstdc++", "libgcc", "profil", "libLLVM", "libclang"}).has_value();
        if (replaces_others || (library.ends_with(".a") && stamp_of(library).size > largest_archive) ||
            !seen.insert(real_path(library)).second)
            continue;
        if (std::ranges::any_of(symbols_in(library, symbol_), [&](const Symbol& one) {
                return one.name == symbol_ && one.is_defined && one.is_global;
            }))
            return hidden_by_namesake(library).value_or(Diagnosis{
                "library-not-listed", fmt::format("{} uses `{}`, which {} defines", user(), printed_, library),
                how_to_link(inquiry_, library)});
    }
    return std::nullopt;
}

Finding explain_undefined_symbol(Inquiry& inquiry, const Message& error) {
    const auto host = match_sign(error.text, "undefined reference to `{name}'");
    const auto device =
        match_any(error.text, {"Undefined reference to '{name}' in", "Unresolved extern function '{name}'"});
    if (!host && !device) return std::nullopt;
    const std::string& name = (host ? *host : *device).at("name");
    return word_for(name).empty()
               ? std::nullopt
               : SymbolSearch(inquiry, name, !host).run(std::string(between(error.text, "' in '", "'")));
}

}  // namespace cudapack
