#include "connection.hpp"

#include <boost/asio/execution/context.hpp>
#include <boost/asio/execution_context.hpp>
#include <boost/asio/query.hpp>
#include <boost/asio/steady_timer.hpp>

#include <deque>

namespace mirror::upstream {
namespace {

namespace asio = http::asio;
using Clock = std::chrono::steady_clock;

constexpr std::size_t k_most_idle = 32;
constexpr std::chrono::seconds k_longest_idle{30};

/// A service of the event loop, because its sockets must go before the loop does.
class Pool : public asio::execution_context::service {
public:
    using key_type = Pool;                        // NOLINT(readability-identifier-naming): Asio's name
    static inline asio::execution_context::id id; // NOLINT(readability-identifier-naming): Asio's name

    explicit Pool(asio::execution_context& context) : service(context) {}

    std::unique_ptr<Connection> take(const std::string& key) {
        // The timers do not fire while a BlockingRunner's loop is stopped.
        drop_expired();
        for (;;) {
            const auto found =
                std::ranges::find_if(m_idle, [&](const Idle& idle) { return idle.connection->key == key; });
            if (found == m_idle.end()) {
                return nullptr;
            }
            auto connection = std::move(found->connection);
            m_idle.erase(found);
            if (connection->stream.is_quiet()) {
                return connection;
            }
        }
    }

    void keep(std::unique_ptr<Connection> connection) {
        auto timer = std::make_unique<asio::steady_timer>(connection->executor, k_longest_idle);
        timer->async_wait([this](boost::system::error_code cancelled) {
            if (!cancelled) {
                drop_expired();
            }
        });
        m_idle.push_front({std::move(connection), std::move(timer)});
        m_idle.resize(std::min(m_idle.size(), k_most_idle));
    }

private:
    struct Idle {
        std::unique_ptr<Connection> connection;
        std::unique_ptr<asio::steady_timer> timer;
    };

    void drop_expired() {
        std::erase_if(m_idle, [now = Clock::now()](const Idle& idle) { return idle.timer->expiry() <= now; });
    }

    void shutdown() override { m_idle.clear(); }

    /// The newest first.
    std::deque<Idle> m_idle;
};

Pool& pool_of(const asio::any_io_executor& executor) {
    return asio::use_service<Pool>(asio::query(executor, asio::execution::context));
}

} // namespace

std::unique_ptr<Connection> take_idle(const asio::any_io_executor& executor, const std::string& key) {
    return pool_of(executor).take(key);
}

void keep_idle(std::unique_ptr<Connection> connection) {
    auto& pool = pool_of(connection->executor);
    pool.keep(std::move(connection));
}

} // namespace mirror::upstream
