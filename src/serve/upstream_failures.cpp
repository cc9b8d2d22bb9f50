#include "mirror/serve/upstream_failures.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/ecosystems/table.hpp"
#include "mirror/net/policy/logins.hpp"
#include "mirror/serve/git_handler.hpp"
#include "mirror/serve/relay.hpp"

namespace mirror::serve {
namespace {

constexpr std::size_t k_longest_failure_text = 1000;

/// Git's several requests count as one for the repository. A path that took a login is not for others to see.
std::string failure_name(const Query& query) {
    if (query.request.headers.has(policy::is_login)) {
        return policy::public_name(query.request.headers, query.route.url);
    }
    const auto git = GitRequest::parse(query);
    return git ? address::redact_text(git->repository.str()) : address::redacted(query.route.url);
}

} // namespace

void UpstreamFailures::note(const http::Request& request, const Route& route, const Reply& reply) {
    const bool was_answered = reply.is_confirmed || reply.outcome == Outcome::miss ||
                              reply.outcome == Outcome::revalidated || reply.outcome == Outcome::relayed;
    if (const auto cause = upstream_failure_of(reply); !cause.empty()) {
        if (!ecosystems::is_routine_probe(route.url)) { // Clients do without those, and may never ask again.
            add(failure_name({request, route, {}}), cause, reply.outcome == Outcome::stale);
        }
    } else if (was_answered && m_has_any) {
        forget(failure_name({request, route, {}}));
    }
}

void UpstreamFailures::add(std::string_view url, std::string_view cause, bool is_stale, http::Time now) {
    const std::string name(url.substr(0, k_longest_failure_text));
    auto shown = address::redact_text(util::cut(cause, "\n").before).substr(0, k_longest_failure_text);
    const std::scoped_lock lock(m_mutex);
    if (m_failures.size() == k_capacity && !m_failures.contains(name)) {
        m_failures.erase(
            std::min_element(m_failures.begin(), m_failures.end(), [](const auto& left, const auto& right) {
                return left.second.last < right.second.last;
            }));
    }
    auto& failure = m_failures[name];
    const bool is_new = failure.count == 0 || now - failure.last >= k_lifetime;
    failure = {name, std::move(shown), is_stale, is_new ? 1 : failure.count + 1, is_new ? now : failure.first,
               now};
    m_has_any = true;
}

void UpstreamFailures::forget(std::string_view url) {
    const std::scoped_lock lock(m_mutex);
    m_failures.erase(std::string(url.substr(0, k_longest_failure_text)));
    m_has_any = !m_failures.empty();
    const auto site = url.substr(0, url.find('/', url.find("//") + 2) + 1);
    for (auto other = m_failures.lower_bound(site);
         other != m_failures.end() && other->first.starts_with(site); ++other) {
        other->second.is_site_back = true;
    }
}

std::vector<UpstreamFailures::Failure> UpstreamFailures::list(http::Time now) const {
    std::vector<Failure> failures;
    std::unique_lock lock(m_mutex);
    for (const auto& entry : m_failures) {
        if (now - entry.second.last < k_lifetime) {
            failures.push_back(entry.second);
        }
    }
    lock.unlock();
    std::stable_sort(failures.begin(), failures.end(),
                     [](const Failure& left, const Failure& right) { return left.last > right.last; });
    return failures;
}

} // namespace mirror::serve
