#include "output.hpp"

#include "mirror/util/environment.hpp"
#include "mirror/util/interruption.hpp"
#include "mirror/util/json.hpp"
#include "mirror/util/utf8.hpp"

#include <fmt/core.h>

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

/// The longest suffix that fits.
std::string_view last_columns(std::string_view text, std::size_t columns) {
    for (auto used = columns_of(text); used > columns;) {
        used -= take_character(text);
    }
    return text;
}

} // namespace

bool is_capable_terminal(Stream stream) {
    return isatty(stream == Stream::output ? STDOUT_FILENO : STDERR_FILENO) == 1 &&
           util::Environment::current().get("TERM") != "dumb";
}

void print_to_errors(std::string_view bytes) {
    util::halt_if_interrupted(); // Failures that an interruption causes are not worth printing.
    std::fwrite(bytes.data(), 1, bytes.size(), stderr);
}

std::string warning_lines(std::string_view text) {
    return fmt::format("mirror: {} {}\n", paint(Tone::warning, "warning:", Stream::errors),
                       util::printable_message(text));
}

std::string fit_label(const std::string& label, std::size_t columns) {
    return pad_to(columns_of(label) <= columns ? label
                                               : "..." + std::string(last_columns(label, columns - 3)),
                  columns);
}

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

} // namespace mirror::tool
