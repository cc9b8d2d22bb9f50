#include "output.hpp"

#include "columns.hpp"
#include "mirror/util/environment.hpp"
#include "mirror/util/error.hpp"
#include "mirror/util/interruption.hpp"
#include "mirror/util/json.hpp"
#include "mirror/util/utf8.hpp"

#include <fmt/core.h>

#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>

namespace mirror::tool {

bool is_capable_terminal(Stream stream) {
    return isatty(stream == Stream::output ? STDOUT_FILENO : STDERR_FILENO) == 1 &&
           util::Environment::current().get("TERM") != "dumb";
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
        if (errno == EPIPE) { // The reader has seen enough, as `head` does, so end as other tools do.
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

void print_to_errors(std::string_view bytes) {
    util::halt_if_interrupted(); // What fails from then on is no news.
    std::fwrite(bytes.data(), 1, bytes.size(), stderr);
}

void print_message(std::string_view text) {
    print_to_errors(fmt::format("mirror: {}\n", util::printable_message(text)));
}

std::string warning_lines(std::string_view text) {
    return fmt::format("mirror: {} {}\n", paint(Tone::warning, "warning:", Stream::errors),
                       util::printable_message(text));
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
