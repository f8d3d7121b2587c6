#include "cudapack/staged/shared_parsing.hpp"

#include <fmt/core.h>

namespace cudapack {

SharedParsing::SharedParsing(std::string folder, Observer& observer) : folder_(std::move(folder)), observer_(observer) {
    remove_tree(folder_);
    for (const auto by : {Parsing::By::cudafe, Parsing::By::cicc, Parsing::By::gcc_after_cudafe, Parsing::By::gcc})
        kinds_[by];
}

SharedParsing::~SharedParsing() {
    kinds_.clear();
    remove_tree(folder_);
}

std::unique_ptr<QuickerWay> SharedParsing::quicker_way(const Action& action, const Command& command, Slots& slots) {
    const Parsing::By by = action.parsing.by;
    if (by == Parsing::By::nobody || !kinds_.at(by).tally.is_worth_trying()) return nullptr;
    Context context{action, command, slots, kinds_.at(by), observer_, fmt::format("{}/{}", folder_, ++folders_)};
    if (by == Parsing::By::cudafe || by == Parsing::By::cicc) return resume_front_end(std::move(context));
    return use_precompiled_header(std::move(context));
}

void SharedParsing::Context::note_shared(const ParsedPrefix& prefix, size_t size) const {
    kind.tally.note_use();
    observer.note(fmt::format("{} shares the parsing of {}% of its text", action.label(), 100 * prefix.length / size));
}

std::nullopt_t SharedParsing::Context::fall_back(const std::string& why) const {
    kind.tally.note_waste();
    observer.note(fmt::format("{} does not share its parsing: {}", action.label(), why));
    return std::nullopt;
}

}  // namespace cudapack
