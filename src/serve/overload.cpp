#include "overload.hpp"

#include <fmt/core.h>

#include <sys/eventfd.h>
#include <sys/resource.h>

#include <algorithm>

namespace mirror::serve {
namespace {

rlim_t most_descriptors() {
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur;
}

Reply come_back_later(int status, const std::string& problem, std::string_view remedy) {
    auto reply = text_reply(Outcome::refused, status, fmt::format("mirror: {}\n  {}\n", problem, remedy));
    reply.response.headers.add("Retry-After", "1");
    reply.problem = problem;
    return reply;
}

} // namespace

bool is_among_last(int descriptor) {
    constexpr rlim_t k_largest_reserve = 128;
    const auto most = most_descriptors();
    return static_cast<rlim_t>(descriptor) >= most - std::min(most / 4, k_largest_reserve);
}

bool are_descriptors_scarce() {
    const util::File probe(eventfd(0, EFD_CLOEXEC), {});
    return probe.descriptor() < 0 || is_among_last(probe.descriptor());
}

Reply out_of_descriptors_reply() {
    return come_back_later(503,
                           fmt::format("the daemon is at its limit of {} open files", most_descriptors()),
                           "Try again. Its operator can raise the limit with `ulimit -n` or LimitNOFILE.");
}

Reply too_many_connections_reply(std::size_t limit) {
    return come_back_later(429, fmt::format("this client has {} connections open already", limit),
                           "Close some. The mirror's operator can allow more with --client-connections.");
}

} // namespace mirror::serve
