#include "cudapack/model/action.hpp"

#include <map>

namespace cudapack {

std::string phrase_for(const std::string& verb) {
    // A verb that is not here is a tool's name, or says enough by itself.
    static const std::map<std::string, std::string> phrases = {{"cicc-front-end", "compare device code of"},
                                                               {"comments", "read doc comments of"},
                                                               {"describe", "write bindings of"},
                                                               {"digest", "checksum device code of"},
                                                               {"embed", "embed device code of"},
                                                               {"export", "choose exports of"},
                                                               {"fill", "embed device code in"},
                                                               {"find-extern-variables", "check extern variables of"},
                                                               {"find-lost-calls", "check device calls of"},
                                                               {"gather", "collect objects for"},
                                                               {"group", "write bindings of"},
                                                               {"hollow", "collect host code of"},
                                                               {"host-compile", "compile host code of"},
                                                               {"list-stages", "ask nvcc for the stages of"},
                                                               {"placeholder", "prepare host code of"},
                                                               {"prefix", "prefix symbols of"},
                                                               {"publish", "write artifacts of"},
                                                               {"rename", "name kernels of"},
                                                               {"resolve", "find libraries for"},
                                                               {"retarget", "reuse PTX for"},
                                                               {"sweep", "remove unlisted files from"},
                                                               {"unify", "merge device variables of"}};
    const auto found = phrases.find(verb);
    return found == phrases.end() ? verb : found->second;
}

std::string Action::label() const { return phrase_for(verb) + " " + subject; }

}  // namespace cudapack
