#pragma once

#include "mirror/net/http/blocking.hpp"
#include "mirror/net/upstream/fetch.hpp"
#include "mirror/util/digest.hpp"
#include "mirror/util/jobs.hpp"

namespace mirror::upstream {

/// A response with a small body.
struct Document {
    std::string text;
    /// Where the redirects led.
    util::Url url;
    /// The request had a password or a token of the user's.
    bool credentials = false;
    http::Response head{};
};

struct FileDownload {
    Request request;
    /// Where the bytes go. What an earlier run left there is continued, given its `state`.
    util::Path file;
    /// Checksums that the caller will hold the bytes to.
    util::Digests pins{};
    /// Gets the bytes so far, and the total or 0.
    std::function<void(std::uint64_t, std::uint64_t)> on_progress = [](std::uint64_t, std::uint64_t) {};
    /// The last line that `on_state` got for this file.
    std::string state{};
    /// Gets one line to keep, when a response begins, when it ends and perhaps between, on any thread.
    std::function<void(const std::string&)> on_state = [](const std::string&) {};
    /// How many to use for a large file, if its server has ranges.
    std::size_t connections = 1;
};

struct Downloaded {
    /// The headers of the response that began the download.
    http::Headers headers;
    /// The name at the end of the URL that the redirects led to.
    std::string filename{};
    bool secure = true;
    bool credentials = false;
    /// Some of the bytes came from an earlier response.
    bool resumed = false;
    /// Those of the file, under the pins' algorithms too, if it was hashed as it came.
    std::optional<util::FileDigests> digests{};
};

/// A response whose body has been handed on.
struct Streamed {
    http::Response head;
    /// Where the redirects led, and the headers of each.
    util::Url url;
    std::vector<http::Headers> redirects;
};

/// The client for commands, whose threads may block. It follows every redirect, and asks for bytes without
/// any encoding. Several threads may share one.
class BlockingClient {
public:
    static constexpr std::size_t k_largest_document = 256UL << 20U;

    enum class Access { as_user, anonymous };
    /// Takes its proxies, trusted roots and .netrc from the environment.
    explicit BlockingClient(const util::Environment& environment, Access access = Access::as_user);
    explicit BlockingClient(std::shared_ptr<Client> client, Access access = Access::as_user,
                            std::string netrc = {});

    /// One attempt. Any status but 2xx is an Error, a transient one where retrying may help.
    Document read(const Request& request, const std::stop_token& stop = {},
                  std::size_t limit = k_largest_document);
    /// As `read`, but a refusal, such as a 401 or a 404, is returned.
    Document ask(const Request& request, const std::stop_token& stop = {});
    /// Gets each piece of a body, and the size of the whole or 0.
    using OnPiece = std::function<void(std::string_view, std::uint64_t)>;
    /// As `read`, for a file of any size.
    Streamed stream(const Request& request, const OnPiece& on_piece, const std::stop_token& stop);
    /// Fetches a whole file, resuming after each break.
    Downloaded download(FileDownload wanted, util::Retrier& retrier);

    const std::shared_ptr<Client>& client() const { return m_client; }

private:
    Request prepare(Request request) const;
    Document exchange(const Request& request, const std::stop_token& stop, std::size_t limit,
                      bool may_refuse);

    std::shared_ptr<Client> m_client;
    FetchOptions m_options;
    http::BlockingRunner m_runner;
};

} // namespace mirror::upstream
