#include "progress_display.hpp"

#include "mirror/util/chunks.hpp"
#include "output.hpp"

#include <fmt/core.h>

#include <sys/ioctl.h>
#include <unistd.h>

namespace mirror::tool {
namespace {

constexpr std::chrono::milliseconds k_redraw_interval{100};
constexpr std::chrono::seconds k_plain_line_interval{10};
constexpr std::size_t k_most_results = 200;

winsize terminal_size() {
    winsize size{};
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 && size.ws_row > 0
               ? size
               : winsize{24, 80, 0, 0};
}

/// The escape sequence that moves up that many lines, and erases to the end of the screen.
std::string erase_lines(std::size_t lines) {
    return lines > 0 ? fmt::format("\x1b[{}A\r\x1b[J", lines) : "";
}

/// Such as "12.0 MiB/s, 3m05s left".
std::string describe_pace(double per_second, std::uint64_t bytes, std::uint64_t total) {
    auto text = util::human_size(static_cast<std::uint64_t>(per_second)) + "/s";
    if (total < bytes || total == 0 || per_second < 1) {
        return text;
    }
    const auto seconds = static_cast<std::uint64_t>(static_cast<double>(total - bytes) / per_second);
    return text + (seconds < 60     ? fmt::format(", {}s left", seconds)
                   : seconds < 3600 ? fmt::format(", {}m{:02}s left", seconds / 60, seconds % 60)
                                    : fmt::format(", {}h{:02}m left", seconds / 3600, seconds / 60 % 60));
}

} // namespace

void ProgressDisplay::Rate::add(std::uint64_t bytes) {
    constexpr std::chrono::seconds k_window{5};
    if (const auto now = Clock::now(); m_bytes == 0) { // Time counts from the first byte.
        m_older = m_newer = {now, 0};
    } else if (now - m_newer.time >= k_window) {
        m_older = std::exchange(m_newer, {now, m_bytes});
    }
    m_bytes += bytes;
}

double ProgressDisplay::Rate::per_second() const {
    const auto seconds = std::chrono::duration<double>(Clock::now() - m_older.time).count();
    return static_cast<double>(m_bytes - m_older.bytes) / std::max(seconds, 0.1);
}

std::string ProgressDisplay::Row::amount() const {
    return fmt::format("{}{}, {}", util::human_size(bytes),
                       total == 0 ? "" : " of " + util::human_size(total),
                       describe_pace(rate.per_second(), bytes, total));
}

std::string ProgressDisplay::Row::bar(std::size_t columns) const {
    constexpr std::size_t k_figures_width = 48;
    constexpr std::size_t k_narrowest_label = 12;
    const std::size_t width = columns >= 110 ? 20 : columns >= 80 ? 6 : 0;
    std::string status = bytes == 0 ? "..." : amount();
    if (total != 0) {
        const auto share = static_cast<double>(std::min(bytes, total)) / static_cast<double>(total);
        const std::string filled(static_cast<std::size_t>(share * static_cast<double>(width)), '=');
        status = fmt::format("{}{:>3}% of {}, {}", width > 0 ? fmt::format("[{:<{}}] ", filled, width) : "",
                             static_cast<int>(share * 100), util::human_size(total),
                             describe_pace(rate.per_second(), bytes, total));
    }
    const auto taken = k_figures_width + width;
    const auto line = fmt::format(
        "  {} {}", fit_label(label, std::max(columns, taken + k_narrowest_label) - taken), status);
    return std::string(first_columns(line, columns - 1)); // A line that wrapped could not be erased.
}

ProgressDisplay::ProgressDisplay(Style style)
    : m_has_bars(style == Style::automatic && is_capable_terminal(Stream::errors)) {}

void ProgressDisplay::expect(std::size_t transfers, std::uint64_t bytes) {
    const std::scoped_lock lock(m_mutex);
    m_expected_count += transfers;
    m_expected_bytes += bytes;
}

ProgressDisplay::Id ProgressDisplay::begin(const std::string& label, std::optional<std::uint64_t> expected) {
    const std::scoped_lock lock(m_mutex);
    m_rows.emplace(m_next_id, Row{util::printable(label), 0, expected.value_or(0), expected.has_value()});
    if (expected) {
        m_expected_bytes -= std::min(m_expected_bytes, *expected);
        m_expected_count = std::max(m_expected_count, ++m_begun_count);
    }
    if (m_results < k_most_results || Clock::now() - m_drawn >= k_redraw_interval) {
        show("");
    }
    return m_next_id++;
}

void ProgressDisplay::advance(Id id, std::uint64_t bytes, std::uint64_t total) {
    const std::scoped_lock lock(m_mutex);
    auto& row = m_rows.at(id);
    // A leap at the start is what an earlier attempt has left, and says nothing of the rate.
    const bool is_moved = bytes > row.bytes && (row.bytes > 0 || bytes <= util::k_chunk_size);
    row.rate.add(is_moved ? bytes - row.bytes : 0);
    m_ended.rate.add(is_moved && row.is_in_overall ? bytes - row.bytes : 0);
    row.bytes = bytes;
    row.total = total;

    const auto now = Clock::now();
    const auto report = [&](const Row& shown, Clock::time_point& reported) {
        reported = now;
        show(fmt::format("  {}: {}\n", shown.label, shown.amount()));
    };
    if (m_has_bars) {
        if (now - m_drawn >= k_redraw_interval) {
            show("");
        }
        return;
    }
    if (now - row.reported >= k_plain_line_interval) {
        report(row, row.reported);
    }
    if (const auto all = now - m_ended.reported >= k_plain_line_interval ? overall() : std::nullopt) {
        report(*all, m_ended.reported);
    }
}

void ProgressDisplay::end(Id id, const std::string& result) {
    const std::scoped_lock lock(m_mutex);
    const auto row = std::move(m_rows.extract(id).mapped());
    auto lines = result.empty() ? "" : fmt::format("  {}: {}\n", row.label, result);
    if (row.is_in_overall) {
        m_ended.bytes += row.bytes;
        ++m_ended_count;
        if (!result.empty() && ++m_results > k_most_results) {
            lines.clear();
        }
        if (m_ended_count == m_expected_count && m_results > k_most_results) {
            lines = fmt::format("  and {} more\n", std::exchange(m_results, k_most_results) - k_most_results);
        }
    }
    if (!lines.empty() || !row.is_in_overall || m_rows.empty() || m_results < k_most_results) {
        show(lines);
    }
}

void ProgressDisplay::warn(const std::string& message) {
    const std::scoped_lock lock(m_mutex);
    show(warning_lines(message));
}

std::optional<ProgressDisplay::Row> ProgressDisplay::overall() const {
    if (m_expected_count < 2 || m_ended_count == m_expected_count) {
        return std::nullopt;
    }
    auto all = m_ended;
    all.label = fmt::format("in all, {} of {} done", m_ended_count, m_expected_count);
    all.total = all.bytes + m_expected_bytes;
    for (const auto& [id, row] : m_rows) {
        all.bytes += row.is_in_overall ? row.bytes : 0;
        all.total += row.is_in_overall ? std::max(row.total, row.bytes) : 0;
    }
    // Where no sizes were announced, those of the transfers that have begun stand for the rest.
    if (m_expected_bytes == 0 && m_begun_count > 0) {
        all.total += all.total / m_begun_count * (m_expected_count - m_begun_count);
    }
    return all;
}

void ProgressDisplay::show(const std::string& lines) {
    if (!m_has_bars) {
        print_to_errors(lines);
        return;
    }
    auto text = erase_lines(m_drawn_lines) + lines;
    const auto size = terminal_size();
    const auto all = m_rows.empty() ? std::nullopt : overall();
    m_drawn_lines = all ? 1 : 0;
    for (auto row = m_rows.begin(); row != m_rows.end() && m_drawn_lines + 1 < size.ws_row;
         ++row, ++m_drawn_lines) {
        text += row->second.bar(size.ws_col) + '\n';
    }
    text += all ? all->bar(size.ws_col) + '\n' : "";
    m_drawn = Clock::now();
    // A stopped terminal blocks this write, and a signal must still end the program.
    m_eraser.reset();
    print_to_errors(text);
    m_eraser.emplace(erase_lines(m_drawn_lines));
}

} // namespace mirror::tool
