#include "ref_lister.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/net/policy/freshness.hpp"
#include "mirror/net/policy/storage.hpp"
#include "mirror/net/upstream/fetch.hpp"
#include "mirror/util/gzip.hpp"
#include "mirror/util/jobs.hpp"

#include <fmt/core.h>

#include <future>

namespace mirror::cache {
namespace {

constexpr std::string_view k_discovery_suffix = "/info/refs?service=git-upload-pack";
/// Git takes a longer listing line by line.
constexpr std::size_t k_largest_listing = 32UL << 20U;

/// Some forges speak the smart protocol only to an agent whose name starts with "git/".
http::Headers git_client_headers() {
    return {{"User-Agent", "git/2.0 (mirror " MIRROR_VERSION ")"},
            {"Accept-Encoding", "gzip"},
            {"Git-Protocol", "version=2"}};
}

http::Task<> receive_answer(upstream::LoopbackProxy::Route route, upstream::Request request,
                            std::shared_ptr<std::promise<RefLister::Answer>> promise) {
    try {
        const auto response = co_await route.client->send(request);
        route.on_activity();
        RefLister::Answer answer = {response->head, std::string()};
        for (bool more = true; more && answer.body;) {
            const auto piece = co_await response->read();
            route.on_activity();
            more = !piece.empty();
            if (answer.body->append(piece).size() > k_largest_listing) {
                answer.body.reset();
            }
        }
        promise->set_value(std::move(answer));
    } catch (const std::exception&) {
        promise->set_exception(std::current_exception());
    }
}

std::optional<std::string> decoded_listing(RefLister::Answer answer) {
    const auto coding = answer.head.headers.get("Content-Encoding");
    if (!answer.body || answer.head.status != 200) {
        return std::nullopt;
    }
    if (coding.empty()) {
        return std::move(answer.body);
    }
    try {
        std::string text;
        util::GzipDecoder decoder([&](std::string_view bytes) {
            if (text.append(bytes).size() > k_largest_listing) {
                throw util::too_large("the listing", k_largest_listing);
            }
        });
        decoder.write(*answer.body);
        decoder.finish();
        return text;
    } catch (const util::Error&) {
        return std::nullopt;
    }
}

bool has_git_type(const RefLister::Answer& answer, std::string_view kind) {
    return answer.body && answer.head.headers.get("Content-Type")
                              .starts_with(fmt::format("application/x-git-upload-pack-{}", kind));
}

} // namespace

std::optional<git::Listing> RefLister::list(const std::string& repository_url) const {
    auto url = util::Url::parse_http(repository_url + std::string(k_discovery_suffix));
    if (!url) {
        return std::nullopt;
    }
    const auto opening = discover(*url);
    if (policy::is_upstream_failure(opening.head)) {
        throw util::Error(fmt::format("the server answered {} {}", opening.head.status, opening.head.reason),
                          {}, util::Error::Kind::transient);
    }
    const auto last_url = url->str();
    std::string_view base = last_url;
    if (!has_git_type(opening, "advertisement") || !util::consume_suffix(base, k_discovery_suffix)) {
        return std::nullopt;
    }
    if (!git::offers_ls_refs(*opening.body)) {
        return git::parse_advertisement(*opening.body);
    }
    upstream::Request request = {"POST",
                                 util::Url::parse_http(std::string(base) + "/git-upload-pack").value(),
                                 git_client_headers(), git::ls_refs_request()};
    request.headers.add("Content-Type", "application/x-git-upload-pack-request");
    request.headers.add("Accept", "application/x-git-upload-pack-result");
    const auto refs = exchange(std::move(request));
    return has_git_type(refs, "result") ? git::parse_ls_refs(*refs.body) : std::nullopt;
}

RefLister::Answer RefLister::discover(util::Url& url) const {
    for (std::size_t redirects = 0;; ++redirects) {
        url.user_info.clear();
        upstream::Request request = {"GET", url, git_client_headers()};
        request.headers.add("Accept", "*/*");
        request.headers.add("Pragma", "no-cache");
        auto answer = exchange(std::move(request));
        const auto next = policy::redirect_target(answer.head, url);
        if (!next || redirects == policy::k_most_redirects) {
            return answer;
        }
        upstream::require_no_downgrade(url, *next);
        url = *next;
    }
}

RefLister::Answer RefLister::exchange(upstream::Request request) const {
    request.on_interim = m_route.on_activity;
    m_route.on_request(request);
    const auto url = request.url;
    auto promise = std::make_shared<std::promise<Answer>>();
    auto future = promise->get_future();
    util::throw_if_stopped(m_stop);
    m_server.spawn(m_executor, receive_answer(m_route, std::move(request), std::move(promise)));
    while (future.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) {
        util::throw_if_stopped(m_stop); // The request then ends by its own timeouts.
    }
    try {
        auto answer = future.get();
        m_route.on_response(answer.head);
        return {answer.head, decoded_listing(std::move(answer))};
    } catch (const upstream::Failure& failure) {
        m_route.on_failure(url, failure);
        throw failure.about("cannot get " + address::redacted(url));
    }
}

} // namespace mirror::cache
