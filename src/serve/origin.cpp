#include "mirror/serve/origin.hpp"

#include "mirror/address/file_key.hpp"
#include "mirror/address/secrets.hpp"
#include "mirror/ecosystems/table.hpp"
#include "mirror/net/policy/storage.hpp"

#include <fmt/core.h>

namespace mirror::serve {

namespace {

/// A model hub says which commit and digest a file has in its redirect, which the client now never sees. Its
/// offer of another protocol (Xet) would lead round the mirror.
void carry_over(const http::Headers& redirect, http::Headers& final) {
    for (const auto& [name, value] : redirect) {
        const auto lower = util::to_lower(name);
        if (lower.starts_with("x-") && !lower.starts_with("x-xet-") && !final.has(name)) {
            final.add(name, value);
        }
    }
}

upstream::Request request_for_content(upstream::Request request, const std::optional<LfsLink>& link) {
    // An archive gains nothing from an encoding, and without one it suits every client.
    if (link || !address::archive_extension(request.url).empty()) {
        request.headers.set("Accept-Encoding", "identity");
    }
    if (link) {
        request.url = link->url;
        for (const auto& [name, value] : policy::end_to_end(link->headers)) {
            request.headers.set(name, value);
        }
    }
    return request;
}

upstream::FetchOptions following_signed_links(Origin::Secrets secrets) {
    return {[secrets](const http::Response& redirect, const util::Url& from, const util::Url& to) {
        return (secrets == Origin::Secrets::hide && address::shows_secrets(to)) ||
               policy::signed_target(redirect, from);
    }};
}

} // namespace

Origin::Origin(std::shared_ptr<upstream::Client> client, const upstream::Request& request,
               std::optional<LfsLink> link, Secrets secrets)
    : m_url(request.url), m_link(std::move(link)),
      m_download(std::move(client), request_for_content(request, m_link),
                 m_link ? upstream::FetchOptions() : following_signed_links(secrets), m_link.has_value()) {}

http::Task<Fetched> Origin::fetch(const http::Headers& extra) {
    Fetched fetched;
    fetched.dated.requested = http::now();
    auto end = co_await m_download.start(extra);
    fetched.dated.received = http::now();
    fetched.dated.is_redirected = !m_link && !end.redirects.empty();
    fetched.answer = std::move(end.response);
    fetched.is_secure = end.is_secure;

    auto& head = fetched.answer->head;
    if (!end.redirects.empty()) {
        const auto& first = end.redirects.front();
        carry_over(first, head.headers);
        // A forge says Vary of every redirect, but a release's URL has one content whatever is asked for.
        if (!m_link && first.has("Vary") && address::archive_extension(m_url).empty() &&
            !policy::freshness_rule_for(m_url, ecosystems::classify(m_url), {}).lifetime) {
            head.headers.add("Vary", first.get("Vary"));
        }
    }
    if (!head.headers.has("Date")) {
        head.headers.add("Date", http::format_date(fetched.dated.received));
    }
    if (m_link && head.status == 200) { // Its name is its digest, and nobody needed a login for the link.
        head.headers.set("Cache-Control", "max-age=31536000, immutable");
    }
    fetched.is_storable =
        policy::is_storable(head) &&
        (m_link || std::none_of(end.redirects.begin(), end.redirects.end(), policy::forbids_sharing));
    fetched.dated.response = head;
    fetched.dated.response.headers = policy::for_storage(head.headers);
    co_return fetched;
}

http::Task<std::unique_ptr<upstream::Response>> Origin::resume(const http::Response& first,
                                                               std::uint64_t offset) {
    if (!m_download.can_resume(first)) {
        co_return nullptr;
    }
    auto resumed = co_await m_download.resume(first, offset);
    if (const int status = resumed.fetched.response->head.status; policy::is_upstream_failure(status)) {
        throw upstream::Failure(502, fmt::format("resuming the download: upstream answered {}", status));
    }
    co_return resumed.total ? std::move(resumed.fetched.response) : nullptr;
}

} // namespace mirror::serve
