#include "keeping.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/ecosystems/table.hpp"
#include "mirror/net/policy/storage.hpp"
#include "mirror/serve/listings.hpp"

#include <fmt/core.h>

namespace mirror::cache {
namespace {

/// True for a package that its publisher could have built again under the same name.
bool may_be_rebuilt(const store::CacheEntry& entry) {
    constexpr std::size_t k_shortest_digest = 32;
    const auto url = util::Url::parse(entry.url).value();
    const auto name = url.filename();
    const auto stem = util::cut(name, ".").before;
    return ecosystems::classify(url).is_immutable && !policy::Directives(entry.headers).has("immutable") &&
           !(stem.size() >= k_shortest_digest && util::is_hex(stem));
}

class EntrySink : public serve::DownloadSink {
public:
    EntrySink(Context& context, const serve::Query& query, std::string variant)
        : DownloadSink(context.engine.scratch, context.options.max_size),
          m_context(context.shared_from_this()), m_entries(context.engine.store.cache.entries),
          m_url(query.route.url), m_request(query.request.headers), m_variant(std::move(variant)) {}

    void keep(const model::Response& response, const policy::TimedResponse& timed,
              store::NewBody body) override {
        store::CacheEntry entry = {response,       policy::cache_key(m_url), m_variant, timed.requested,
                                   timed.received, timed.is_redirected,      {}};
        // Anyone can find a package by its name, so a file that is only for some clients is not kept as one.
        if (!m_url.is_http() ||
            (ecosystems::is_from_hub(entry.package) && policy::is_for_some_clients(entry.headers))) {
            entry.package.reset();
        }
        if (m_index_owner != nullptr && entry.is_content()) {
            m_entries.outdate(packages_in_doubt(*m_index_owner, entry, body));
        }
        const auto differs = [&](const store::CacheEntry& earlier) {
            return earlier.variant == entry.variant && earlier.sha256 != entry.sha256;
        };
        const bool replaces_other_bytes =
            !m_is_new && std::ranges::any_of(m_entries.of_url(entry.url), differs);
        m_entries.put(std::move(entry), std::move(body));
        if (replaces_other_bytes) { // A crash must not bring those back, once a client has seen these.
            m_context->engine.committer.commit();
        }
    }

    bool takes_memory() const override { return m_entries.has_room_in_memory(); }
    bool keeps_quickly() const override { return m_is_new && m_index_owner == nullptr; }

    void note_disk_failure(const util::Error& error) override {
        m_context->engine.on_problem(
            fmt::format("{} is delivered but not kept: {}", address::redacted(m_url), util::describe(error)));
    }

private:
    /// The entries that may not be what this index now describes.
    std::vector<store::CacheEntry> packages_in_doubt(const ecosystems::Ecosystem& owner,
                                                     const store::CacheEntry& index,
                                                     const store::NewBody& body) {
        bool has_changed = false;
        for (const auto& earlier : m_entries.of_url(index.url)) {
            if (earlier.sha256 == index.sha256) {
                return {};
            }
            has_changed |= earlier.is_content() && earlier.variant == index.variant;
        }
        if (has_changed) { // Its packages may be waiting in another daemon's batch.
            m_context->engine.store.cache.database.wait_for_other_daemons();
        }
        // An index that is seen for the first time is worth a question, but not a second download.
        const auto is_in_doubt = [&](const store::CacheEntry& entry) {
            return may_be_rebuilt(entry) &&
                   (has_changed || entry.headers.has("ETag") || entry.headers.has("Last-Modified"));
        };
        std::vector<store::CacheEntry> entries;
        if (owner.read_index == nullptr) {
            entries = m_entries.current_under(ecosystems::covered_prefix(m_url, m_request));
            std::erase_if(entries, std::not_fn(is_in_doubt));
            return entries;
        }
        for (const auto& [entry, link] :
             serve::entries_listed_in(m_entries, owner, m_url, index, body.open())) {
            if (link.sha256.empty() ? is_in_doubt(entry) : link.sha256 != entry.sha256) {
                // With the files beside it, such as its metadata.
                util::append(entries, m_entries.current_under(entry.url));
            }
        }
        return entries;
    }

    std::shared_ptr<Context> m_context;
    store::CacheEntries& m_entries;
    util::Url m_url;
    http::Headers m_request;
    std::string m_variant;
    bool m_is_new = m_entries.surely_lacks(policy::cache_key(m_url));
    const ecosystems::Ecosystem* m_index_owner = ecosystems::index_owner(m_url, m_request);
};

} // namespace

Keeping keeping_for(const serve::Fetched& fetched, const util::Url& url, const policy::FreshnessRule& rule) {
    const auto& head = fetched.answer->head;
    // What a redirect to a signed link says is mostly about the link, and a package is the same for all.
    const auto redirect_says = [&](const char* directive) {
        return !rule.kind.is_immutable && std::ranges::any_of(fetched.redirects, [&](const auto& headers) {
            return policy::Directives(headers).has(directive);
        });
    };
    if (fetched.verdict == policy::Verdict::wrong || redirect_says("private")) {
        return Keeping::never;
    }
    if (!policy::is_storable(head, rule)) {
        return policy::is_needed_in_outage(head, rule) ? Keeping::for_outage : Keeping::never;
    }
    const bool is_doubtful = fetched.verdict == policy::Verdict::doubtful || redirect_says("no-store");
    // Where such a redirect leads, each client needs a cookie of its own.
    const bool hands_out_cookie = policy::redirect_target(head, url) && policy::sets_login(head.headers);
    return hands_out_cookie || (is_doubtful && !rule.is_configured) ? Keeping::for_outage : Keeping::shared;
}

void mark_for_outage(serve::Fetched& fetched) {
    auto& headers = fetched.timed.response.headers;
    headers.set("Cache-Control", policy::may_outlive(fetched.timed, {}) ? "max-age=0" : "no-cache");
    if (fetched.verdict ==
        policy::Verdict::doubtful) { // Upstream could confirm a page by the real file's date.
        headers.remove("ETag");
        headers.remove("Last-Modified");
    }
}

util::Url restricted_url(util::Url url) {
    url.port = url.effective_port();
    url.scheme.insert(0, "login+");
    return url;
}

std::unique_ptr<serve::DownloadSink> make_entry_sink(Context& context, const serve::Query& query,
                                                     std::string variant) {
    return std::make_unique<EntrySink>(context, query, std::move(variant));
}

} // namespace mirror::cache
