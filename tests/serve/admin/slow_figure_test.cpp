#include "mirror/serve/admin/slow_figure.hpp"
#include "test.hpp"

#include <atomic>
#include <semaphore>
#include <thread>

namespace mirror::admin {
namespace {

constexpr std::chrono::hours k_unending{1};

TEST_CASE("a figure is measured again only when its inputs change or it grows old") {
    std::uint64_t measurements = 0;
    SlowFigure lasting([&] { return ++measurements; }, {.timeout = k_unending, .lifetime = k_unending});
    CHECK(lasting.read({7}) == 1U);
    CHECK(lasting.read({7}) == 1U);
    CHECK(lasting.read({7, 8}) == 2U);

    SlowFigure fleeting([&] { return ++measurements; }, {.timeout = k_unending, .lifetime = {}});
    CHECK(fleeting.read({}) == 3U);
    CHECK(fleeting.read({}) == 4U);
}

TEST_CASE("readers of a slow figure get the last one, or none, and start no second measurement") {
    std::counting_semaphore<2> finish(0);
    std::atomic<std::uint64_t> measurements = 0;
    SlowFigure figure(
        [&] {
            finish.acquire();
            return ++measurements;
        },
        {.timeout = {}, .lifetime = k_unending});
    const auto read_after = [&](std::optional<std::uint64_t> old, const SlowFigure::Inputs& inputs) {
        finish.release();
        while (figure.read(inputs) == old) {
            std::this_thread::yield();
        }
        return figure.read(inputs);
    };
    CHECK_FALSE(figure.read({1}));
    CHECK_FALSE(figure.read({1}));
    CHECK(read_after(std::nullopt, {1}) == 1U);
    CHECK(figure.read({2}) == 1U);
    CHECK(read_after(1, {2}) == 2U);
    CHECK(measurements == 2U);
}

TEST_CASE("a failed measurement is reported, and tried again") {
    bool is_broken = true;
    SlowFigure figure(
        [&]() -> std::uint64_t { return is_broken ? throw std::runtime_error("unreadable") : 5; },
        {.timeout = k_unending, .lifetime = k_unending});
    CHECK_THROWS_WITH(figure.read({}), "unreadable");
    is_broken = false;
    CHECK(figure.read({}) == 5U);
}

} // namespace
} // namespace mirror::admin
