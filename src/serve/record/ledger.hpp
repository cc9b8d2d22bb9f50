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

    /// Masked.
    std::string url;
    http::Headers headers;
    /// Servers choose among pages by Accept, often with no Vary to say so.
    bool is_archive;
    /// Differs between logins, and is empty for none. It is never written down.
    std::string login;

    /// Equal for requests that may share a download, as far as shows before its reply.
    std::string key() const { return url + ' ' + login + ' ' + (is_archive ? "" : headers.get("Accept")); }
};

/// The replies that have been recorded so far, and what could not be. Safe to use from several threads.
class Ledger {
public:
    explicit Ledger(util::Path folder) : m_folder(std::move(folder)) {}

    const util::Path& folder() const { return m_folder; }
    util::Path path_of(const model::File& file) const { return m_folder / file.sha256; }

    /// Content that may answer again, so that the command sees what its replay will.
    std::optional<model::File> find(const RequestKey& key);

    /// Takes over the body. A later reply takes the place of an earlier, unless only the earlier is content.
    /// A body that `is_pinned` by its own URL is kept as a packed file would be.
    void add(const RequestKey& key, const model::Response& response, const util::Path& body, bool is_pinned);
    /// A command may go on to another source, and must then do the same in its replay.
    void add_failure(const RequestKey& key, int status, const std::string& cause);

    /// A request that nothing comes of is recorded as having timed out.
    void note_asked(const RequestKey& key);

    /// It stands unless content is recorded for that URL, before or after.
    void omit(const model::Omission& omission);

    void begin_download();
    void end_download();
    void note_progress() { ++m_progress; }
    void wait_for_downloads(const std::function<bool()>& keep_waiting);

    /// For once nothing more will be asked.
    void finish(model::Snapshot& snapshot);

private:
    struct Recorded {
        model::File file;
        std::string login;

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
