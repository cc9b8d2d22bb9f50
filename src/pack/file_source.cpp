#include "file_source.hpp"

#include "mirror/address/secrets.hpp"

#include <fmt/core.h>

namespace mirror::pack {

std::string download_name(const util::Url& listed, const WantedFile& wanted) {
    return util::sha256_hex(listed.str() + (wanted.is_anonymous() ? " anonymous" : ""));
}

FileSource::FileSource(Context& context, const WantedFile& wanted, const util::Url& listed, util::Url url)
    : m_context(&context), m_wanted(&wanted), m_url(std::move(url)),
      m_file(context.downloads.claim(download_name(listed, wanted))) {
    const auto note = context.downloads.note_on(m_file);
    m_origin = util::cut(note, " ").before;
    m_state = util::cut(note, " ").after;
    // Without a pin, nothing shows that two servers have the same file.
    if ((m_origin.empty() || (wanted.pins.empty() && m_origin != address::redacted(m_url))) && size() > 0) {
        discard();
    }
}

std::uint64_t FileSource::size() const {
    return fs::exists(m_file) ? fs::file_size(m_file) : 0;
}

void FileSource::remember(std::string origin, std::string state) {
    m_context->downloads.add_note(m_file, origin + ' ' + state);
    m_origin = std::move(origin);
    m_state = std::move(state);
}

void FileSource::discard() {
    if (!m_state.empty()) {
        remember({}, {});
    }
    fs::remove(m_file);
}

void FileSource::continue_from(const FileSource& other) {
    // A copy, since this server may answer with an error page that would replace the bytes.
    if (other.size() > size()) {
        discard();
        fs::copy_file(other.m_file, m_file);
        remember(other.m_origin, other.m_state);
        m_is_copy = true;
    }
}

upstream::Downloaded FileSource::download(util::Activity& activity, bool may_wait) {
    auto retrier = m_context->retrier(address::redacted(m_url));
    if (!may_wait) {
        retrier.refuse_to_wait();
    }
    try {
        return m_wanted->locate || m_wanted->authorize ? fetch_by_link(retrier, activity)
                                                       : fetch({"GET", m_url}, retrier, activity);
    } catch (const util::Error&) {
        if (m_is_copy || size() == 0) {
            discard();
        }
        throw;
    }
}

upstream::Downloaded FileSource::fetch(const upstream::Request& request, util::Retrier& retrier,
                                       util::Activity& activity) {
    const auto on_progress = [&](std::uint64_t bytes, std::uint64_t total) {
        m_is_copy = false;
        activity.advance(bytes, total);
    };
    const auto on_state = [&](const std::string& state) { remember(address::redacted(m_url), state); };
    constexpr std::size_t k_connections = 4;
    return m_context->client(m_wanted->access)
        .download({request, m_file, m_wanted->pins, on_progress, m_state, on_state,
                   m_context->options.jobs == 1 ? 1 : k_connections},
                  retrier);
}

/// Servers refuse an expired link or token with all sorts of statuses, so any refusal earns a new one.
upstream::Downloaded FileSource::fetch_by_link(util::Retrier& retrier, util::Activity& activity) {
    constexpr int k_most_useless_links = 3;
    auto furthest = size();
    std::optional<FileLocation> located;
    for (int useless_links = 0;;) {
        if (m_wanted->locate) {
            retrier.run([&] { located = m_wanted->locate(m_url); });
        } else {
            located = {{"GET", m_url, m_wanted->authorize(located.has_value())}, m_wanted->credentials};
        }
        try {
            auto result = fetch(located->request, retrier, activity);
            // A signed link is the server's doing, not a credential of the user's.
            result.credentials = located->credentials;
            return result;
        } catch (const util::Error& error) {
            useless_links = size() > furthest ? 0 : useless_links + 1;
            furthest = std::max(furthest, size());
            if (error.kind() != util::Error::Kind::permanent ||
                error.cause() == util::Error::Cause::rate_limited || useless_links == k_most_useless_links) {
                throw;
            }
        }
    }
}

std::vector<FileSource> sources_of(Context& context, const WantedFile& wanted) {
    std::vector<FileSource> sources;
    for (const auto& listed : wanted.sources.empty() ? wanted.urls : wanted.sources) {
        auto url = wanted.sources.empty() ? context.rewritten(listed, wanted.access) : listed;
        if (!url.is_ftp()) {
            sources.emplace_back(context, wanted, listed, std::move(url));
        }
    }
    if (sources.empty()) {
        throw util::Error(
            "mirror serves ftp URLs, but does not fetch over ftp",
            "Add an http or https copy as mirrors = [\"...\"]; many ftp sites have one at the same "
            "path. Or download the file by hand, and give it as path = \"...\".");
    }
    // Go on where an earlier pack got furthest. Without a pin, a mirror may be behind the file's own URL.
    std::stable_sort(sources.begin() + (wanted.pins.empty() ? 1 : 0), sources.end(),
                     [](const auto& a, const auto& b) { return a.size() > b.size(); });
    return sources;
}

util::Error with_file_remedy(const util::Error& error, const WantedFile& wanted) {
    using Cause = util::Error::Cause;
    const bool is_certificate =
        error.cause() == Cause::untrusted_certificate || error.cause() == Cause::invalid_certificate;
    if (!is_certificate || !wanted.sources.empty()) { // A package or an LFS object has no [[file]] to edit.
        return error;
    }
    const auto remedy = fmt::format(
        "{}\n  {} add another URL, even an http:// one, as mirrors = [\"...\"]{}.", error.remedy(),
        wanted.pins.empty() ? "Or pin the file with a sha256 that you trust. You can then safely"
                            : "The pin vouches for the bytes, so you can safely",
        wanted.is_anonymous() ? "" : ", or download the file by hand and give it as path = \"...\"");
    return util::Error(error.what(), remedy, error.kind(), error.cause());
}

} // namespace mirror::pack
