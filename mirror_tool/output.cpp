#include "output.hpp"

#include "mirror/util/environment.hpp"
#include "mirror/util/json.hpp"
#include "mirror/util/utf8.hpp"

#include <fmt/core.h>

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <csignal>
#include <cstdint>
#include <cstdio>

namespace mirror::tool {
namespace {

struct WidthRange {
    std::uint32_t first;
    std::uint32_t last;
    std::size_t columns;
};

/// Whole blocks of Unicode. The first range that contains a character gives its width.
constexpr std::array k_width_ranges = std::to_array<WidthRange>({
    {0x0300, 0x036f, 0},   // Combining accents
    {0x200b, 0x200d, 0},   // Spaces and joiners of no width
    {0x3099, 0x309a, 0},   // Combining marks of kana
    {0xfe00, 0xfe0f, 0},   // Variation selectors
    {0x1100, 0x115f, 2},   // Hangul's first consonants
    {0x2e80, 0xa4cf, 2},   // CJK radicals, punctuation, kana and ideographs; Yi
    {0xac00, 0xd7a3, 2},   // Hangul
    {0xf900, 0xfaff, 2},   // Compatibility ideographs
    {0xfe30, 0xfe6f, 2},   // Compatibility forms
    {0xff01, 0xff60, 2},   // Full-width forms
    {0xffe0, 0xffe6, 2},   // Full-width signs
    {0x1f300, 0x1f64f, 2}, // Emoji
    {0x1f680, 0x1f6ff, 2}, // Emoji of transport
    {0x1f900, 0x1faff, 2}, // Later emoji
    {0x20000, 0x3fffd, 2}, // Rare ideographs
});

/// Removes the first character, and returns its width.
std::size_t take_character(std::string_view& text) {
    const auto lead = static_cast<unsigned char>(text[0]);
    const auto ones = static_cast<std::size_t>(std::countl_one(lead));
    const auto length = std::clamp<std::size_t>(ones, 1, text.size());
    std::uint32_t code = lead & (0x7fU >> ones);
    for (const char c : text.substr(1, length - 1)) {
        code = (code << 6U) | (static_cast<unsigned char>(c) & 0x3fU);
    }
    text.remove_prefix(length);
    for (const auto& range : k_width_ranges) {
        if (code >= range.first && code <= range.last) {
            return range.columns;
        }
    }
    return 1;
}

/// The width of valid UTF-8 on a terminal: CJK characters and emoji take two columns, and combining marks
/// none. wcwidth is not used because it needs a locale, which a static program may not find.
std::size_t columns_of(std::string_view text) {
    std::size_t columns = 0;
    while (!text.empty()) {
        columns += take_character(text);
    }
    return columns;
}

std::string pad_to(std::string_view text, std::size_t columns) {
    return std::string(text).append(columns - std::min(columns, columns_of(text)), ' ');
}

/// The longest prefix that fits.
std::string_view first_columns(std::string_view text, std::size_t columns) {
    std::size_t used = 0;
    for (auto rest = text; !rest.empty();) {
        const auto length = text.size() - rest.size();
        if (used += take_character(rest); used > columns) {
            return text.substr(0, length);
        }
    }
    return text;
}

/// The longest suffix that fits.
std::string_view last_columns(std::string_view text, std::size_t columns) {
    for (auto used = columns_of(text); used > columns;) {
        used -= take_character(text);
    }
    return text;
}

/// True if the stream is a terminal that takes escape sequences.
bool is_capable_terminal(Stream stream) {
    return isatty(stream == Stream::output ? STDOUT_FILENO : STDERR_FILENO) == 1 &&
           util::Environment::current().get("TERM") != "dumb";
}

/// A failure is ignored, as there is nowhere to report it.
void print_to_errors(std::string_view bytes) {
    util::halt_if_interrupted(); // Failures that an interruption causes are not worth printing.
    std::fwrite(bytes.data(), 1, bytes.size(), stderr);
}

std::string warning_lines(std::string_view text) {
    return fmt::format("mirror: {} {}\n", paint(Tone::warning, "warning:", Stream::errors),
                       util::printable_message(text));
}

constexpr std::chrono::milliseconds k_redraw_interval{100};
constexpr std::chrono::seconds k_plain_line_interval{10};
constexpr std::size_t k_bar_width = 20;
/// The width of a bar with its figures.
constexpr std::size_t k_status_width = 48;

winsize terminal_size() {
    winsize size{};
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 && size.ws_row > 0
               ? size
               : winsize{24, 80, 0, 0};
}

/// Pads or truncates a label. It keeps the end, where a URL has its file name.
std::string fit(const std::string& label, std::size_t width) {
    return pad_to(columns_of(label) <= width ? label : "..." + std::string(last_columns(label, width - 3)),
                  width);
}

/// The escape sequence that moves up that many lines, and erases to the end of the screen.
std::string erase_lines(std::size_t lines) {
    return lines > 0 ? fmt::format("\x1b[{}A\r\x1b[J", lines) : "";
}

} // namespace

std::string paint(Tone tone, std::string_view text, Stream stream) {
    constexpr std::array k_codes = {"32", "1;33", "1;31", "1"}; // In the order of Tone.
    if (!is_capable_terminal(stream) || !util::Environment::current().get("NO_COLOR").empty()) {
        return std::string(text);
    }
    return fmt::format("\x1b[{}m{}\x1b[0m", k_codes.at(static_cast<std::size_t>(tone)), text);
}

void print_bytes(std::string_view bytes) {
    if (std::fwrite(bytes.data(), 1, bytes.size(), stdout) != bytes.size() || std::fflush(stdout) != 0) {
        if (errno == EPIPE) { // The reader, such as `head`, has gone. Die of SIGPIPE as other tools do.
            std::signal(SIGPIPE, SIG_DFL);
            std::raise(SIGPIPE);
        }
        util::throw_system_error("write to standard output");
    }
}

void print_line(std::string_view text) {
    print_bytes(util::printable_lines(text) + '\n');
}

void print_labelled(Tone tone, std::string_view label, std::string_view text) {
    print_bytes(fmt::format("{} {}\n", paint(tone, label, Stream::output), util::printable_lines(text)));
}

void print_json(const boost::json::object& object) {
    print_json_text(util::pretty_json(object));
}

void print_json_text(std::string_view json) {
    print_bytes(util::printable_json(json));
}

void print_table(const std::vector<util::Strings>& rows, std::string_view indent) {
    std::vector<std::size_t> widths;
    for (const auto& row : rows) {
        widths.resize(std::max(widths.size(), row.size()));
        for (std::size_t i = 0; i < row.size(); ++i) {
            widths[i] = std::max(widths[i], columns_of(util::printable(row[i])));
        }
    }
    for (const auto& row : rows) {
        std::string line(indent);
        for (std::size_t i = 0; i < row.size(); ++i) {
            line += pad_to(util::printable(row[i]), widths[i] + 2);
        }
        print_line(line.erase(line.find_last_not_of(' ') + 1));
    }
}

void print_message(std::string_view text) {
    print_to_errors(fmt::format("mirror: {}\n", util::printable_message(text)));
}

void print_warning(std::string_view text) {
    print_to_errors(warning_lines(text));
}

void print_error(std::string_view text) {
    print_to_errors(fmt::format("mirror: {} {}\n", paint(Tone::error, "error:", Stream::errors),
                                util::printable_message(text)));
}

void warn_of(const util::Error& error) {
    print_warning(util::describe(error));
}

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
    if (m_is_terminal && now - m_drawn >= k_redraw_interval) {
        show("");
    } else if (!m_is_terminal && now - row.reported >= k_plain_line_interval) {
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
    auto text = erase_lines(m_drawn_lines) + lines;
    m_drawn_lines = 0;
    const auto size = terminal_size();
    for (auto row = m_rows.begin(); row != m_rows.end() && m_drawn_lines + 1 < size.ws_row;
         ++row, ++m_drawn_lines) {
        text += row->second.bar(size.ws_col) + '\n';
    }
    m_drawn = Clock::now();
    // A stopped terminal blocks this write, and a signal must still end the program.
    m_eraser.reset();
    print_to_errors(text);
    m_eraser.emplace(erase_lines(m_drawn_lines));
}

} // namespace mirror::tool
