#pragma once

#include "mirror/util/interruption.hpp"
#include "mirror/util/progress.hpp"

#include <chrono>
#include <map>
#include <mutex>

namespace mirror::tool {

/// Shows progress on standard error: bars on a terminal, and elsewhere a plain line now and then. Transfers
/// that belong together also get an overall total.
class ProgressDisplay : public util::Progress {
public:
    enum class Style { automatic, lines };

    explicit ProgressDisplay(Style style = Style::automatic);

    void expect(std::size_t transfers, std::uint64_t bytes) override;
    Id begin(const std::string& label, std::optional<std::uint64_t> expected) override;
    void advance(Id id, std::uint64_t bytes, std::uint64_t total) override;
    void end(Id id, const std::string& result) override;
    void warn(const std::string& message) override;

private:
    using Clock = std::chrono::steady_clock;

    /// Measures over the last few seconds.
    class Rate {
    public:
        void add(std::uint64_t bytes);
        double per_second() const;

    private:
        struct Sample {
            Clock::time_point time = Clock::now();
            std::uint64_t bytes = 0;
        };

        Sample m_older;
        Sample m_newer;
        std::uint64_t m_bytes = 0;
    };

    struct Row {
        std::string label;
        std::uint64_t bytes = 0;
        std::uint64_t total = 0;
        bool is_in_overall = false;
        Rate rate{};
        Clock::time_point reported = Clock::now();

        std::string amount() const;
        std::string bar(std::size_t columns) const;
    };

    /// Nothing unless several transfers belong together, and some are still to end.
    std::optional<Row> overall() const;
    /// Prints `lines` permanently, and redraws the bars under them.
    void show(const std::string& lines);

    bool m_has_bars;
    std::mutex m_mutex;
    std::map<Id, Row> m_rows;
    Id m_next_id = 0;

    /// Of the transfers that belong together: those that have ended, and the size of those still to begin.
    Row m_ended;
    std::uint64_t m_expected_bytes = 0;
    std::size_t m_expected_count = 0;
    std::size_t m_begun_count = 0;
    std::size_t m_ended_count = 0;
    std::size_t m_results = 0;

    std::size_t m_drawn_lines = 0;
    Clock::time_point m_drawn;
    std::optional<util::InterruptMessage> m_eraser;
};

} // namespace mirror::tool
