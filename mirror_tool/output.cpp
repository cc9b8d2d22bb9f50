#include "output.hpp"

#include "mirror/util/error.hpp"
#include "mirror/util/json.hpp"
#include "mirror/util/utf8.hpp"

#include <fmt/core.h>

#include <csignal>
#include <cstdio>

namespace mirror::tool {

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
            widths[i] = std::max(widths[i], util::printable(row[i]).size());
        }
    }
    for (const auto& row : rows) {
        std::string line(indent);
        for (std::size_t i = 0; i < row.size(); ++i) {
            line += fmt::format("{:<{}}  ", util::printable(row[i]), widths[i]);
        }
        print_line(line.erase(line.find_last_not_of(' ') + 1));
    }
}

void print_to_errors(std::string_view bytes) {
    std::fwrite(bytes.data(), 1, bytes.size(), stderr);
}

void print_message(std::string_view text) {
    print_to_errors(fmt::format("mirror: {}\n", util::printable_message(text)));
}

void print_warning(std::string_view text) {
    print_message(fmt::format("warning: {}", text));
}

} // namespace mirror::tool
