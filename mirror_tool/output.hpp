#pragma once

#include "mirror/util/error.hpp"
#include "mirror/util/interruption.hpp"
#include "mirror/util/progress.hpp"
#include "mirror/util/text.hpp"

#include <chrono>
#include <map>
#include <mutex>
#include <optional>

namespace boost::json {
class object;
}

namespace mirror::tool {

enum class Stream { output, errors };
enum class Tone { good, warning, error, heading };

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

/// These write to standard error, after "mirror: ".
void print_message(std::string_view text);
void print_warning(std::string_view text);
void print_error(std::string_view text);
/// Prints the error as a warning.
void warn_of(const util::Error& error);

/// Shows progress on standard error: bars on a terminal, and elsewhere a plain line now and then.
class ProgressDisplay : public util::Progress {
public:
    ProgressDisplay();

    Id begin(const std::string& label) override;
    void advance(Id id, std::uint64_t bytes, std::uint64_t total) override;
    void end(Id id, const std::string& result) override;
    void warn(const std::string& message) override;

private:
    using Clock = std::chrono::steady_clock;

    struct Row {
        std::string label;
        Clock::time_point started;
        Clock::time_point reported;
        std::uint64_t bytes = 0;
        std::uint64_t total = 0;

        std::string amount() const;
        std::string bar(std::size_t columns) const;
    };

    /// Prints `lines` permanently, and redraws the bars under them.
    void show(const std::string& lines);

    bool m_is_terminal;
    std::mutex m_mutex;
    std::map<Id, Row> m_rows;
    Id m_next_id = 0;
    std::size_t m_drawn_lines = 0;
    Clock::time_point m_drawn;
    std::optional<util::InterruptMessage> m_eraser;
};

} // namespace mirror::tool
