#pragma once

#include "mirror/util/interruption.hpp"
#include "mirror/util/progress.hpp"

#include <chrono>
#include <map>
#include <mutex>
#include <optional>

namespace mirror::tool {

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

    /// Prints lasting `lines`, and redraws the bars under them.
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
