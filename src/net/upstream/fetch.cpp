#include "mirror/net/upstream/fetch.hpp"

#include "cookies.hpp"
#include "mirror/net/policy/freshness.hpp"
#include "mirror/net/policy/storage.hpp"
#include "mirror/net/upstream/netrc.hpp"
#include "mirror/util/jobs.hpp"

#include <fmt/core.h>

namespace mirror::upstream {

namespace {

/// The request as it is sent: with the login for its site, or with none.
Request with_login(Request request, const FetchOptions& options, bool may_log_in, bool& used_login) {
    if (!may_log_in) {
        request.url.user_info.clear();
    } else if (!request.headers.has("Authorization")) {
        const auto stored = netrc_credentials(options.netrc, request.url.host);
        if (stored && request.url.user_info.empty()) {
            request.headers.add("Authorization", http::basic_authorization(*stored));
        }
        used_login |= stored || !request.url.user_info.empty();
    }
    return request;
}

void redirect(Request& request, int status, const util::Url& target) {
    if (target.scheme != request.url.scheme || target.authority() != request.url.authority()) {
        policy::remove_credentials(request.headers);
    }
    if (status == 303 && request.method != "HEAD") {
        request.method = "GET";
        request.body.reset();
    }
    request.url = target;
}

} // namespace

http::Task<Fetched> fetch(Client& client, Request request, const FetchOptions& options) {
    const bool began_secure = request.url.is_https();
    CookieJar cookies;
    for (Fetched fetched;;) {
        const bool may_log_in = options.sends_logins && (!began_secure || request.url.is_https());
        auto step = with_login(request, options, may_log_in, fetched.used_login);
        cookies.add_to(step.headers, step.url);
        fetched.response = co_await client.send(step);
        fetched.is_secure &= fetched.response->url.is_https();

        const auto& head = fetched.response->head;
        const auto target = policy::redirect_target(head, request.url);
        if (!target || (fetched.redirects.empty() && options.follows_first &&
                        !options.follows_first(head, request.url, *target))) {
            fetched.url = std::move(step.url);
            co_return fetched;
        }
        if (fetched.redirects.size() == policy::k_most_redirects) {
            throw Failure(502,
                          fmt::format("the server redirects more than {} times", policy::k_most_redirects),
                          {}, Failure::Kind::permanent);
        }
        if (!options.allows_downgrade) {
            require_no_downgrade(request.url, *target);
        }
        fetched.redirects.push_back(head.headers);
        cookies.take(head.headers, request.url);
        redirect(request, head.status, *target);
    }
}

void require_no_downgrade(const util::Url& from, const util::Url& to) {
    if (from.is_https() && !to.is_https()) {
        throw Failure(502, "following a redirect: it leads from https to http", {}, Failure::Kind::permanent);
    }
}

void require_success(const Response& response, const FetchOptions& options) {
    using Cause = util::Error::Cause;
    constexpr std::chrono::minutes k_longest_wait{5};
    const auto& head = response.head;
    const int status = head.status;
    if (status / 100 == 2) {
        return;
    }
    if (status / 100 == 3 && !head.headers.get("Location").empty() && status != 300 && status != 304) {
        throw util::Error("the server redirects to something that is not an http or https URL");
    }
    const auto message = fmt::format("the server answered {} {}", status, head.reason);
    if (policy::is_upstream_failure(head) && status != 501) {
        const std::chrono::seconds wait(policy::retry_after(head.headers).value_or(0));
        if (wait > k_longest_wait) {
            throw util::Error(fmt::format("{}, and asks for a wait of {} minutes", message,
                                          std::chrono::ceil<std::chrono::minutes>(wait).count()),
                              util::k_rate_limit_remedy, util::Error::Kind::permanent, Cause::rate_limited);
        }
        if (wait.count() > 0) {
            throw util::Busy(fmt::format("{}, and asks for a wait of {} s", message, wait.count()), wait);
        }
        throw util::Error(message, status == 429 ? util::k_rate_limit_remedy : "",
                          util::Error::Kind::transient);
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
