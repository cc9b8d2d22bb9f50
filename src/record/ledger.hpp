#pragma once

#include "mirror/http/message.hpp"
#include "mirror/snapshot/snapshot.hpp"
#include "mirror/store/blobs.hpp"
#include "mirror/util/url.hpp"

#include <condition_variable>

namespace mirror::record {

/// What tells one recorded request from another.
struct Asking {
    Asking(const util::Url& asked, const http::Headers& request);

    /// Masked.
    std::string url;
    /// Servers choose among pages by it, often with no Vary to say so. Nothing for an archive.
    std::optional<std::string> accept;
    bool credentials;

    std::string key() const { return url + ' ' + accept.value_or(""); }
};

/// The replies that have been recorded so far, and what could not be. Safe to use from several threads.
class Ledger {
public:
    explicit Ledger(util::Path folder) : m_folder(std::move(folder)) {}

    const util::Path& folder() const { return m_folder; }
    util::Path path_of(const snapshot::File& file) const { return m_folder / file.sha256; }

    /// Content that may answer again, so that the command sees what its replay will.
    std::optional<snapshot::File> find(const Asking& asking);

    /// Takes over the body. A later reply takes the place of an earlier, unless only the earlier is content.
    /// A body that `is_pinned` by its own URL is kept as a packed file would be.
    void add(const Asking& asking, const http::Response& response, const store::Blob& body, bool is_secure,
             bool is_pinned);
    void add_text(const Asking& asking, int status, std::string_view text);

    /// It stands unless content is recorded for that URL, before or after.
    void omit(snapshot::Omission omission);

    void begin_download();
    void end_download();
    bool wait_for_downloads(std::chrono::milliseconds longest);

    std::vector<snapshot::File> files();
    std::vector<snapshot::Omission> omissions();

private:
    util::Path m_folder;
    std::mutex m_mutex;
    std::condition_variable m_download_ended;
    std::size_t m_downloads = 0;
    /// By URL, and then by key.
    std::map<std::string, std::map<std::string, snapshot::File>> m_files;
    std::map<std::string, snapshot::Omission> m_omissions;
};

} // namespace mirror::record
