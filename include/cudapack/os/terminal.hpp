#pragma once

// All that is said to a person goes to standard error through here, so that it never collides with the line of
// progress, and has colour where that is wanted.

#include <condition_variable>
#include <functional>
#include <thread>

#include "cudapack/base/text.hpp"

namespace cudapack {

enum class ColorChoice : uint8_t { automatic, always, never };

void choose_color(ColorChoice choice);
/// For text that goes to this file descriptor.
bool uses_color(int descriptor);
/// Nothing if this is no terminal, or one that does not know its size.
std::optional<size_t> terminal_width(int descriptor);

/// Writes to standard error, above the line of progress.
void print_message(std::string_view text);

/// Whether standard error is a terminal on which a line can be redrawn for someone who is watching.
bool shows_progress();
/// May be called from a signal handler.
void erase_progress();

/// The terminal's last line, which is redrawn for as long as this lives. Of several, the newest is shown. Where
/// `shows_progress` is false it does nothing.
class StatusLine {
  public:
    /// It is called on another thread, and may not print.
    using Text = std::function<std::string(size_t width, double seconds)>;

    explicit StatusLine(Text text);
    /// Shows the label and the time that has passed.
    explicit StatusLine(const std::string& label);
    ~StatusLine();
    StatusLine(const StatusLine&) = delete;
    StatusLine& operator=(const StatusLine&) = delete;

  private:
    void redraw_until_ended();

    Text text_;
    bool has_ended_ = false;
    std::condition_variable ending_;
    std::thread thread_;
};

}  // namespace cudapack
