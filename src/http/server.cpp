#include "mirror/http/server.hpp"

#include "mirror/util/error.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <fmt/core.h>

#include <fcntl.h>

#include <deque>
#include <thread>

namespace mirror::http {
namespace {

using Acceptor = asio::ip::tcp::acceptor;

/// Workers mostly wait for the disk or for git, so there are more of them than cores.
constexpr std::size_t k_workers = 16;
constexpr std::chrono::milliseconds k_pause_after_failed_accept{200};

util::Error listen_error(const Endpoint& endpoint, const boost::system::error_code& error) {
    std::string remedy = "Give --listen an address of this machine.";
    if (error == asio::error::address_in_use) {
        remedy = "Stop the program that is using that port, or choose another with --listen ADDR:PORT.";
    } else if (error == asio::error::access_denied) {
        remedy = "Ports below 1024 need root; choose a higher one with --listen ADDR:PORT.";
    }
    return util::Error(fmt::format("cannot listen on {}: {}", to_string(endpoint), error.message()), remedy);
}

Task<> run_job(const std::function<void()>& job) {
    job();
    co_return;
}

} // namespace

struct Server::State {
    void spawn(asio::io_context& loop, Task<> task) {
        asio::co_spawn(loop, std::move(task), [this](const std::exception_ptr& failure) {
            try {
                if (failure) {
                    std::rethrow_exception(failure);
                }
            } catch (const std::exception& error) {
                on_error(error);
            }
        });
    }

    Task<> accept_all(Acceptor& acceptor) {
        asio::steady_timer pause(acceptor.get_executor());
        boost::system::error_code error;
        for (std::size_t count = 0;; ++count) {
            auto& loop = loops[count % loops.size()];
            Socket socket(loop);
            co_await acceptor.async_accept(socket, asio::redirect_error(asio::use_awaitable, error));
            if (!error) {
                spawn(loop, handler(std::move(socket)));
                continue;
            }
            // Usually a lack of descriptors, which passes as connections end.
            on_error(util::Error("cannot accept a connection: " + error.message()));
            pause.expires_after(k_pause_after_failed_accept);
            co_await pause.async_wait(asio::redirect_error(asio::use_awaitable, error));
        }
    }

    Handler handler;
    OnError on_error;
    std::deque<asio::io_context> loops;
    std::deque<Acceptor> acceptors;
    asio::thread_pool workers{k_workers};
    std::vector<std::jthread> threads;
};

Server::Server(std::size_t io_threads, Handler handler, OnError on_error)
    : m_state(std::make_unique<State>()) {
    m_state->handler = std::move(handler);
    m_state->on_error = std::move(on_error);
    for (std::size_t i = 0; i < io_threads; ++i) {
        m_state->loops.emplace_back(1);
    }
}

Server::~Server() {
    // Workers use the frames of waiting coroutines, so they must end before the loops that own those frames.
    for (auto& loop : m_state->loops) {
        loop.stop();
    }
    m_state->threads.clear();
    m_state->workers.join();
    m_state->acceptors.clear();
    // The first loop accepts, and so holds a socket of one of the others.
    while (!m_state->loops.empty()) {
        m_state->loops.pop_front();
    }
}

Endpoint Server::listen(const Endpoint& endpoint) {
    auto& acceptor = m_state->acceptors.emplace_back(m_state->loops.front());
    try {
        acceptor.open(endpoint.protocol());
        fcntl(acceptor.native_handle(), F_SETFD, FD_CLOEXEC);
        acceptor.set_option(Acceptor::reuse_address(true));
        if (endpoint.address().is_v6()) { // So that 0.0.0.0 and [::] can be given together.
            acceptor.set_option(asio::ip::v6_only(true));
        }
        acceptor.bind(endpoint);
        acceptor.listen();
    } catch (const boost::system::system_error& error) {
        throw listen_error(endpoint, error.code());
    }
    return acceptor.local_endpoint();
}

void Server::start() {
    for (auto& acceptor : m_state->acceptors) {
        m_state->spawn(m_state->loops.front(), m_state->accept_all(acceptor));
    }
    for (auto& loop : m_state->loops) {
        m_state->threads.emplace_back([&loop] {
            const auto keep_running = asio::make_work_guard(loop);
            loop.run();
        });
    }
}

Task<> Server::offload(const std::function<void()>& job) {
    return asio::co_spawn(m_state->workers, run_job(job), asio::use_awaitable);
}

std::string to_string(const Endpoint& endpoint) {
    const auto address = endpoint.address().to_string();
    return endpoint.address().is_v6() ? fmt::format("[{}]:{}", address, endpoint.port())
                                      : fmt::format("{}:{}", address, endpoint.port());
}

} // namespace mirror::http
