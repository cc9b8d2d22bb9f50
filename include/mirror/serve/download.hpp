#pragma once

#include "mirror/model/response.hpp"
#include "mirror/net/http/server.hpp"
#include "mirror/net/policy/freshness.hpp"
#include "mirror/net/upstream/download.hpp"
#include "mirror/serve/fill.hpp"
#include "mirror/serve/lfs.hpp"

namespace mirror::serve {

/// Upstream's response to a request for a whole URL, with no range.
struct Fetched {
    std::unique_ptr<upstream::Response> answer;
    /// Has only the headers that may be stored.
    policy::TimedResponse timed;
    bool is_storable = true;
    bool is_secure = true;
};

/// Downloads the whole of one URL in a form that can be stored. A redirect to a signed link is followed,
/// since the link would expire. Other redirects are for the client to follow.
class Origin {
public:
    enum class Secrets { may_show, hide };
    /// `link` says where to fetch an LFS object. `Secrets::hide` also follows redirects to URLs with secrets.
    Origin(std::shared_ptr<upstream::Client> client, const upstream::Request& request,
           std::optional<LfsLink> link, Secrets secrets = Secrets::may_show);

    /// Throws upstream::Failure.
    http::Task<Fetched> fetch(const http::Headers& extra);
    /// Requests the rest of `first` from `offset`. Null unless upstream shows that the content is unchanged.
    http::Task<std::unique_ptr<upstream::Response>> resume(const http::Response& first, std::uint64_t offset);
    /// The URL that the client asked for.
    const util::Url& url() const { return m_url; }
    /// Empty unless it is an LFS object.
    std::string expected_sha256() const { return m_link ? m_link->sha256 : ""; }

private:
    util::Url m_url;
    std::optional<LfsLink> m_link;
    upstream::Download m_download;
};

/// Receives the result of one download. It lives as long as the download does.
class DownloadSink : util::Immovable {
public:
    DownloadSink(util::Path folder, std::uint64_t largest) : scratch(std::move(folder)), max_size(largest) {}
    virtual ~DownloadSink() = default;

    /// Takes over the file with the whole body, on a worker.
    virtual void keep(const model::Response& response, const policy::TimedResponse& timed,
                      const util::Path& body) = 0;
    /// The disk failed, but clients still get the body.
    virtual void note_disk_failure(const util::Error& error) = 0;
    virtual void note_progress() {}
    virtual void note_broken(const upstream::Failure& /*failure*/) {}

    const util::Path scratch;
    const std::uint64_t max_size;
};

/// Starts copying a response's body into its fill. The download continues even if all clients leave.
http::Task<> start_download(http::Server& server, std::unique_ptr<Fills::Lead> lead, Origin origin,
                            Fetched fetched, std::string variant, std::unique_ptr<DownloadSink> sink);

/// Answers a request from a fill whose head is `response`, applying the request's conditions and range.
http::Task<Reply> reply_from_fill(const http::Request& request, std::unique_ptr<Fill::Reader> reader,
                                  http::Response response);

} // namespace mirror::serve
