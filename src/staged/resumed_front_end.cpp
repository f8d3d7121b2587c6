#include "cudapack/base/path.hpp"
#include "cudapack/driver/neutral_run.hpp"
#include "cudapack/os/paused_process.hpp"
#include "cudapack/staged/shared_parsing.hpp"

namespace cudapack {
namespace {

struct PausedFrontEnd : ParsedPrefix {
    std::unique_ptr<PausedProcess> process;
};

class ResumedFrontEnd : public QuickerWay {
  public:
    ResumedFrontEnd(SharedParsing::Context context, NeutralRun neutral, Cuts cuts)
        : context_(std::move(context)), neutral_(std::move(neutral)), reader_(context_.kind.pool, std::move(cuts)) {}

    std::optional<ProcessResult> run(Place& place) override {
        const PrefixPool::Maker maker{
            .choose = where_to_pause,
            .memory = [](size_t length, size_t parsed) { return (uint64_t{30} << 20) + 60 * (length - parsed); },
            .make = [this](size_t length, ParsedPrefix* shorter) { return pause(length, shorter); },
            .is_worth_waiting_for = true};
        const auto prefix = context_.kind.pool.longest_for(reader_, maker, place, context_.slots);
        if (!prefix) return std::nullopt;

        ProcessResult result = static_cast<PausedFrontEnd&>(*prefix).process->resume(filled_folder());
        // The plain run's errors are the ones to show.
        if (!result.ok()) return context_.fall_back("it failed");
        if (!restore(result)) return context_.fall_back("its result depends on its source's name");
        context_.note_shared(*prefix, size_);
        return result;
    }

  private:
    [[nodiscard]] std::string in_folder(const std::string& path) const {
        return path_join(folder_->path(), neutral_.name_of(path));
    }

    /// Writes the run's inputs the first time that they are needed.
    const std::string& filled_folder() {
        if (folder_) return folder_->path();
        folder_.emplace(context_.folder);
        const std::string& path = context_.action.parsing.text;
        const std::string text = neutral_.text_from(read_file(path));
        size_ = text.size();
        write_file(in_folder(path), text);
        write_file(in_folder(neutral_.module_id_file()), NeutralRun::module_id());
        return folder_->path();
    }

    std::unique_ptr<ParsedPrefix> pause(size_t length, ParsedPrefix* shorter) {
        auto paused = std::make_unique<PausedFrontEnd>();
        if (shorter != nullptr) {
            paused->process = static_cast<PausedFrontEnd*>(shorter)->process->pause_again(filled_folder(), length);
        } else {
            Command command = context_.command;
            command.argv = neutral_.argv();
            command.environment.emplace_back("TMPDIR=.");
            paused->process = PausedProcess::start(std::move(command), filled_folder(),
                                                   neutral_.name_of(context_.action.parsing.text), length);
        }
        if (paused->process) return paused;
        static_cast<void>(context_.fall_back("the program could not be paused"));
        return nullptr;
    }

    /// Gives the messages and the outputs their true names, and moves the outputs to where the command would write
    /// them.
    bool restore(ProcessResult& result) const {
        const std::string module_id = read_file(neutral_.module_id_file());
        for (const auto& path : context_.action.outputs) {
            const auto written = try_read_file(in_folder(path));
            const auto restored = written ? neutral_.restored(*written, module_id) : std::nullopt;
            if (!restored) return false;
            write_file(path, *restored);
        }
        const auto messages = neutral_.restored(result.output, module_id);
        result.output = messages.value_or("");
        return messages.has_value();
    }

    SharedParsing::Context context_;
    NeutralRun neutral_;
    PrefixPool::Reader reader_;
    std::optional<TemporaryFolder> folder_;
    size_t size_ = 0;
};

}  // namespace

std::unique_ptr<QuickerWay> resume_front_end(SharedParsing::Context context) {
    auto neutral = NeutralRun::of(context.action);
    if (!neutral) return nullptr;
    const std::string text = neutral->text_from(read_file(context.action.parsing.text));
    if (text.empty()) {
        static_cast<void>(context.fall_back("it asks for its source's name in a way that is not recognised"));
        return nullptr;
    }
    Cuts cuts = even_cuts(neutral->argv(), text);
    return std::make_unique<ResumedFrontEnd>(std::move(context), std::move(*neutral), std::move(cuts));
}

}  // namespace cudapack
