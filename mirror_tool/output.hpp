#pragma once

#include "mirror/util/error.hpp"
#include "mirror/util/text.hpp"

namespace boost::json {
class object;
}

namespace mirror::tool {

enum class Stream { output, errors };
enum class Tone { good, warning, error, heading };

/// True if the stream is a terminal that takes escape sequences.
bool is_capable_terminal(Stream stream);
/// Pads or truncates a label to that many of a terminal's columns. It keeps the end, where a URL has its file
/// name.
std::string fit_label(const std::string& label, std::size_t columns);
/// The longest prefix that fits.
std::string_view first_columns(std::string_view text, std::size_t columns);

/// The text in colour, if the stream is a terminal that can show it and NO_COLOR is unset or empty. Print it
/// with `print_bytes`, since the other functions escape it.
std::string paint(Tone tone, std::string_view text, Stream stream);

/// Writes to standard output without escaping, so it is not for untrusted text.
void print_bytes(std::string_view bytes);
/// Writes to standard output, with control characters escaped and a line break added.
void print_line(std::string_view text = {});
/// The same, after a label in colour.
void print_labelled(Tone tone, std::string_view label, std::string_view text);
void print_json(const boost::json::object& object);
/// The same for JSON that is serialised already.
void print_json_text(std::string_view json);
/// Lines up the columns.
void print_table(const std::vector<util::Strings>& rows, std::string_view indent = {});

/// Writes to standard error without escaping. A failure is ignored, as there is nowhere to report it.
void print_to_errors(std::string_view bytes);
/// What `print_warning` prints.
std::string warning_lines(std::string_view text);

/// These write to standard error, after "mirror: ".
void print_message(std::string_view text);
void print_warning(std::string_view text);
void print_error(std::string_view text);
/// Prints the error as a warning.
void warn_of(const util::Error& error);

} // namespace mirror::tool
