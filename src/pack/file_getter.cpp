#include "file_getter.hpp"

#include "content.hpp"
#include "mirror/address/inner.hpp"
#include "mirror/address/secrets.hpp"
#include "mirror/ecosystems/table.hpp"
#include "mirror/net/policy/storage.hpp"
#include "mirror/net/upstream/blocking_client.hpp"
#include "rebuild.hpp"
#include "source_failures.hpp"

#include <fmt/core.h>

namespace mirror::pack {
namespace {

/// As far as its record shows, anyone could have fetched it.
bool is_public(const model::File& file) {
    std::string_view origin = file.origin;
    util::consume_prefix(origin, "git+");
    const auto url = util::Url::parse_http(origin);
    return !file.credentials && url && !address::is_inner_host(url->host);
}

/// Each way of getting a file fills in the record and says where the bytes lie.
class FileGetter {
public:
    FileGetter(Context& context, const WantedFile& wanted)
        : m_context(context), m_wanted(wanted), m_name(wanted.name()), m_activity(context.progress, m_name) {}

    model::File get() {
        auto held = m_wanted.path.empty() ? take_from_store() : std::nullopt;
        const bool is_held = held.has_value();
        if (!is_held) {
            if (m_wanted.path.empty()) {
                download();
            } else {
                copy_local();
            }
            m_context.insertion.add_blob(m_content, m_file.sha256);
        }
        describe(is_held ? std::move(*held) : util::FileSlice::open(m_content));
        m_activity.set_result(fmt::format("{}{}{}", util::human_size(m_file.size),
                                          is_held ? ", already held" : "",
                                          m_is_rebuilt ? ", rebuilt from git" : ""));
        if (m_wanted.urls[0].is_https() && !m_file.answers_https()) {
            m_context.progress.warn(fmt::format("{} came over plain http with no checksum, so it is served "
                                                "for http:// only; pin it to change that",
                                                m_name));
        }
        return std::move(m_file);
    }

private:
    std::optional<util::FileSlice> take_from_store() {
        for (const auto& url : m_wanted.pins.empty() ? std::vector<util::Url>() : m_wanted.urls) {
            for (auto& held : m_context.store.index.all_files_like(url)) {
                if (auto content = open_if_wanted(held)) {
                    m_file = std::move(held);
                    m_file.make_plain();
                    return content;
                }
            }
        }
        return std::nullopt;
    }

    std::optional<util::FileSlice> open_if_wanted(const model::File& held) const {
        if (!held.is_content() || (m_wanted.anonymous && !is_public(held))) {
            return std::nullopt;
        }
        try {
            auto content = m_context.store.content.open(held.sha256, held.size, store::Check::size);
            auto expected = m_wanted.pins;
            expected.emplace("sha256", held.sha256);
            const bool matches =
                expected.at("sha256") == held.sha256 && util::digest_file(content, expected) == expected;
            return matches ? std::optional<util::FileSlice>(std::move(content)) : std::nullopt;
        } catch (const util::Error& error) {
            m_context.progress.warn(
                fmt::format("the stored copy of {} is not used: {}", m_name, error.what()));
            return std::nullopt;
        }
    }

    void copy_local() {
        if (m_wanted.anonymous && !m_wanted.package) { // A package's path is where a solver put it.
            throw util::Error("an anonymous manifest may not take a file from this machine",
                              "Remove \"path\", or move the entry to a manifest without anonymous = true.");
        }
        if (!fs::is_regular_file(m_wanted.path)) {
            throw util::Error(fmt::format("there is no file at {}", m_wanted.path.string()),
                              "Download it by hand to that path, which is relative to the manifest.");
        }
        m_content = m_context.scratch() / ("local-" + util::random_hex(8));
        auto copy = util::File::create(m_content);
        util::File::open(m_wanted.path).copy_to(copy.sink());
        try {
            m_file.sha256 = check_pins(m_content, m_wanted.pins);
        } catch (const util::Error& error) {
            throw error.about(m_wanted.path.filename().string());
        }
        const auto* source = m_wanted.sources.empty() ? nullptr : m_wanted.sources.data();
        m_file.origin = source != nullptr ? address::redacted(*source)
                                          : "file:" + util::percent_encode(m_wanted.path.filename().string());
        m_file.secure = source == nullptr || source->is_https();
    }

    void download() {
        auto sources = m_wanted.sources;
        for (const auto& url : sources.empty() ? m_wanted.urls : std::vector<util::Url>()) {
            sources.push_back(m_context.rewritten(url, m_wanted.anonymous));
        }
        SourceFailures failures(m_name);
        for (const auto& source : sources) {
            try {
                download_from(source);
                return;
            } catch (const util::Error& error) {
                failures.add(address::redacted(source), error);
            }
        }
        if (m_wanted.pins.empty() || !rebuild(failures)) {
            throw failures.combined(
                "Check the URL and your network. If the file has moved, add a mirror or a rewrite.");
        }
    }

    bool rebuild(SourceFailures& failures) {
        m_content = m_context.scratch() / ("rebuilt-" + util::random_hex(8));
        util::Strings tried;
        for (const auto& url : m_wanted.urls) {
            const auto archive = address::ForgeArchive::parse(url);
            if (!archive || util::has(tried, archive->repository.key())) {
                continue;
            }
            tried.push_back(archive->repository.key());
            try {
                rebuild_archive(m_context, *archive, m_wanted, m_content, m_file);
                m_file.sha256 = check_pins(m_content, m_wanted.pins);
                m_file.secure = m_is_rebuilt = true;
                break;
            } catch (const util::Error& error) {
                // Its remedy would be about a repository, and a missing git is no reason to stop here.
                failures.add("a rebuild from " + archive->repository.str(), util::Error(error.what()));
                util::throw_if_stopped(m_context.jobs.stop_token());
            }
        }
        return m_is_rebuilt;
    }

    void download_from(const util::Url& source) {
        m_file.origin = address::redacted(source);
        m_content = m_context.downloads.path() /
                    util::sha256_hex(fmt::format("{} {} {}{}", m_wanted.where, m_wanted.urls[0].str(),
                                                 source.str(), m_wanted.anonymous ? " anonymous" : ""));
        auto retrier = m_context.retrier(m_file.origin);
        Located located = {{"GET", source}, false};
        if (m_wanted.locate) {
            retrier.run([&] { located = m_wanted.locate(source); });
        }

        const upstream::FileDownload request = {
            located.request, m_content, m_wanted.pins,
            [&](std::uint64_t bytes, std::uint64_t total) { m_activity.advance(bytes, total); }};
        for (bool may_be_stale = true;; may_be_stale = false) {
            auto result = m_context.client(m_wanted.anonymous).download(request, retrier);
            try {
                m_file.sha256 = accept_download(m_content, claimed_extension(m_wanted.urls, result),
                                                m_wanted.pins, result.headers);
                m_file.headers = policy::headers_of_file(result.headers);
                m_file.secure = result.secure;
                // A signed link is the server's doing, not a credential of the user's.
                m_file.credentials = m_wanted.locate ? located.credentials : result.credentials;
                return;
            } catch (const util::Error&) {
                upstream::discard_download(m_content);
                if (!result.resumed || !may_be_stale) { // Otherwise the older part may be at fault.
                    throw;
                }
            }
        }
    }

    void describe(const util::FileSlice& content) {
        m_file.urls.clear();
        for (const auto& url : m_wanted.urls) {
            util::add_once(m_file.urls, address::masked(url).str());
        }
        m_file.size = content.length;
        m_file.pins = m_wanted.pins;
        m_file.credentials |= m_wanted.credentials;
        const auto& listed = m_wanted.package;
        const auto found =
            ecosystems::identify(listed ? listed->filename : m_wanted.urls[0].filename(), content);
        m_file.package = listed ? listed : found;
        if (listed && found) { // What the index says wins.
            m_file.package->attributes.insert(found->attributes.begin(), found->attributes.end());
        }
    }

    Context& m_context;
    const WantedFile& m_wanted;
    std::string m_name;
    util::Activity m_activity;
    model::File m_file;
    util::Path m_content;
    bool m_is_rebuilt = false;
};

} // namespace

std::string WantedFile::name() const {
    return label.empty() ? address::redacted(urls.at(0)) : label;
}

model::File get_file(Context& context, const WantedFile& wanted) {
    return FileGetter(context, wanted).get();
}

} // namespace mirror::pack
