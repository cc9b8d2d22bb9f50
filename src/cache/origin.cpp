#include "origin.hpp"

#include "mirror/address/file_key.hpp"
#include "mirror/policy/storage.hpp"
#include "relay.hpp"

#include <fmt/core.h>

namespace mirror::cache {
namespace {

constexpr int k_most_redirects = 5;

/// What If-Range may carry: a strong ETag, or with no ETag the date.
std::string strong_validator(const http::Headers& headers) {
    const auto etag = headers.get("ETag");
    return etag.empty() ? headers.get("Last-Modified") : etag.starts_with("W/") ? "" : etag;
}

} // namespace

Origin::Origin(std::shared_ptr<upstream::Client> client, const proxy::Query& query, std::optional<Link> link,
               std::optional<std::chrono::seconds> patience)
    : m_client(std::move(client)), m_request(outgoing(query)), m_link(std::move(link)) {
    m_request.patience = patience;
    auto& headers = m_request.headers;
    for (const auto* name : {"Range", "If-Range", "If-None-Match", "If-Modified-Since"}) {
        headers.remove(name);
    }
    // An archive gains nothing from an encoding, and without one it suits every client.
    if (m_link || !address::archive_extension(m_request.url).empty()) {
        headers.set("Accept-Encoding", "identity");
    }
    if (m_link) {
        m_request.url = m_link->url;
        for (const auto& [name, value] : policy::end_to_end(m_link->headers)) {
            headers.set(name, value);
        }
    }
}

http::Task<Fetched> Origin::fetch(const http::Headers& extra) {
    auto request = m_request;
    for (const auto& [name, value] : extra) {
        request.headers.set(name, value);
    }
    Fetched fetched;
    fetched.dated.requested = http::now();
    for (int redirects = 0;; ++redirects) {
        fetched.answer = co_await m_client->send(request);
        const auto& response = fetched.answer->response;
        fetched.is_secure &= fetched.answer->url.is_https();
        // The client cannot be handed a redirect that is relative to a URL it never saw.
        const auto next = m_link || redirects > 0 ? policy::redirect_target(response, request.url)
                                                  : policy::signed_target(response, request.url);
        if (!next) {
            break;
        }
        if (redirects == k_most_redirects || (request.url.is_https() && !next->is_https())) {
            throw upstream::Failure(
                502, "following a redirect: there are too many, or one leads from https to http");
        }
        fetched.is_storable &= m_link || !policy::forbids_sharing(response.headers);
        fetched.dated.is_redirected = !m_link;
        policy::remove_credentials(request.headers);
        request.url = *next;
    }

    auto& response = fetched.answer->response;
    fetched.dated.received = http::now();
    if (!response.headers.has("Date")) {
        response.headers.add("Date", http::format_date(fetched.dated.received));
    }
    if (m_link && response.status == 200) { // Its name is its digest, and nobody needed a login for the link.
        response.headers.set("Cache-Control", "max-age=31536000, immutable");
    }
    fetched.is_storable &= policy::is_storable(response);
    fetched.dated.response = response;
    fetched.dated.response.headers = policy::for_storage(response.headers);
    co_return fetched;
}

http::Task<std::unique_ptr<upstream::Answer>> Origin::resume(const http::Response& first,
                                                             std::uint64_t offset) {
    const auto validator = strong_validator(first.headers);
    if (first.status != 200 || !first.body_size || (validator.empty() && !m_link)) {
        co_return nullptr;
    }
    http::Headers extra;
    extra.add("Range", fmt::format("bytes={}-", offset));
    if (!validator.empty()) {
        extra.add("If-Range", validator);
    }
    auto fetched = co_await fetch(extra);
    // Some servers ignore If-Range, so the reply itself must show what it is.
    const auto& rest = fetched.answer->response;
    const auto size = *first.body_size;
    if (policy::is_upstream_failure(rest.status)) {
        throw upstream::Failure(502, fmt::format("resuming the download: upstream answered {}", rest.status));
    }
    const bool continues =
        rest.status == 206 &&
        rest.headers.get("Content-Range") == fmt::format("bytes {}-{}/{}", offset, size - 1, size) &&
        strong_validator(rest.headers) == validator &&
        rest.headers.get("Content-Encoding") == first.headers.get("Content-Encoding");
    co_return continues ? std::move(fetched.answer) : nullptr;
}

} // namespace mirror::cache
