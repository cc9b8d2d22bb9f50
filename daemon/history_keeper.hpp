#pragma once

#include "log.hpp"
#include "mirror/serve/admin/history.hpp"
#include "mirror/util/jobs.hpp"

#include <thread>
#include <utility>

namespace mirror::daemon {

/// Loads the traffic history, and saves it from a thread of its own, now and then and at the end.
class HistoryKeeper {
public:
    /// With no store, the history stays in memory.
    HistoryKeeper(admin::History& history, const store::Layout* store, Log& log)
        : m_history(history), m_log(log) {
        if (store != nullptr) {
            m_file.emplace(*store, [&log](const util::Error& error) { log.problem(util::describe(error)); });
            attempt("read", [this] { m_history.load(*m_file); });
        }
        m_thread = std::jthread([this](const std::stop_token& stop) { keep(stop); });
    }

private:
    void keep(const std::stop_token& stop) {
        constexpr std::chrono::seconds k_interval{5};
        for (bool is_last = false; !is_last;) {
            util::sleep_for(k_interval, stop);
            is_last = stop.stop_requested();
            attempt("saved", [this] { m_file ? m_history.save(*m_file) : m_history.collect(); });
        }
    }

    /// Warns once for a run of failures.
    void attempt(const std::string& done, const std::function<void()>& work) {
        try {
            work();
            m_is_failing = false;
        } catch (const std::exception& error) {
            if (!std::exchange(m_is_failing, true)) {
                m_log.problem("the traffic history cannot be " + done + ": " + util::describe(error));
            }
        }
    }

    admin::History& m_history;
    Log& m_log;
    std::optional<store::TrafficFile> m_file;
    bool m_is_failing = false;
    std::jthread m_thread; ///< Last, so that it finishes saving before the others are destroyed.
};

} // namespace mirror::daemon
