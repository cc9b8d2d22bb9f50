#include "mirror/net/fetch/client.hpp"

#include "exchange.hpp"
#include "mirror/address/secrets.hpp"
#include "mirror/net/fetch/netrc.hpp"
#include "mirror/net/fetch/proxy_settings.hpp"
#include "mirror/util/bounded.hpp"
#include "mirror/util/gzip.hpp"
#include "mirror/util/retry.hpp"

#include <fmt/core.h>

#include <utility>

namespace mirror::fetch {
namespace {

constexpr int k_most_redirects = 20;
constexpr std::uint64_t k_most_seconds_to_wait = 3600;
constexpr std::size_t k_largest_document = 256UL << 20U;

bool is_redirect(const http::Response& response) {
    const int status = response.status;
    return ((status >= 301 && status <= 303) || status == 307 || status == 308) &&
           !response.headers.get("Location").empty();
}

void follow(Request& request, const http::Response& redirect) {
    const auto next = request.url.resolve(redirect.headers.get("Location"));
    if (!next || !next->is_http()) {
        throw util::Error("the server redirects to something that is not an http or https URL");
    }
    if (next->scheme != request.url.scheme || next->authority() != request.url.authority()) {
        request.headers.remove("Authorization");
    }
    if (redirect.status == 303) {
        request.body.reset();
    }
    request.url = *next;
}

} // namespace

void require_success(const Answer& answer) {
    const auto& response = answer.response;
    const int status = response.status;
    if (status / 100 == 2) {
        return;
    }
    const auto message = fmt::format("the server answered {} {}", status, response.reason);
    if (status == 408 || status == 429 || (status >= 500 && status != 501)) {
        const auto wait = std::min<std::uint64_t>(
            util::parse_number(response.headers.get("Retry-After")).value_or(0), k_most_seconds_to_wait);
        throw util::Busy(message, std::chrono::seconds(wait));
    }
    if (status == 407) {
        throw util::Error(message, "Set http_proxy to http://USER:PASSWORD@HOST:PORT.");
    }
    if (status == 401 && answer.anonymous) {
        throw util::Error(message,
                          "An anonymous manifest gets no login. If you trust the entry, move it to another.");
    }
    if (status == 401) {
        throw util::Error(message, fmt::format("Add a login for {} to ~/.netrc.", answer.url.host),
                          util::Error::Kind::permanent, util::Error::Cause::login_required);
    }
    throw util::Error(message);
}

Client::Client(util::Environment environment)
    : m_environment(std::move(environment)), m_netrc(read_netrc(m_environment)), m_trust(m_environment) {}

Answer Client::send(Request request, const Receiver& receiver, const std::stop_token& stop) {
    request.headers.set("User-Agent", "mirror/" MIRROR_VERSION);
    request.headers.set("Accept-Encoding", "identity");
    if (request.headers.get("Accept").empty()) {
        request.headers.set("Accept", "*/*");
    }
    const bool began_secure = request.url.is_https();
    if (request.anonymous) {
        request.url.user_info.clear();
    }
    Answer answer;
    answer.anonymous = request.anonymous;
    answer.credentials = address::shows_secrets(request.url);
    for (int redirects = 0; redirects <= k_most_redirects; ++redirects) {
        answer.url = request.url;
        answer.secure = answer.secure && request.url.is_https();
        Exchange exchange{request, proxy_for(request.url, m_environment),
                          [&](const http::Response& response) {
                              answer.response = response;
                              return is_redirect(response) ? util::Sink() : receiver(answer);
                          }};
        const auto login = request.url.user_info.empty() ? netrc_credentials(m_netrc, request.url.host)
                                                         : util::percent_decode(request.url.user_info);
        // Whoever asked for https did not mean their password to travel in the clear.
        const bool is_downgraded = began_secure && !request.url.is_https();
        if (login && !request.anonymous && !is_downgraded && request.headers.get("Authorization").empty()) {
            const auto pair = util::contains(*login, ":") ? *login : *login + ':';
            exchange.request.headers.set("Authorization", http::basic_authorization(pair));
            answer.credentials = true;
        }
        perform(exchange, m_trust, stop);
        if (!is_redirect(answer.response)) {
            return answer;
        }
        follow(request, answer.response);
    }
    throw util::Error(fmt::format("the server redirects more than {} times", k_most_redirects));
}

std::pair<Answer, std::string> Client::read(const Request& request, const std::stop_token& stop) {
    std::string document;
    const util::Sink append = [&](std::string_view bytes) {
        if (document.append(bytes).size() > k_largest_document) {
            throw util::too_large("the page", k_largest_document);
        }
    };
    auto answer = send(
        request,
        [&](const Answer& head) {
            require_success(head);
            if (head.response.body_size > k_largest_document) {
                throw util::too_large("the page", k_largest_document);
            }
            return util::Sink(append);
        },
        stop);
    if (util::looks_gzipped(document)) {
        const auto encoded = std::exchange(document, {});
        util::GzipDecoder decoder(append);
        decoder.write(encoded);
        decoder.finish();
    }
    return {std::move(answer), std::move(document)};
}

} // namespace mirror::fetch
