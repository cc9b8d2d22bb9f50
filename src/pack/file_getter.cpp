#include "file_getter.hpp"

#include "file_checks.hpp"
#include "file_source.hpp"
#include "mirror/address/file_key.hpp"
#include "mirror/address/internal.hpp"
#include "mirror/address/secrets.hpp"
#include "mirror/ecosystems/table.hpp"
#include "mirror/net/policy/storage.hpp"
#include "mirror/net/upstream/blocking_client.hpp"
#include "mirror/util/error.hpp"
#include "mirror/util/folder.hpp"
#include "mirror/util/text.hpp"
#include "source_failures.hpp"

#include <fmt/core.h>

namespace mirror::pack {
namespace {

/// True if its record shows that anyone could have fetched the file.
bool is_public(const model::File& file) {
    std::string_view origin = file.origin;
    util::consume_prefix(origin, "git+");
    const auto url = util::Url::parse_http(origin);
    return !file.credentials && url && !address::is_internal_host(url->host);
}

/// What the index or the lock says wins over what the file says of itself.
std::optional<model::Package> package_of(const WantedFile& wanted, const model::Response& response,
                                         const util::FileSlice& content) {
    auto listed = wanted.package;
    if (!listed || !model::Package::is_filename(listed->filename)) {
        // Only the pack of a whole model knows whether a page of its listing is the last.
        const auto resource = ecosystems::find_on_hub(wanted.urls[0]);
        const bool is_listing = resource && resource->kind == ecosystems::HubResource::Kind::listing;
        return is_listing ? std::nullopt : ecosystems::identify(wanted.urls[0], response, content);
    }
    auto url = wanted.urls[0];
    const bool is_from_hub = ecosystems::is_from_hub(listed);
    if (!is_from_hub) {
        url.path = url.path.substr(0, url.path.rfind('/') + 1) + util::percent_encode(listed->filename);
    }
    const auto identify = is_from_hub ? ecosystems::identify_on_hub : ecosystems::identify;
    if (auto found = identify(url, response, content); found && found->ecosystem == listed->ecosystem) {
        listed->attributes.merge(found->attributes);
    }
    return listed;
}

/// Gets one file: from the store, from a local path, by download, or by rebuilding it from git. The last
/// three fill in `m_file`, and leave the bytes at `m_content`.
class FileGetter {
public:
    FileGetter(Context& context, const WantedFile& wanted, std::optional<std::uint64_t> expected)
        : m_context(context), m_wanted(wanted), m_name(wanted.name()),
          m_activity(context.progress, m_name, expected) {}

    GotFile get() {
        if (auto earlier = m_context.fetched(m_wanted)) {
            auto content = earlier->open(m_context.store);
            verify_file(content, m_wanted);
            m_file = std::move(earlier->record);
            complete_record(content);
            return {std::move(m_file), earlier->path};
        }
        auto held = m_wanted.path.empty() ? take_from_store() : std::nullopt;
        const bool is_held = held.has_value();
        if (!is_held) {
            if (m_wanted.path.empty()) {
                download();
            } else {
                copy_local();
            }
            m_context.insertion.add_blob(m_content, m_file.chunk_digests());
            m_file.chunk_states = std::string();
        }
        complete_record(is_held ? std::move(*held) : util::FileSlice::open(m_content));
        m_activity.set_result(fmt::format("{}{}{}", util::human_size(m_file.size),
                                          is_held ? ", already held" : "",
                                          m_is_rebuilt ? ", rebuilt from git" : ""));
        if (m_wanted.urls[0].is_https() && !m_file.answers_https()) {
            m_context.progress.warn(fmt::format("{} came over plain http with no checksum, so it is served "
                                                "for http:// only; pin it to change that",
                                                m_name));
        }
        return {std::move(m_file), m_content};
    }

private:
    std::optional<util::FileSlice> take_from_store() {
        const auto& pins = m_wanted.pins;
        const bool is_from_hub = ecosystems::is_from_hub(m_wanted.package);
        if ((pins.empty() && !(is_from_hub && m_wanted.check)) ||
            (pins.contains("sha256") && !m_context.store.content.has_file(pins.at("sha256")))) {
            return std::nullopt;
        }
        for (const auto& url : m_wanted.urls) {
            for (auto& held : m_context.store.index.all_files_like(url)) {
                if (auto content = open_if_wanted(held)) {
                    m_file = std::move(held);
                    m_file.make_plain();
                    return content;
                }
            }
        }
        return is_from_hub ? take_from_other_version() : std::nullopt;
    }

    /// Another image may have the same layer, and another commit the same file.
    std::optional<util::FileSlice> take_from_other_version() {
        const auto& package = m_wanted.package.value();
        for (const auto& held : m_context.store.index.files_of_package(package.key(), {})) {
            if (held.item.package.value().filename != package.filename) {
                continue;
            }
            if (auto content = open_if_wanted(held.item)) {
                m_file.sha256 = held.item.sha256;
                m_file.origin = address::redacted(m_wanted.sources.at(0));
                m_file.secure = m_wanted.sources[0].is_https();
                return content;
            }
        }
        return std::nullopt;
    }

    std::optional<util::FileSlice> open_if_wanted(const model::File& held) const {
        if (!held.is_content() || (m_wanted.is_anonymous() && !is_public(held))) {
            return std::nullopt;
        }
        try {
            auto content = m_context.store.content.open(held.sha256, held.size, store::Check::size);
            auto expected = m_wanted.pins;
            expected.emplace("sha256", held.sha256);
            const bool matches = expected.at("sha256") == held.sha256 &&
                                 util::digest_file(content, expected).whole == expected;
            if (matches && m_wanted.check) {
                m_wanted.check(content);
            }
            return matches ? std::optional<util::FileSlice>(std::move(content)) : std::nullopt;
        } catch (const util::Error& error) {
            m_context.progress.warn(
                fmt::format("the stored copy of {} is not used: {}", m_name, error.what()));
            return std::nullopt;
        }
    }

    void copy_local() {
        if (m_wanted.is_anonymous() && m_wanted.sources.empty()) { // Otherwise a solver has put it there.
            throw util::Error("an anonymous manifest may not take a file from this machine",
                              "Remove \"path\", or move the entry to a manifest without anonymous = true.");
        }
        if (!fs::is_regular_file(m_wanted.path)) {
            throw util::Error(fmt::format("there is no file at {}", m_wanted.path.string()),
                              "Download it by hand to that path, which is relative to the manifest.");
        }
        m_content = m_context.scratch() / ("local-" + util::random_hex(8));
        auto copy = util::File::create(m_content);
        const auto local = util::FileSlice::open(m_wanted.path);
        util::FileHasher hasher(m_wanted.pins);
        std::uint64_t done = 0;
        local.copy_to([&, write = copy.eager_sink()](std::string_view bytes) {
            write(bytes);
            hasher.update(bytes);
            m_activity.advance(done += bytes.size(), local.length);
        });
        try {
            m_file.set_digests(
                verify_file(util::FileSlice::whole(std::move(copy)), m_wanted, hasher.finish()));
        } catch (const util::Error& error) {
            throw error.about(m_wanted.path.filename().string());
        }
        const auto* source = m_wanted.sources.empty() ? nullptr : m_wanted.sources.data();
        m_file.origin = source != nullptr ? address::redacted(*source)
                                          : "file:" + util::percent_encode(m_wanted.path.filename().string());
        m_file.secure = source == nullptr || source->is_https();
    }

    void download() {
        auto sources = sources_of(m_context, m_wanted);
        SourceFailures failures(m_name);
        const FileSource* furthest = nullptr;
        std::vector<FileSource*> queue;
        std::ranges::transform(sources, std::back_inserter(queue), [](auto& source) { return &source; });
        for (std::size_t i = 0; i < queue.size(); ++i) {
            auto& source = *queue[i];
            const bool is_last = i + 1 == queue.size();
            const bool may_wait = is_last || i >= sources.size();
            try {
                if (furthest != nullptr && !m_wanted.pins.empty()) {
                    source.continue_from(*furthest);
                }
                download_from(source, is_last, may_wait);
                return;
            } catch (const util::Error& error) {
                if (!may_wait &&
                    dynamic_cast<const util::Busy*>(&error) != nullptr) { // Try the others first.
                    queue.push_back(&source);
                } else {
                    failures.add(address::redacted(source.url()), with_file_remedy(error, m_wanted));
                }
                furthest = furthest == nullptr || source.size() > furthest->size() ? &source : furthest;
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
                m_file.set_digests(verify_file(util::FileSlice::open(m_content), m_wanted));
                m_file.secure = m_is_rebuilt = true;
                break;
            } catch (const util::Error& error) {
                // Keep only the message: the remedy is about a repository, and a missing git must not end the
                // pack.
                failures.add("a rebuild from " + archive->repository.str(), util::Error(error.what()));
                util::throw_if_stopped(m_context.jobs.stop_token());
            }
        }
        return m_is_rebuilt;
    }

    void download_from(FileSource& source, bool is_last, bool may_wait) {
        m_content = source.file();
        for (bool may_be_stale = true;; may_be_stale = false) {
            const auto result = source.download(m_activity, may_wait);
            try {
                m_file.set_digests(accept_download(m_content, result, m_wanted, m_context.progress));
                m_file.origin = source.origin();
                m_file.headers = result.headers;
                m_file.secure = result.secure;
                m_file.credentials = result.credentials;
                return;
            } catch (const util::Error&) {
                const bool tries_afresh = result.resumed && may_be_stale;
                // The fault may be in the pin, so the last bytes stay for a pack with the right one.
                if (tries_afresh || !is_last || m_wanted.pins.empty()) {
                    source.discard();
                }
                if (!tries_afresh) {
                    throw;
                }
            }
        }
    }

    void complete_record(const util::FileSlice& content) {
        m_file.urls.clear();
        for (const auto& url : m_wanted.urls) {
            util::add_once(m_file.urls, address::masked(url).str());
        }
        m_file.size = content.length;
        m_file.pins = m_wanted.pins;
        if (m_wanted.is_pinned_as_it_comes) {
            m_file.pins["sha256"] = m_file.sha256;
        }
        m_file.credentials |= m_wanted.credentials;
        // Only upstream's headers tell a hub's file, and a held copy has lost those.
        if (m_wanted.package || !ecosystems::is_from_hub(m_file.package)) {
            m_file.package = package_of(m_wanted, m_file, content);
        }
        m_file.headers = policy::headers_of_file(m_file.headers);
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

std::uint64_t known_size_to_get(Context& context, const WantedFile& wanted) {
    if (const auto pin = wanted.pins.find("sha256");
        (pin != wanted.pins.end() && context.store.content.has_file(pin->second)) ||
        context.fetched(wanted)) {
        return 0;
    }
    return wanted.path.empty() ? wanted.size : util::size_on_disk(wanted.path);
}

std::uint64_t space_already_taken(Context& context, const WantedFile& wanted) {
    std::uint64_t most = 0;
    for (const auto& url : wanted.sources.empty() ? wanted.urls : wanted.sources) {
        most = std::max(most, context.downloads.space_left_under(download_name(url, wanted)));
    }
    return most;
}

GotFile get_file(Context& context, const WantedFile& wanted, std::optional<std::uint64_t> expected) {
    return FileGetter(context, wanted, expected).get();
}

} // namespace mirror::pack
