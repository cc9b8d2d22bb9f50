#include "mirror/util/jobs.hpp"

#include "mirror/util/error.hpp"

#include <algorithm>
#include <atomic>
#include <thread>

namespace mirror::util {

void throw_if_stopped(const std::stop_token& stop) {
    if (stop.stop_requested()) {
        throw Error("stopped", {}, Error::Kind::local);
    }
}

void sleep_for(std::chrono::milliseconds duration, const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, stop, duration, [] { return false; });
}

void pause(std::chrono::milliseconds duration, const std::stop_token& stop) {
    sleep_for(duration, stop);
    throw_if_stopped(stop);
}

void Jobs::for_each(std::size_t count, const std::function<void(std::size_t)>& job, Weight weight) {
    const auto share = weight == Weight::light ? 1 : m_light_per_turn;
    std::atomic<std::size_t> next = 0;
    const auto worker = [&] {
        for (auto index = next++; index < count; index = next++) {
            wait_for_turn(share);
            guarded([&] { job(index); });
            end_turn(share);
        }
    };
    side_by_side(
        std::vector<std::function<void()>>(std::min(count, m_limit * m_light_per_turn / share), worker));
}

void Jobs::side_by_side(const std::vector<std::function<void()>>& lanes) {
    {
        std::vector<std::jthread> threads;
        threads.reserve(lanes.size());
        for (const auto& lane : lanes) {
            threads.emplace_back([&] { guarded(lane); });
        }
    }
    const std::scoped_lock lock(m_mutex);
    if (m_failure) {
        std::rethrow_exception(m_failure);
    }
}

void Jobs::guarded(const std::function<void()>& work) {
    try {
        if (!m_stop.stop_requested()) {
            work();
        }
    } catch (...) {
        const std::scoped_lock lock(m_mutex);
        if (m_stop.request_stop()) {
            m_failure = std::current_exception();
        }
    }
}

void Jobs::wait_for_turn(std::size_t share) {
    std::unique_lock lock(m_mutex);
    const auto turn = m_turns_asked += share;
    m_turn_ended.wait(lock, [&] { return turn <= m_turns_ended + m_limit * m_light_per_turn; });
}

void Jobs::end_turn(std::size_t share) {
    const std::scoped_lock lock(m_mutex);
    m_turns_ended += share;
    m_turn_ended.notify_all();
}

std::optional<std::chrono::milliseconds> retry_delay(int failures, bool has_worked) {
    if (const int most_failures = has_worked ? 8 : 6; failures >= most_failures) {
        return std::nullopt;
    }
    return std::chrono::milliseconds(100) * (1 << failures);
}

void Retrier::run(const std::function<void()>& attempt) {
    for (m_failures = 0;;) {
        try {
            attempt();
            return;
        } catch (const Error& error) {
            auto delay = retry_delay(++m_failures, m_has_worked);
            if (error.kind() != Error::Kind::transient || !delay) {
                throw;
            }
            if (const auto* busy = dynamic_cast<const Busy*>(&error)) {
                if (!m_may_wait) {
                    throw;
                }
                delay = std::max<std::chrono::milliseconds>(busy->wait, *delay);
            }
            m_on_retry(error);
            pause(*delay, m_stop);
        }
    }
}

} // namespace mirror::util
