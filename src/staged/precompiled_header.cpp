#include <thread>

#include "cudapack/base/path.hpp"
#include "cudapack/driver/precompiled.hpp"
#include "cudapack/driver/renumber.hpp"
#include "cudapack/driver/unnamed_namespaces.hpp"
#include "cudapack/exec/depfile.hpp"
#include "cudapack/staged/shared_parsing.hpp"

namespace cudapack {
namespace {

struct PrecompiledHeader : ParsedPrefix {
    explicit PrecompiledHeader(const std::string& path) : folder(path) {}

    [[nodiscard]] std::string header() const { return folder.path() + "/prefix.h"; }

    TemporaryFolder folder;
    std::string warning_pragmas;
    Strings read;  // the files that it includes
};

/// Has a file hold other text for as long as this lives.
class StandIn {
  public:
    StandIn(std::string path, std::string_view text) : path_(std::move(path)) {
        move_file(path_, path_ + ".whole");
        write_file(path_, text);
    }
    StandIn(const StandIn&) = delete;
    StandIn& operator=(const StandIn&) = delete;
    ~StandIn() { std::rename((path_ + ".whole").c_str(), path_.c_str()); }

  private:
    std::string path_;
};

/// A compile of the text that follows a precompiled header.
class CompileAfterHeader : public QuickerWay {
  public:
    CompileAfterHeader(SharedParsing::Context context, PrecompiledCalls calls)
        : context_(std::move(context)), calls_(std::move(calls)), text_path_(context_.action.parsing.text) {
        ++context_.kind.waiting;
    }
    CompileAfterHeader(const CompileAfterHeader&) = delete;
    CompileAfterHeader& operator=(const CompileAfterHeader&) = delete;
    ~CompileAfterHeader() override { --context_.kind.waiting; }

    /// False if its text cannot be shared.
    bool join() {
        // The place is kept until the pool knows of this reader, or a compile would decide without counting it.
        std::optional<Slots::Ticket> ticket;
        if (is_source()) {
            if (!has_company()) return false;
            ticket.emplace(context_.slots, Slots::Request{.priority = before_all_else});
            if (!preprocess()) return false;
        }
        const std::string text = read_file(text_path_);
        if (!is_source()) namespaces_ = UnnamedNamespaces(text);
        std::vector<size_t> places = places_to_precompile(text);
        std::erase_if(places, [&](size_t offset) { return !namespaces_.can_cut_at(offset); });
        reader_.emplace(context_.kind.pool, cuts_at(calls_.common(), namespaces_.neutral(text), places));
        return true;
    }

    std::optional<ProcessResult> run(Place& place) override {
        const auto choose = [this](std::span<const SharedCut> cuts, size_t parsed) {
            return what_to_precompile(cuts, parsed, load());
        };
        const PrefixPool::Maker maker{
            .choose = choose,
            .memory = [](size_t length, size_t /*parsed*/) { return uint64_t{50} * length; },
            .make = [this](size_t length, ParsedPrefix* /*shorter*/) { return precompile(length); }};
        const auto prefix = context_.kind.pool.longest_for(*reader_, maker, place, context_.slots);
        if (!prefix && is_source()) context_.kind.tally.note_waste();
        if (!prefix) return std::nullopt;

        const auto& header = static_cast<const PrecompiledHeader&>(*prefix);
        const std::string text = read_file(text_path_);
        ProcessResult result = compile(header, text);
        if (!result.ok()) return context_.fall_back("it failed");
        if (!are_plain_messages(result.output, context_.action)) return context_.fall_back("it has warnings");
        const std::string& object_path = context_.action.outputs.at(0);
        const auto object = namespaces_.with_true_name(read_file(object_path));
        if (!object) return context_.fall_back("it copies the name of a header's unnamed namespace");
        write_file(object_path, *object);
        result.output = namespaces_.with_true_name(result.output).value_or(result.output);
        write_depfile(header);
        context_.note_shared(header, text.size());
        return result;
    }

  private:
    [[nodiscard]] bool is_source() const { return context_.action.parsing.by == Parsing::By::gcc; }

    [[nodiscard]] ProcessResult run_with(Strings argv) const {
        Command command = context_.command;
        command.argv = std::move(argv);
        return run_process(command);
    }

    [[nodiscard]] Load load() const { return {context_.slots.jobs(), context_.slots.waiting()}; }

    /// Whether enough other C++ sources are being compiled. Those that start together arrive a moment apart.
    [[nodiscard]] bool has_company() const {
        if (!context_.kind.pool.is_empty()) return true;
        const auto are_enough = [&] {
            const size_t sources = context_.kind.waiting;
            return sources > readers_to_break_even(sources, load());
        };
        for (int tries = 0; tries < 5 && !are_enough(); ++tries)
            std::this_thread::sleep_for(std::chrono::milliseconds(2));
        return are_enough();
    }

    bool preprocess() {
        folder_.emplace(context_.folder);
        text_path_ = folder_->path() + "/text.ii";
        const ProcessResult result = run_with(calls_.preprocess(text_path_, folder_->path() + "/text.d"));
        if (!result.ok() || !result.output.empty()) return false;
        const std::string text = read_file(text_path_);
        if (sees_columns(text)) return false;
        // The first line names the source, and goes with the rest.
        const std::string flat = renumber_preprocessed(with_macros_as_users_text(text), Numbering::true_lines).text;
        first_line_ = flat.substr(0, flat.find('\n') + 1);
        write_file(text_path_, std::string_view(flat).substr(first_line_.size()));
        return true;
    }

    std::unique_ptr<ParsedPrefix> precompile(size_t length) {
        auto header = std::make_unique<PrecompiledHeader>(context_.folder + ".header" + std::to_string(length));
        const std::string prefix = namespaces_.neutral(read_file(text_path_).substr(0, length));
        write_file(header->header(), prefix);
        const std::string depfile = header->header() + ".d";
        const ProcessResult result = run_with(calls_.precompile(header->header(), depfile));
        if (!result.ok() || !result.output.empty()) {
            static_cast<void>(context_.fall_back("its headers have errors or warnings"));
            return nullptr;
        }
        header->warning_pragmas = warning_pragmas_of(prefix);
        header->read = parse_depfile(try_read_file(depfile).value_or(""));
        return header;
    }

    ProcessResult compile(const PrecompiledHeader& header, std::string_view text) {
        std::string rest = first_line_ + calls_.start_of_rest(header.header()) + header.warning_pragmas;
        rest.append(namespaces_.aliases_at(header.length)).append(text.substr(header.length));
        // The object records the name of the file, and the files that it includes lie beside it.
        const StandIn stand_in(text_path_, rest);
        return run_with(calls_.compile(header.header(), text_path_));
    }

    void write_depfile(const PrecompiledHeader& header) const {
        const std::string& depfile = context_.action.discovery.depfile;
        if (depfile.empty()) return;
        Strings read = parse_depfile(read_file(is_source() ? folder_->path() + "/text.d" : depfile));
        append_new(read, header.read);
        std::erase_if(read, [&](const std::string& path) { return is_within(path, header.folder.path()); });
        write_file(depfile, format_depfile(read));
    }

    SharedParsing::Context context_;
    PrecompiledCalls calls_;
    std::optional<TemporaryFolder> folder_;
    std::string text_path_;
    std::string first_line_;
    UnnamedNamespaces namespaces_;
    std::optional<PrefixPool::Reader> reader_;
};

}  // namespace

std::unique_ptr<QuickerWay> use_precompiled_header(SharedParsing::Context context) {
    auto calls = PrecompiledCalls::of(context.action);
    if (!calls) return nullptr;
    auto compile = std::make_unique<CompileAfterHeader>(std::move(context), std::move(*calls));
    return compile->join() ? std::move(compile) : nullptr;
}

}  // namespace cudapack
