#pragma once

#include "mirror/model/response.hpp"
#include "mirror/net/http/server.hpp"
#include "mirror/serve/fill.hpp"
#include "mirror/serve/origin.hpp"
#include "mirror/store/blobs.hpp"

namespace mirror::serve {

/// Receives the result of one download. It lives as long as the download does.
class DownloadSink : util::Immovable {
public:
    DownloadSink(util::Path folder, std::uint64_t largest) : scratch(std::move(folder)), max_size(largest) {}
    virtual ~DownloadSink() = default;

    /// Takes over the whole body.
    virtual void keep(const model::Response& response, const policy::TimedResponse& timed,
                      store::NewBody body) = 0;
    /// False if even a small body must come in a file.
    virtual bool takes_memory() const { return false; }
    /// True if `keep` never blocks for a body in memory, and so may run on an I/O thread.
    virtual bool keeps_quickly() const { return false; }
    /// The disk failed, but clients still get the body.
    virtual void note_disk_failure(const util::Error& error) = 0;
    /// `total` is 0 where it is not known.
    virtual void note_progress(std::uint64_t /*bytes*/, std::uint64_t /*total*/) {}
    virtual void note_broken(const upstream::Failure& /*failure*/) {}

    const util::Path scratch;
    const std::uint64_t max_size;
};

/// Starts copying a response's body into its fill. The download continues even if all clients leave.
http::Task<> start_download(http::Server& server, std::unique_ptr<Fills::Lead> lead, Origin origin,
                            Fetched fetched, std::string variant, std::unique_ptr<DownloadSink> sink);

/// Answers a request from a fill whose head is `response`, applying the request's conditions and range. What
/// the fill cannot give in time comes from `origin`.
http::Task<Reply> reply_from_fill(const http::Request& request, std::unique_ptr<Fill::Reader> reader,
                                  http::Response response, Origin origin);

} // namespace mirror::serve
