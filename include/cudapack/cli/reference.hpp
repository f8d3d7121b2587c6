#pragma once

#include <string>

namespace CLI {
class App;
}

namespace cudapack {

// Both are made from the parser itself, so they cannot fall behind it.
std::string completion_script(const CLI::App& app, const std::string& shell);
std::string manual_page(const CLI::App& app);

}  // namespace cudapack
