#pragma once

#include "fake_upstream.hpp"
#include "mirror/net/http/blocking.hpp"
#include "mirror/net/http/endpoint.hpp"
#include "mirror/serve/session.hpp"
#include "mirror/store/scratch.hpp"
#include "mirror/util/folder.hpp"
#include "test.hpp"

namespace mirror::test {

/// A store, and a daemon on loopback whose upstream is a fake.
class DaemonFixture {
public:
    struct Got {
        http::Response head;
        std::string body;
    };

    /// Call `stop` before anything that the mode uses goes.
    void
    serve(const serve::Holdings& holdings,
          const std::function<std::unique_ptr<serve::Mode>(std::shared_ptr<serve::Handlers>)>& make_mode) {
        const auto handlers = std::make_shared<serve::Handlers>(
            holdings, scratch.path(), serve::UploadPack(*server, scratch.path(), fail_on_warning), nullptr);
        auto configuration = std::make_shared<const serve::Configuration>(
            serve::Configuration{std::make_shared<serve::Dispatcher>(*server, handlers, make_mode(handlers)),
                                 nullptr, [](const auto&, const auto&) { return std::nullopt; }});
        auto& services = m_services.emplace_back(
            serve::Services{*server, traffic, [configuration] { return configuration; }, [](const auto&) {},
                            [](const auto&) {}, on_problem});
        const auto address =
            server->listen({http::asio::ip::address_v4::loopback(), 0}, [&services](http::Socket socket) {
                return serve::serve_connection(std::move(socket), serve::Port::proxy, services);
            });
        util::Environment environment;
        environment.set("http_proxy", http::to_string(address));
        m_client = upstream::make_client(upstream::Settings::for_user(environment));
        if (m_services.size() == 1) {
            server->start();
        }
    }

    void stop() { server.reset(); }

    /// Asks the latest daemon.
    Got ask(const std::string& text, const http::Headers& headers = {}, const std::string& method = "GET") {
        const upstream::Request request = {method, url(text), headers};
        Got got;
        http::BlockingRunner().run(exchange(request, got));
        return got;
    }

    std::string problems() {
        const std::scoped_lock lock(m_mutex);
        return m_problems;
    }

private:
    http::Task<> exchange(const upstream::Request& request, Got& got) {
        const auto response = co_await m_client->send(request);
        got.head = response->head;
        got.body = co_await upstream::read_whole(*response, SIZE_MAX, "the body");
    }

    std::mutex m_mutex;
    std::string m_problems;
    std::shared_ptr<upstream::Client> m_client;
    std::deque<serve::Services> m_services;

public:
    const std::function<void(const std::string&)> on_problem = [this](const std::string& problem) {
        const std::scoped_lock lock(m_mutex);
        m_problems += problem + '\n';
    };
    std::shared_ptr<FakeUpstream> fake = std::make_shared<FakeUpstream>();
    util::TempFolder folder;
    store::Store store{folder.path() / "store", fail_on_warning};
    store::Scratch scratch{store.layout};
    serve::Traffic traffic;
    std::optional<http::Server> server{std::in_place, 1,
                                       [this](const std::exception& error) { on_problem(error.what()); }};
};

} // namespace mirror::test
