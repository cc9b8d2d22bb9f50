#include "ref_lister.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/git/protocol.hpp"
#include "mirror/net/policy/freshness.hpp"
#include "mirror/net/upstream/fetch.hpp"
#include "mirror/util/gzip.hpp"
#include "mirror/util/jobs.hpp"

#include <fmt/core.h>

#include <future>

namespace mirror::cache {
namespace {

/// A listing is held in memory here. A longer one is left to git, whose output is parsed line by line.
constexpr std::size_t k_largest_listing = 32UL << 20U;

/// Some forges speak the smart protocol only to an agent whose name starts with "git/".
http::Headers git_client_headers() {
    return {{"User-Agent", "git/2.0 (mirror " MIRROR_VERSION ")"},
            {"Accept-Encoding", "gzip"},
            {"Git-Protocol", "version=2"}};
}

struct RawListing {
    util::Url url;
    http::Response head;
    /// Still in its content coding. Nothing if it is too long.
    std::optional<std::string> bytes;
};

http::Task<> receive_listing(upstream::LoopbackProxy::Route route, upstream::Request request,
                             std::shared_ptr<std::promise<RawListing>> promise) {
    upstream::FetchOptions options;
    options.sends_logins = false;
    options.follows_first = [&](const http::Response&, const util::Url&, const util::Url&) {
        route.on_activity();
        return request.method == "GET"; // As git does.
    };
    try {
        const auto fetched = co_await upstream::fetch(*route.client, request, options);
        route.on_activity();
        RawListing raw = {fetched.url, fetched.response->head, std::string()};
        for (bool more = true; more && raw.bytes;) {
            const auto piece = co_await fetched.response->read();
            route.on_activity();
            more = !piece.empty();
            if (raw.bytes->append(piece).size() > k_largest_listing) {
                raw.bytes.reset();
            }
        }
        promise->set_value(std::move(raw));
    } catch (const std::exception&) {
        promise->set_exception(std::current_exception());
    }
}

std::optional<std::string> decoded_listing(const RawListing& raw, std::string_view expected_type) {
    if (!raw.bytes || raw.head.status != 200 ||
        !raw.head.headers.get("Content-Type").starts_with(expected_type)) {
        return std::nullopt;
    }
    if (raw.head.headers.get("Content-Encoding").empty()) {
        return raw.bytes;
    }
    try {
        return util::gunzip(*raw.bytes, k_largest_listing, "the listing");
    } catch (const util::Error&) {
        return std::nullopt;
    }
}

} // namespace

std::optional<git::Listing> RefLister::list(const std::string& repository_url) const {
    const auto url = util::Url::parse_http(repository_url + git::k_discovery_suffix);
    if (!url) {
        return std::nullopt;
    }
    upstream::Request discovery = {"GET", *url, git_client_headers()};
    discovery.headers.add("Accept", "*/*");
    discovery.headers.add("Pragma", "no-cache");
    const auto opening = exchange(std::move(discovery), git::k_advertisement_type);
    std::string_view base = opening.url;
    if (!opening.body || !util::consume_suffix(base, git::k_discovery_suffix)) {
        return std::nullopt;
    }
    if (!git::offers_ls_refs(*opening.body)) {
        return git::parse_advertisement(*opening.body);
    }
    upstream::Request request = {"POST",
                                 util::Url::parse_http(std::string(base) + "/git-upload-pack").value(),
                                 git_client_headers(), git::ls_refs_request()};
    request.headers.add("Content-Type", "application/x-git-upload-pack-request");
    request.headers.add("Accept", git::k_result_type);
    const auto refs = exchange(std::move(request), git::k_result_type);
    return refs.body ? git::parse_ls_refs(*refs.body) : std::nullopt;
}

RefLister::Answer RefLister::exchange(upstream::Request request, std::string_view expected_type) const {
    request.on_interim = m_route.on_activity;
    m_route.on_request(request);
    const auto url = request.url;
    auto promise = std::make_shared<std::promise<RawListing>>();
    // A shared future keeps the exception alive while it is read. ThreadSanitizer cannot see the exception's
    // own reference count.
    const auto future = promise->get_future().share();
    util::throw_if_stopped(m_stop);
    m_server.spawn(m_executor, receive_listing(m_route, std::move(request), std::move(promise)));
    while (future.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) {
        util::throw_if_stopped(m_stop); // The request then ends by its own timeouts.
    }
    try {
        const auto& raw = future.get();
        m_route.on_response(raw.head);
        if (policy::is_upstream_failure(raw.head)) {
            throw util::Error(fmt::format("the server answered {} {}", raw.head.status, raw.head.reason), {},
                              util::Error::Kind::transient);
        }
        return {raw.url.str(), decoded_listing(raw, expected_type)};
    } catch (const upstream::Failure& failure) {
        m_route.on_failure(url, failure);
        throw failure.about("cannot get " + address::redacted(url));
    }
}

} // namespace mirror::cache
