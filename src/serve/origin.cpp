#include "mirror/serve/origin.hpp"

#include "mirror/address/file_key.hpp"
#include "mirror/address/secrets.hpp"
#include "mirror/net/policy/storage.hpp"

#include <fmt/core.h>

namespace mirror::serve {
namespace {

/// What If-Range may carry: a strong ETag, or with no ETag the date.
std::string strong_validator(const http::Headers& headers) {
    const auto etag = headers.get("ETag");
    return etag.empty() ? headers.get("Last-Modified") : etag.starts_with("W/") ? "" : etag;
}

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

} // namespace

Origin::Origin(std::shared_ptr<upstream::Client> client, upstream::Request request,
               std::optional<LfsLink> link)
    : m_client(std::move(client)), m_request(std::move(request)), m_link(std::move(link)) {
    m_request.method = "GET";
    auto& headers = m_request.headers;
    for (const auto* name :
         {"Range", "If-Range", "If-None-Match", "If-Modified-Since", "If-Match", "If-Unmodified-Since"}) {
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

std::optional<util::Url> Origin::target_to_follow(const http::Response& response, const util::Url& from,
                                                  bool is_first) const {
    auto target = policy::redirect_target(response, from);
    // The client cannot be handed a redirect that is relative to a URL it never saw.
    if (m_link || !is_first || (m_hides_secrets && target && address::shows_secrets(*target))) {
        return target;
    }
    return policy::signed_target(response, from);
}

http::Task<Fetched> Origin::fetch(const http::Headers& extra) {
    auto request = m_request;
    for (const auto& [name, value] : extra) {
        request.headers.set(name, value);
    }
    Fetched fetched;
    http::Headers first_hop;
    fetched.dated.requested = http::now();
    for (int redirects = 0;; ++redirects) {
        fetched.answer = co_await m_client->send(request);
        const auto& response = fetched.answer->response;
        fetched.is_secure &= fetched.answer->url.is_https();
        const auto next = target_to_follow(response, request.url, redirects == 0);
        if (!next) {
            break;
        }
        if (redirects == policy::k_most_redirects) {
            throw upstream::Failure(
                502,
                fmt::format("following a redirect: there are too many, beyond the limit of {}", redirects));
        }
        if (request.url.is_https() && !next->is_https()) {
            throw upstream::Failure(502, "following a redirect: it leads from https to http");
        }
        fetched.is_storable &= m_link || !policy::forbids_sharing(response.headers);
        fetched.dated.is_redirected = !m_link;
        if (redirects == 0) {
            first_hop = response.headers;
        }
        if (next->scheme != request.url.scheme || next->authority() != request.url.authority()) {
            policy::remove_credentials(request.headers);
        }
        request.url = *next;
    }

    auto& response = fetched.answer->response;
    carry_over(first_hop, response.headers);
    // A forge says Vary of every redirect, but a release's URL has one content whatever is asked for.
    if (first_hop.has("Vary") && address::archive_extension(m_request.url).empty() &&
        !policy::freshness_rule_for(m_request.url, {}).lifetime) {
        response.headers.add("Vary", first_hop.get("Vary"));
    }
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

} // namespace mirror::serve
