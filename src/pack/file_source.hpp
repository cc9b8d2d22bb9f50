#pragma once

#include "file_getter.hpp"

namespace mirror::pack {

/// One place to download a file from. What arrives from it outlasts a failed pack, and is found again by the
/// URL alone, whatever else has changed in the manifest.
class FileSource {
public:
    /// `listed` is the URL before any rewrite.
    FileSource(Context& context, const WantedFile& wanted, const util::Url& listed, util::Url url);

    const util::Url& url() const { return m_url; }
    const util::Path& file() const { return m_file; }
    /// How many bytes are here so far.
    std::uint64_t size() const;
    /// Where the bytes came from, which an earlier pack may have rewritten differently.
    const std::string& origin() const { return m_origin; }

    /// Gets whatever is missing, with retries. Unless it `may_wait`, a Retry-After is thrown as util::Busy.
    upstream::Downloaded download(util::Activity& activity, bool may_wait);
    /// Starts from a copy of the other's bytes, if it has more. Only a pin makes that safe.
    void continue_from(const FileSource& other);
    void discard();

private:
    void remember(std::string origin, std::string state);
    upstream::Downloaded fetch(const upstream::Request& request, util::Retrier& retrier,
                               util::Activity& activity);
    upstream::Downloaded fetch_by_link(util::Retrier& retrier, util::Activity& activity);

    Context* m_context;
    const WantedFile* m_wanted;
    util::Url m_url;
    util::Path m_file;
    std::string m_origin;
    /// As upstream::FileDownload has it.
    std::string m_state;
    /// Nothing has arrived since `continue_from`.
    bool m_is_copy = false;
};

/// The name under which the store keeps what has come from that URL.
std::string download_name(const util::Url& listed, const WantedFile& wanted);

/// The sources in the order to try them. Throws if there is none.
std::vector<FileSource> sources_of(Context& context, const WantedFile& wanted);

/// Adds what a manifest can do about a bad certificate. Any other error stays as it is.
util::Error with_file_remedy(const util::Error& error, const WantedFile& wanted);

} // namespace mirror::pack
