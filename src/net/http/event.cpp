#include "mirror/net/http/event.hpp"

#include <boost/asio/post.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/asio/use_awaitable.hpp>

namespace mirror::http {

/// On the list only while its coroutine lives, so nothing is ever posted to a loop that has gone.
class Event::Waiter : util::Immovable {
public:
    Waiter(Event& event, const asio::any_io_executor& executor)
        : timer(std::make_shared<asio::steady_timer>(executor)), m_event(event) {
        const std::scoped_lock lock(event.m_mutex);
        m_position = event.m_waiters.insert(event.m_waiters.end(), this);
    }

    ~Waiter() {
        const std::scoped_lock lock(m_event.m_mutex);
        m_event.m_waiters.erase(m_position);
    }

    void wake() {
        if (!std::exchange(m_is_woken, true)) {
            asio::post(timer->get_executor(), [timer = timer] { timer->cancel(); });
        }
    }

    const std::shared_ptr<asio::steady_timer> timer;

private:
    Event& m_event;
    std::list<Waiter*>::iterator m_position;
    bool m_is_woken = false;
};

std::uint64_t Event::count() {
    const std::scoped_lock lock(m_mutex);
    return m_count;
}

void Event::notify() {
    const std::scoped_lock lock(m_mutex);
    ++m_count;
    for (auto* waiter : m_waiters) {
        waiter->wake();
    }
}

Task<> Event::wait(std::uint64_t seen, std::chrono::milliseconds longest) {
    const auto executor = co_await asio::this_coro::executor;
    const Waiter waiter(*this, executor);
    if (count() == seen) {
        // A loop has one thread, so a wake-up cannot run before this waits.
        waiter.timer->expires_after(longest);
        boost::system::error_code woken;
        co_await waiter.timer->async_wait(asio::redirect_error(asio::use_awaitable, woken));
    }
}

Task<> Semaphore::Ticket::wait() {
    for (auto ended = m_turns.m_ended.count(); m_number >= ended + m_turns.m_limit;
         ended = m_turns.m_ended.count()) {
        co_await m_turns.m_ended.wait(ended);
    }
}

} // namespace mirror::http
