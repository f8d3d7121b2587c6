#include "cudapack/os/terminal.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <mutex>

#include "cudapack/base/display.hpp"
#include "cudapack/os/environment.hpp"
#include "cudapack/os/signals.hpp"

namespace cudapack {
namespace {

// The cursor rests at the start of the line of progress. So this erases all of it, even after the window has been made
// narrower, or the terminal has echoed a ^C.
constexpr std::string_view erase_below = "\r\033[J";

std::atomic<ColorChoice> color_choice = ColorChoice::automatic;
std::atomic<bool> progress_is_drawn = false;

struct Screen {
    std::mutex mutex;
    std::vector<const StatusLine*> lines;
    std::string drawn;
    bool is_in_mid_line = false;  ///< a message has not ended yet, and progress would overwrite it
};

Screen& screen() {
    static Screen one;
    return one;
}

bool is_capable_terminal(int descriptor) { return isatty(descriptor) != 0 && env("TERM") != "dumb"; }

/// The screen must be locked. One write does it all, so that nothing flickers.
void show(std::string_view message, const std::string& progress) {
    if (!message.empty()) screen().is_in_mid_line = !message.ends_with('\n');
    const bool draws = !progress.empty() && !screen().is_in_mid_line;
    std::string text(progress_is_drawn.exchange(draws) ? erase_below : "");
    text += message;
    if (draws) text += progress + "\r";
    std::fwrite(text.data(), 1, text.size(), stderr);
    screen().drawn = progress;
}

}  // namespace

void choose_color(ColorChoice choice) { color_choice = choice; }

bool uses_color(int descriptor) {
    if (color_choice != ColorChoice::automatic) return color_choice == ColorChoice::always;
    if (!env("NO_COLOR").empty()) return false;
    return !has(Strings{"", "0"}, env("CLICOLOR_FORCE")) || is_capable_terminal(descriptor);
}

std::optional<size_t> terminal_width(int descriptor) {
    winsize size{};
    if (ioctl(descriptor, TIOCGWINSZ, &size) != 0 || size.ws_col == 0) return std::nullopt;
    return size.ws_col;
}

void print_message(std::string_view text) {
    const std::string shown = uses_color(STDERR_FILENO) ? with_colors(text) : std::string(text);
    const std::lock_guard lock(screen().mutex);
    show(shown, screen().drawn);
}

bool shows_progress() { return is_capable_terminal(STDERR_FILENO) && env("CI").empty(); }

void erase_progress() {
    if (!progress_is_drawn.exchange(false)) return;
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, erase_below.data(), erase_below.size());
}

StatusLine::StatusLine(Text text) : text_(std::move(text)) {
    if (!shows_progress()) return;
    catch_interrupts();  // or Ctrl-C would leave the line behind
    const std::lock_guard lock(screen().mutex);
    screen().lines.push_back(this);
    thread_ = std::thread([this] { redraw_until_ended(); });
}

StatusLine::StatusLine(const std::string& label)
    : StatusLine([label](size_t /*width*/, double seconds) { return format_duration(seconds) + " " + label; }) {}

StatusLine::~StatusLine() {
    if (!thread_.joinable()) return;
    {
        const std::lock_guard lock(screen().mutex);
        has_ended_ = true;
        std::erase(screen().lines, this);
        show({}, {});
    }
    ending_.notify_one();
    thread_.join();
}

void StatusLine::redraw_until_ended() {
    const auto start = std::chrono::steady_clock::now();
    std::unique_lock lock(screen().mutex);
    while (!ending_.wait_for(lock, std::chrono::milliseconds(100), [this] { return has_ended_; })) {
        if (screen().lines.back() != this) continue;
        // A line that filled the last column would wrap on some terminals.
        const size_t width = terminal_width(STDERR_FILENO).value_or(80) - 1;
        const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
        const std::string text = cut_to_width(text_(width, elapsed.count()), width);
        if (text != screen().drawn) show({}, text);
    }
}

}  // namespace cudapack
