#pragma once

#include "mirror/model/snapshot.hpp"
#include "mirror/net/http/message.hpp"
#include "mirror/util/url.hpp"

#include <atomic>
#include <condition_variable>
#include <functional>

namespace mirror::record {

/// What tells one recorded request from another.
struct RequestKey {
    RequestKey(const util::Url& asked, const http::Headers& request);

    /// With its secrets masked.
    std::string url;
    http::Headers headers;
    /// For anything but an archive, Accept is part of the key: servers often vary by it without saying so.
    bool is_archive;
    /// A hash of the credentials, or empty for none. It is never stored.
    std::string login;

    /// Equal for requests that may share a download, as far as is known before the response.
    std::string key() const { return url + ' ' + login + ' ' + (is_archive ? "" : headers.get("Accept")); }
};

/// The replies that have been recorded so far, and what could not be. Safe to use from several threads.
class RecordedResponses {
public:
    enum class Body {
        plain,
        /// The URL names its digest, so it is kept like a packed file.
        pinned,
        // As policy::Verdict has them. A command that asks again gets another try.
        doubtful,
        wrong,
    };

    explicit RecordedResponses(util::Path folder) : m_folder(std::move(folder)) {}

    const util::Path& folder() const { return m_folder; }
    util::Path path_of(const model::File& file) const { return m_folder / file.sha256; }

    /// Finds recorded content for a repeated request, so that the command sees what its replay will.
    std::optional<model::File> find(const RequestKey& key);

    /// Takes over the body. A later reply replaces an earlier one, but an error, a redirect or a page in
    /// the file's place never replaces content.
    void add(const RequestKey& key, const model::Response& response, const util::Path& body, Body kind);
    /// Failures are replayed too, since a command may react by trying another source.
    void add_failure(const RequestKey& key, int status, const std::string& cause);

    /// If no response follows, the request is recorded as a timeout.
    void note_asked(const RequestKey& key);
    util::Strings asked_by(std::string_view agent);

    /// The omission is dropped if content is recorded for the same URL, before or after.
    void omit(const model::Omission& omission);

    // These let the recording wait for downloads that outlive their clients.
    void begin_download();
    void end_download();
    void note_progress() { ++m_progress; }
    void wait_for_downloads(const std::function<bool()>& keep_waiting);

    /// Sets the snapshot's files and omissions. Call this after the last request.
    void finish(model::Snapshot& snapshot);

private:
    struct Recorded {
        model::File file;
        std::string login;
        Body body;

        bool is_content() const { return file.is_content() && (body == Body::plain || body == Body::pinned); }
        bool suits(const RequestKey& key) const;
    };

    util::Path m_folder;
    std::atomic<std::uint64_t> m_progress = 0;
    std::mutex m_mutex;
    std::condition_variable m_download_ended;
    std::size_t m_downloads = 0;
    std::map<std::string, std::vector<Recorded>> m_replies;
    std::map<std::string, RequestKey> m_asked;
    std::map<std::string, model::Omission> m_omissions;
};

} // namespace mirror::record
