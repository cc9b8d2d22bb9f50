#include "mirror/net/upstream/blocking_client.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/net/policy/freshness.hpp"
#include "mirror/net/upstream/netrc.hpp"
#include "mirror/util/file.hpp"
#include "mirror/util/gzip.hpp"
#include "partial_file.hpp"

namespace mirror::upstream {

namespace {

Settings settings_for(const util::Environment& environment, BlockingClient::Access access) {
    auto settings = Settings::for_user(environment);
    settings.is_anonymous = access == BlockingClient::Access::anonymous;
    return settings;
}

http::Task<> read_document(Client& client, Request request, const FetchOptions& options, std::size_t limit,
                           bool may_refuse, Document& document) {
    document.credentials = address::has_secrets(request.url);
    const bool has_body = request.method != "HEAD";
    const auto fetched = co_await fetch(client, std::move(request), options);
    document.head = fetched.response->head;
    if (!may_refuse || document.head.status < 400 || policy::is_upstream_failure(document.head)) {
        require_success(*fetched.response, options);
    }
    document.url = fetched.response->url;
    document.credentials |= fetched.used_login;
    if (has_body) {
        document.text = co_await read_whole(*fetched.response, limit, "the page");
    }
}

http::Task<> stream_body(const Download& download, const FetchOptions& options,
                         const BlockingClient::OnPiece& on_piece, Streamed& streamed) {
    const http::Headers no_conditions;
    const auto fetched = co_await download.start(no_conditions);
    require_success(*fetched.response, options);
    streamed = {fetched.response->head, fetched.url, fetched.redirects};
    for (bool more = true; more;) {
        const auto piece = co_await fetched.response->read();
        more = !piece.empty();
        on_piece(piece, streamed.head.body_size.value_or(0));
    }
}

} // namespace

BlockingClient::BlockingClient(const util::Environment& environment, Access access)
    : BlockingClient(make_client(settings_for(environment, access)), access, read_netrc(environment)) {}

BlockingClient::BlockingClient(std::shared_ptr<Client> client, Access access, std::string netrc)
    : m_client(std::move(client)), m_options{.allows_downgrade = true,
                                             .sends_logins = access == Access::as_user,
                                             .netrc = std::move(netrc)} {}

Request BlockingClient::prepare(Request request) const {
    if (!m_options.sends_logins) {
        request.url.user_info.clear();
    }
    request.headers.set("User-Agent", "mirror/" MIRROR_VERSION);
    request.headers.set("Accept-Encoding", "identity");
    if (!request.headers.has("Accept")) {
        request.headers.add("Accept", "*/*");
    }
    return request;
}

Document BlockingClient::read(const Request& request, const std::stop_token& stop, std::size_t limit) {
    return exchange(request, stop, limit, false);
}

Document BlockingClient::ask(const Request& request, const std::stop_token& stop) {
    return exchange(request, stop, k_largest_document, true);
}

Document BlockingClient::exchange(const Request& request, const std::stop_token& stop, std::size_t limit,
                                  bool may_refuse) {
    Document document;
    m_runner.run(read_document(*m_client, prepare(request), m_options, limit, may_refuse, document), stop);
    if (util::looks_gzipped(document.text)) {
        document.text = util::gunzip(document.text, limit, "the page");
    }
    return document;
}

Streamed BlockingClient::stream(const Request& request, const OnPiece& on_piece,
                                const std::stop_token& stop) {
    Streamed streamed;
    const Download download(m_client, prepare(request), m_options, false);
    m_runner.run(stream_body(download, m_options, on_piece, streamed), stop);
    return streamed;
}

Downloaded BlockingClient::download(FileDownload wanted, util::Retrier& retrier) {
    wanted.request = prepare(std::move(wanted.request));
    PartialFile file(wanted, retrier);
    if (!file.is_done()) {
        const Download download(m_client, wanted.request, m_options, !wanted.pins.empty());
        retrier.run([&] { m_runner.run(file.attempt(download, m_options), retrier.stop_token()); });
    }
    return file.finish();
}

} // namespace mirror::upstream
