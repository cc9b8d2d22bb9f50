#include "progress_display.hpp"

#include "columns.hpp"
#include "output.hpp"

#include <fmt/core.h>

#include <sys/ioctl.h>
#include <unistd.h>

namespace mirror::tool {
namespace {

constexpr std::chrono::milliseconds k_redraw_gap{100};
constexpr std::chrono::seconds k_plain_gap{10};
constexpr std::size_t k_bar_width = 20;
/// Of a bar, with its figures.
constexpr std::size_t k_status_width = 48;

winsize terminal_size() {
    winsize size{};
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 && size.ws_row > 0
               ? size
               : winsize{24, 80, 0, 0};
}

/// Keeps the end, where a URL has its file's name.
std::string fit(const std::string& label, std::size_t width) {
    return pad_to(columns_of(label) <= width ? label : "..." + std::string(last_columns(label, width - 3)),
                  width);
}

/// Goes up over that many lines, and erases to the end of the screen.
std::string erasure_of(std::size_t lines) {
    return lines > 0 ? fmt::format("\x1b[{}A\r\x1b[J", lines) : "";
}

} // namespace

std::string ProgressDisplay::Row::amount() const {
    const auto seconds = std::chrono::duration<double>(Clock::now() - started).count();
    const auto speed =
        util::human_size(static_cast<std::uint64_t>(static_cast<double>(bytes) / std::max(seconds, 0.1)));
    return total == 0
               ? fmt::format("{}, {}/s", util::human_size(bytes), speed)
               : fmt::format("{} of {}, {}/s", util::human_size(bytes), util::human_size(total), speed);
}

std::string ProgressDisplay::Row::bar(std::size_t columns) const {
    std::string status = bytes == 0 ? "..." : amount();
    if (total != 0) {
        const auto filled = static_cast<std::size_t>(std::min(bytes, total) * k_bar_width / total);
        status = fmt::format("[{:<{}}] {:>3}% of {}", std::string(filled, '='), k_bar_width,
                             std::min(bytes, total) * 100 / total, util::human_size(total));
    }
    const auto line =
        fmt::format("  {} {}", fit(label, std::max(columns, k_status_width + 12) - k_status_width), status);
    return std::string(first_columns(line, columns - 1)); // A line that wrapped could not be erased.
}

ProgressDisplay::ProgressDisplay() : m_is_terminal(is_capable_terminal(Stream::errors)) {}

ProgressDisplay::Id ProgressDisplay::begin(const std::string& label) {
    const std::scoped_lock lock(m_mutex);
    m_rows[m_next_id] = {util::printable(label), Clock::now(), Clock::now()};
    show("");
    return m_next_id++;
}

void ProgressDisplay::advance(Id id, std::uint64_t bytes, std::uint64_t total) {
    const std::scoped_lock lock(m_mutex);
    auto& row = m_rows.at(id);
    row.bytes = bytes;
    row.total = total;
    const auto now = Clock::now();
    if (m_is_terminal && now - m_drawn >= k_redraw_gap) {
        show("");
    } else if (!m_is_terminal && now - row.reported >= k_plain_gap) {
        row.reported = now;
        show(fmt::format("  {}: {}\n", row.label, row.amount()));
    }
}

void ProgressDisplay::end(Id id, const std::string& result) {
    const std::scoped_lock lock(m_mutex);
    const auto row = m_rows.extract(id);
    show(result.empty() ? "" : fmt::format("  {}: {}\n", row.mapped().label, result));
}

void ProgressDisplay::warn(const std::string& message) {
    const std::scoped_lock lock(m_mutex);
    show(warning_lines(message));
}

void ProgressDisplay::show(const std::string& lines) {
    if (!m_is_terminal) {
        print_to_errors(lines);
        return;
    }
    auto text = erasure_of(m_drawn_lines) + lines;
    m_drawn_lines = 0;
    const auto size = terminal_size();
    for (auto row = m_rows.begin(); row != m_rows.end() && m_drawn_lines + 1 < size.ws_row;
         ++row, ++m_drawn_lines) {
        text += row->second.bar(size.ws_col) + '\n';
    }
    m_drawn = Clock::now();
    m_eraser
        .reset(); // A terminal that is stopped blocks this write, and a signal must still end the program.
    print_to_errors(text);
    m_eraser.emplace(erasure_of(m_drawn_lines));
}

} // namespace mirror::tool
