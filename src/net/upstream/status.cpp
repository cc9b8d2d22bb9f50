#include "status.hpp"

#include "mirror/util/retry.hpp"

#include <fmt/core.h>

namespace mirror::upstream {

void require_success(const Response& response, const FetchOptions& options) {
    using Cause = util::Error::Cause;
    constexpr std::uint64_t k_most_seconds_to_wait = 3600;
    const auto& head = response.head;
    const int status = head.status;
    if (status / 100 == 2) {
        return;
    }
    if (status / 100 == 3 && !head.headers.get("Location").empty() && status != 300 && status != 304) {
        throw util::Error("the server redirects to something that is not an http or https URL");
    }
    const auto message = fmt::format("the server answered {} {}", status, head.reason);
    if (status == 408 || status == 429 || (status >= 500 && status != 501)) {
        const auto wait = util::parse_number(head.headers.get("Retry-After")).value_or(0);
        throw util::Busy(message, std::chrono::seconds(std::min(wait, k_most_seconds_to_wait)));
    }
    if (status == 401) {
        throw util::Error(
            message,
            options.sends_logins
                ? fmt::format("Add a login for {} to ~/.netrc.", response.url.host)
                : "An anonymous manifest gets no login. If you trust the entry, move it to another.",
            util::Error::Kind::permanent, Cause::login_required);
    }
    throw util::Error(message, {}, util::Error::Kind::permanent,
                      status == 404 ? Cause::not_found : Cause::other);
}

} // namespace mirror::upstream
