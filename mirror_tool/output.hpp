#pragma once

#include "mirror/util/error.hpp"
#include "mirror/util/text.hpp"

namespace boost::json {
class object;
}

namespace mirror::tool {

enum class Stream { output, errors };
enum class Tone { good, warning, error, heading };

/// True if the stream is a terminal that can do more than print lines.
bool is_capable_terminal(Stream stream);
/// The text in colour, if the stream is such a terminal and NO_COLOR is unset or empty. Print it with
/// `print_bytes` or `print_to_errors`, since the others escape it.
std::string paint(Tone tone, std::string_view text, Stream stream);

/// To standard output, exactly. Not for text that others wrote.
void print_bytes(std::string_view bytes);
/// To standard output, with control characters escaped and a line break added.
void print_line(std::string_view text = {});
/// The same, after a label in colour.
void print_labelled(Tone tone, std::string_view label, std::string_view text);
void print_json(const boost::json::object& object);
/// The same for JSON that is serialised already.
void print_json_text(std::string_view json);
/// Lines up the columns.
void print_table(const std::vector<util::Strings>& rows, std::string_view indent = {});

/// To standard error, exactly. A failure is ignored, as there is nowhere to report it.
void print_to_errors(std::string_view bytes);
/// To standard error, after "mirror: ".
void print_message(std::string_view text);
void print_warning(std::string_view text);
void print_error(std::string_view text);
/// What `print_warning` prints.
std::string warning_lines(std::string_view text);

/// Prints a failure that the command can go on without.
void warn_of(const util::Error& error);

} // namespace mirror::tool
