#include "context.hpp"

#include <utility>

namespace mirror::cache {

void Links::add(const util::Url& object, Link link) {
    constexpr std::size_t k_generation = 10'000;
    const std::scoped_lock lock(m_mutex);
    if (m_newer.size() >= k_generation) {
        m_older = std::exchange(m_newer, {});
    }
    m_newer.insert_or_assign(object.authority() + object.path, std::move(link));
}

std::optional<Link> Links::find(const util::Url& object) {
    const std::scoped_lock lock(m_mutex);
    for (const auto* links : {&m_newer, &m_older}) {
        if (const auto found = links->find(object.authority() + object.path); found != links->end()) {
            return found->second;
        }
    }
    return std::nullopt;
}

http::Task<> try_offload(Context& context, const std::function<void()>& job) {
    try {
        co_await context.shared.server.offload(job);
    } catch (const std::exception& error) {
        context.shared.on_problem(util::describe(error));
    }
}

} // namespace mirror::cache
