#include "mirror/serve/users.hpp"

#include "mirror/util/folder.hpp"
#include "test.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/use_future.hpp>

#include <future>

namespace mirror::serve {
namespace {

TEST_CASE("a login that has been checked needs no worker again") {
    const util::TempFolder folder(fs::temp_directory_path());
    util::File::create(folder.path() / "users")
        .write("ann:$2y$05$gHNG.NRiQ0QMBm5zKzR1HuoXKeqXeMY9e6EFzSPlfDDzlrbOQvhSC\n");
    Users users(folder.path() / "users");
    http::Server server(
        1, [](const std::exception&) {}, 1);
    http::asio::io_context loop;
    const std::string right = "ann:one";
    const std::string wrong = "ann:two";
    const auto ask = [&](const std::string& login) {
        loop.restart();
        return http::asio::co_spawn(loop, users.admits(server, login), http::asio::use_future);
    };
    for (const auto* login : {&right, &wrong}) {
        auto first = ask(*login);
        loop.run();
        CHECK(first.get() == (login == &right));
    }

    std::promise<void> release;
    const auto released = release.get_future();
    const std::function<void()> block = [&] { released.wait(); };
    http::asio::co_spawn(loop, server.offload(block), http::asio::detached);
    auto admitted = ask(right);
    auto refused = ask(wrong);
    loop.poll();
    const auto is_ready = [](const auto& verdict) {
        return verdict.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    };
    CHECK((is_ready(admitted) && is_ready(refused)));
    release.set_value();
    loop.run();
    CHECK((admitted.get() && !refused.get()));
}

} // namespace
} // namespace mirror::serve
