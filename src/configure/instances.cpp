#include "cudapack/binary/names.hpp"
#include "cudapack/configure/configure.hpp"
#include "cudapack/configure/includes.hpp"
#include "cudapack/driver/lexer.hpp"

namespace cudapack {
namespace {

/// How strongly a file suggests that it holds the template.
enum class Likelihood { defines, declares, mentions, none };

Likelihood likelihood_in(std::string_view text, const std::string& name) {
    Likelihood best = Likelihood::none;
    if (!contains(text, name)) return best;
    bool is_template = false;
    bool awaits_body = false;
    Lexer lexer(text, false);
    while (const Token token = lexer.next()) {
        if (token.is("template")) is_template = true;
        if (token.is(name)) {
            awaits_body = is_template;
            best = std::min(best, is_template ? Likelihood::declares : Likelihood::mentions);
        }
        if (token.is("{") && awaits_body) return Likelihood::defines;
        if (token.is(";") || token.is("{") || token.is("}")) is_template = awaits_body = false;
    }
    return best;
}

class TemplateSearch {
  public:
    TemplateSearch(const Target& target, std::string name, FileTable& files)
        : target_(target), name_(std::move(name)), files_(files) {}

    /// In the file, or in a header of the project that it includes.
    Likelihood likelihood(const std::string& path) {
        if (is_generated(path)) return Likelihood::mentions;
        if (const auto [known, is_new] = seen_.try_emplace(path, Likelihood::none); !is_new) return known->second;
        files_.observe(path);
        const std::string text = try_read_file(path).value_or("");
        Likelihood best = likelihood_in(text, name_);
        for (const auto& header : included_files(path, text, target_.compile.include_dirs, files_))
            best = std::min(best, likelihood(header));
        return seen_[path] = best;
    }

  private:
    const Target& target_;
    std::string name_;
    FileTable& files_;
    std::map<std::string, Likelihood> seen_;
};

}  // namespace

Strings instance_candidates(const Target& target, const ExportRule& rule, FileTable& files) {
    // Each candidate that refuses costs a compile, and a misspelt name has them all refuse.
    constexpr size_t most_unlikely = 4;
    TemplateSearch search(target, parse_source_name(rule.from).base(), files);
    std::vector<std::tuple<Likelihood, bool, std::string>> ranked;
    for (const auto& source : target.sources) {
        const Language language = target.language_of(source);
        // A template that launches a kernel needs nvcc, so .cu files go first.
        if (language == Language::cuda || language == Language::cxx)
            ranked.emplace_back(search.likelihood(source), language != Language::cuda, source);
    }
    if (ranked.empty())
        throw usage_error(rule.where, "`" + rule.from + "` is a template, and `" + target.name + "` has no C++ source");
    std::sort(ranked.begin(), ranked.end());
    Strings candidates;
    for (const auto& [likelihood, is_plain_cxx, source] : ranked) {
        if (likelihood != Likelihood::none || candidates.size() < most_unlikely) candidates.push_back(source);
    }
    return candidates;
}

}  // namespace cudapack
