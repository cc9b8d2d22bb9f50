#include "mirror/net/http/server.hpp"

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

#include <algorithm>
#include <deque>
#include <future>
#include <thread>

namespace mirror::http {
namespace {

struct Listener {
    asio::ip::tcp::acceptor acceptor;
    Server::Handler handler;
    Endpoint endpoint{};
};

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
    explicit State(std::size_t count) : workers(count), slow_workers(count) {}

    void spawn(const asio::any_io_executor& executor, Task<> task) {
        asio::co_spawn(executor, std::move(task), [this](const std::exception_ptr& failure) {
            try {
                if (failure) {
                    std::rethrow_exception(failure);
                }
            } catch (const std::exception& error) {
                on_error(error);
            }
        });
    }

    Task<> accept_all(Listener& listener) {
        auto& acceptor = listener.acceptor;
        asio::steady_timer pause(acceptor.get_executor());
        boost::system::error_code error;
        for (std::size_t count = 0;; ++count) {
            auto& loop = loops[count % loops.size()];
            Socket socket(loop);
            co_await acceptor.async_accept(socket, asio::redirect_error(asio::use_awaitable, error));
            if (!error) {
                spawn(loop.get_executor(), listener.handler(std::move(socket)));
                continue;
            }
            if (!acceptor.is_open()) {
                co_return;
            }
            // Usually a lack of descriptors, which passes as connections end.
            on_error(util::Error("cannot accept a connection: " + error.message()));
            pause.expires_after(k_pause_after_failed_accept);
            co_await pause.async_wait(asio::redirect_error(asio::use_awaitable, error));
        }
    }

    Listener& add_listener(Handler handler) {
        return listeners.emplace_back(Listener{asio::ip::tcp::acceptor(loops.front()), std::move(handler)});
    }

    Endpoint open(Listener& listener) {
        listener.endpoint = listener.acceptor.local_endpoint();
        spawn(listener.acceptor.get_executor(), accept_all(listener));
        return listener.endpoint;
    }

    OnError on_error;
    std::deque<asio::io_context> loops;
    std::deque<Listener> listeners;
    asio::thread_pool workers;
    asio::thread_pool slow_workers;
    std::vector<std::jthread> threads;
};

Server::Server(std::size_t io_threads, OnError on_error, std::size_t workers)
    : m_state(std::make_unique<State>(workers)) {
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
    m_state->slow_workers.join();
    m_state->listeners.clear();
    // The first loop accepts, and so holds a socket of one of the others.
    while (!m_state->loops.empty()) {
        m_state->loops.pop_front();
    }
}

Endpoint Server::listen(const Endpoint& endpoint, Handler handler) {
    auto& listener = m_state->add_listener(std::move(handler));
    auto& acceptor = listener.acceptor;
    try {
        acceptor.open(endpoint.protocol());
        fcntl(acceptor.native_handle(), F_SETFD, FD_CLOEXEC);
        acceptor.set_option(Socket::reuse_address(true));
        if (endpoint.address().is_v6()) { // So that 0.0.0.0 and [::] can be given together.
            acceptor.set_option(asio::ip::v6_only(true));
        }
        acceptor.bind(endpoint);
        acceptor.listen();
    } catch (const boost::system::system_error& error) {
        throw listen_error(endpoint, error.code());
    }
    return m_state->open(listener);
}

Endpoint Server::adopt(util::File socket, Handler handler) {
    auto& listener = m_state->add_listener(std::move(handler));
    const auto option = [&](int name) {
        int value = 0;
        socklen_t size = sizeof(value);
        getsockopt(socket.descriptor(), SOL_SOCKET, name, &value, &size);
        return value;
    };
    if (option(SO_PROTOCOL) != IPPROTO_TCP || option(SO_ACCEPTCONN) == 0) {
        throw util::Error("a socket that was passed in is not a listening TCP socket",
                          "Give the socket unit ListenStream=PORT and Accept=no.");
    }
    const auto protocol = option(SO_DOMAIN) == AF_INET6 ? asio::ip::tcp::v6() : asio::ip::tcp::v4();
    fcntl(socket.descriptor(), F_SETFD, FD_CLOEXEC);
    listener.acceptor.assign(protocol, socket.release());
    return m_state->open(listener);
}

void Server::stop_listening(const Endpoint& endpoint) {
    asio::post(m_state->loops.front(), [this, endpoint] {
        for (auto& listener : m_state->listeners) {
            if (boost::system::error_code ignored; listener.endpoint == endpoint) {
                listener.acceptor.close(ignored);
            }
        }
    });
}

void Server::start() {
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

Task<> Server::offload_slow(const std::function<void()>& job) {
    return asio::co_spawn(m_state->slow_workers, run_job(job), asio::use_awaitable);
}

void Server::spawn(const asio::any_io_executor& executor, Task<> task) {
    m_state->spawn(executor, std::move(task));
}

bool Server::is_responsive(std::chrono::milliseconds timeout) {
    const auto deadline = std::chrono::steady_clock::now() + timeout;
    return std::ranges::all_of(m_state->loops, [&](auto& loop) {
        const auto turn = std::make_shared<std::promise<void>>();
        const auto taken = turn->get_future();
        asio::post(loop, [turn] { turn->set_value(); });
        return taken.wait_until(deadline) == std::future_status::ready;
    });
}

} // namespace mirror::http
