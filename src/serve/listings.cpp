#include "mirror/serve/listings.hpp"

#include "mirror/ecosystems/table.hpp"
#include "mirror/ecosystems/url_path.hpp"
#include "mirror/net/policy/storage.hpp"
#include "mirror/util/gzip.hpp"

#include <set>

namespace mirror::serve {
namespace {

/// A page that is malformed or too large lists nothing.
std::vector<ecosystems::ListedFile> read_links(const ecosystems::Ecosystem& ecosystem, const util::Url& url,
                                               const model::Response& page, const util::FileSlice& body) {
    constexpr std::size_t k_largest_page = 64UL << 20U;
    std::string text;
    const util::Sink append = [&](std::string_view bytes) {
        if (text.append(bytes).size() > k_largest_page) {
            throw util::too_large("the page", k_largest_page);
        }
    };
    try {
        util::GzipDecoder decoder(append);
        const bool is_gzipped = util::contains(page.headers.get("Content-Encoding"), "gzip");
        body.copy_to([&](std::string_view bytes) { is_gzipped ? decoder.write(bytes) : append(bytes); });
        return ecosystem.read_index(text, url);
    } catch (const util::Error& error) {
        if (error.kind() == util::Error::Kind::local) {
            throw;
        }
        return {};
    }
}

/// A hub's file is kept under its commit, though a link may name a branch. Returns the newest such entry.
std::vector<store::CacheEntry> kept_by_commit(const std::vector<store::CacheEntry>& entries,
                                              const util::Url& link) {
    const auto resource = ecosystems::find_on_hub(link);
    if (!resource || resource->is_fixed) {
        return {};
    }
    const auto found = std::ranges::find_if(entries, [&](const store::CacheEntry& entry) {
        const auto fixed = resource->api->fixed_url(link, entry.headers);
        return fixed && policy::cache_key(*fixed) == entry.url;
    });
    return found != entries.end() ? std::vector{*found} : std::vector<store::CacheEntry>();
}

} // namespace

std::vector<store::CacheEntry> entries_behind(store::CacheEntries& entries, util::Url url) {
    for (int redirects = 0; redirects < policy::k_most_redirects; ++redirects) {
        auto found = entries.of_url(policy::cache_key(url));
        const auto target = found.empty() ? std::nullopt : policy::redirect_target(found.front().head(), url);
        if (!target) {
            std::erase_if(found, [](const auto& entry) { return !entry.is_content(); });
            return found;
        }
        url = *target;
    }
    return {};
}

std::vector<ListedEntry> entries_listed_in(store::CacheEntries& entries,
                                           const ecosystems::Ecosystem& ecosystem, const util::Url& url,
                                           const model::Response& page, const util::FileSlice& body) {
    const auto match = ecosystems::match_index(url);
    const auto name = match ? match->name : std::string(ecosystems::UrlPath(url).from_end(0));
    const auto of_package = entries.of_package(model::Package::key_of(ecosystem.name, name));
    std::set<std::string> filenames;
    for (const auto& entry : of_package) {
        filenames.insert(entry.package.value().filename);
    }
    if (filenames.empty()) {
        return {};
    }
    std::vector<ListedEntry> listed;
    for (const auto& link : read_links(ecosystem, url, page, body)) {
        if (!filenames.contains(link.package.filename)) {
            continue;
        }
        const auto target = util::Url::parse(link.url).value();
        auto behind = entries_behind(entries, target);
        if (behind.empty()) {
            behind = kept_by_commit(of_package, target);
        }
        for (auto& entry : behind) {
            if (entry.package && entry.package->filename == link.package.filename) {
                listed.push_back({std::move(entry), link});
            }
        }
    }
    return listed;
}

std::vector<store::CacheEntry> entries_listed_at(store::CacheEntries& entries,
                                                 const ecosystems::Ecosystem& ecosystem,
                                                 const util::Url& url) {
    std::vector<store::CacheEntry> packages;
    for (const auto& page : entries_behind(entries, url)) {
        const auto body = entries.open(page, store::Check::on_read);
        if (!body) {
            continue;
        }
        for (auto& [entry, link] :
             entries_listed_in(entries, ecosystem, util::Url::parse(page.url).value(), page, *body)) {
            if (link.sha256.empty() || link.sha256 == entry.sha256) {
                entry.package.value().attributes.merge(link.package.attributes);
                packages.push_back(std::move(entry));
            }
        }
    }
    return packages;
}

} // namespace mirror::serve
