#include "context.hpp"

namespace mirror::cache {

http::Task<> try_offload(Context& context, const std::function<void()>& job) {
    try {
        co_await context.shared.server.offload(job);
    } catch (const std::exception& error) {
        context.shared.on_problem(util::describe(error));
    }
}

} // namespace mirror::cache
