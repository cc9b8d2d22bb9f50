#include "mirror/serve/file_handler.hpp"

#include "mirror/address/file_key.hpp"
#include "mirror/address/secrets.hpp"
#include "mirror/ecosystems/table.hpp"
#include "mirror/net/policy/storage.hpp"
#include "mirror/serve/reply_table.hpp"
#include "mirror/store/retry_if_changed.hpp"
#include "mirror/util/digest.hpp"
#include "mirror/util/folder.hpp"
#include "mirror/util/gzip.hpp"

#include <fmt/core.h>

namespace mirror::serve {
namespace {

/// A bundle may come from anywhere, so its headers are filtered again before they are sent.
http::Headers headers_to_send(const model::File& file) {
    if (file.is_recorded) {
        return policy::for_storage(file.headers);
    }
    http::Headers headers = {{"Content-Type", "application/octet-stream"}};
    for (const auto* name : policy::k_headers_of_file) {
        if (const auto value = file.headers.get(name); !value.empty()) {
            headers.set(name, value);
        }
    }
    return headers;
}

/// True if the file found by its URL wins over the one found by a hub's name. It does if it alone is pinned,
/// if it has replaced the other at that URL, or if it is this client's recorded variant.
bool outranks(const Reply& exact, const Stored& by_name) {
    const auto& by_url = exact.made_from.value();
    const bool is_rival = by_name.is_at_url && by_url.sha256 != by_name.sha256;
    const bool is_chosen =
        by_url.is_recorded ? policy::is_for_some_clients(exact.response.headers) : !by_url.is_from_hub;
    return (by_url.is_pinned && !by_name.is_pinned) || (is_rival && is_chosen);
}

/// Fits `head` to the request's conditions and range, and returns what is to be sent, with its start checked.
util::FileSlice checked_portion(const http::Request& request, http::Response& head, const std::string& sha256,
                                const store::Content& content, bool dates_are_ordered) {
    if (head.status == 200) {
        head.headers.set("Accept-Ranges", "bytes");
        if (!head.headers.has("ETag")) {
            head.headers.add("ETag", fmt::format("\"{}\"", sha256));
        }
    }
    const auto portion = narrow(head, request, content.length, dates_are_ordered);
    if (content.checked && request.method != "HEAD") {
        content.checked->check_ahead(portion.offset, portion.length);
    }
    return content.part(portion.offset, portion.length);
}

} // namespace

std::vector<util::Url> equivalent_urls(const Route& route) {
    if (route.url.is_ftp()) {
        return {route.url};
    }
    auto urls = address::other_archive_spellings(route.url);
    urls.insert(urls.begin(), route.url);
    // Content fetched over http must not answer an https request. A /fetch/ request names no scheme.
    if (auto other = route.url; !other.is_https() || route.kind == Route::Kind::fetch) {
        other.scheme = other.is_https() ? "http" : "https";
        urls.push_back(std::move(other));
    }
    // Pip escapes the + of a version such as 2.1+cu121, and other clients do not.
    if (auto other = route.url; ecosystems::classify(other).is_immutable) {
        other.path = util::contains(other.path, "+") ? util::replace_all(other.path, "+", "%2B")
                                                     : util::replace_all(other.path, "%2B", "+");
        if (other.path != route.url.path) {
            urls.push_back(std::move(other));
        }
    }
    // Elsewhere, what is named like a secret may choose the content.
    if (address::has_secrets(route.url)) {
        const auto bare = address::without_secrets(route.url);
        if (const auto kind = ecosystems::classify(bare);
            bare.query.empty() && (kind.is_immutable || kind.is_index)) {
            urls.push_back(bare);
        }
    }
    return urls;
}

Reply stored_reply(const http::Request& request, http::Response head, const std::string& sha256,
                   store::Content content, bool dates_are_ordered) {
    const auto body = checked_portion(request, head, sha256, content, dates_are_ordered);
    Reply reply = {Outcome::hit, std::move(head), body};
    if (request.method != "HEAD" && body.length <= ReplyTable::k_largest_body &&
        (body.length == 0 || !body.first_extent())) {
        reply.body = body.read(); // It is decoded already, and can then be repeated from memory.
    }
    reply.made_from = {std::move(content.stamp), {}};
    reply.made_from->sha256 = sha256;
    return reply;
}

Reply file_reply(const http::Request& request, const model::File& file, store::Content content) {
    auto reply = stored_reply(request, {file.status, file.reason, headers_to_send(file)}, file.sha256,
                              std::move(content), file.is_recorded);
    reply.made_from->is_recorded = file.is_recorded;
    reply.made_from->is_pinned = !file.pins.empty();
    reply.made_from->is_from_hub = ecosystems::is_from_hub(file.package);
    return reply;
}

Reply cached_reply(const http::Request& request, Cached cached) {
    auto timed = cached.entry.timed();
    const auto now = http::now();
    const auto age = policy::age_of(timed, now);
    timed.response.headers.set("Age", std::to_string(age));
    auto reply = stored_reply(request, std::move(timed.response), cached.entry.sha256,
                              std::move(cached.content), true);
    reply.made_from->cache_entry = std::move(cached.entry.name);
    reply.made_from->revision = cached.entry.revision;
    reply.made_from->born = now - age;
    return reply;
}

bool is_labelled_gzip(const store::CacheEntry& entry) {
    return util::has({"gzip", "x-gzip"}, util::to_lower(entry.headers.get("Content-Encoding")));
}

bool needs_decoding(const store::CacheEntry& entry) {
    return is_labelled_gzip(entry) &&
           !address::archive_extension(util::Url::parse(entry.url).value()).ends_with("gz");
}

util::FileSlice decode_body(const util::FileSlice& body, const util::Path& file, model::Response& response) {
    auto output = util::File::create(file);
    util::GzipDecoder decoder(output.sink());
    body.copy_to([&](std::string_view bytes) { decoder.write(bytes); });
    decoder.finish();
    auto decoded = util::FileSlice::whole(std::move(output));
    response.set_digests(util::digest_file(decoded).chunks);
    return decoded;
}

std::optional<Reply> FileHandler::answer_from_snapshots(const Query& query) const {
    using Kind = ecosystems::HubResource::Kind;
    auto exact = answer_by_url(query);
    const auto resource = ecosystems::find_on_hub(query.route.url);
    if (!resource || (resource->kind != Kind::content && resource->kind != Kind::listing)) {
        return exact;
    }
    // A client that pushes asks by HEAD whether the registry has a layer, which another image's does not
    // show.
    if (!exact && !resource->sha256.empty() && query.request.method == "HEAD") {
        return std::nullopt;
    }
    auto by_name = answer_as_index(query, Listed::only_snapshots);
    if (!by_name) {
        return exact;
    }
    const auto* source = exact && exact->made_from ? &*exact->made_from : nullptr;
    if (is_from_held_packages(*by_name)) {
        return source != nullptr && outranks(*exact, *by_name->made_from) ? std::move(exact)
                                                                          : std::move(by_name);
    }
    // The branch has moved since that recording, and a client must not get files of two commits.
    const bool is_outdated =
        source != nullptr && source->is_recorded && source->is_from_hub && resource->kind == Kind::content;
    return is_outdated ? std::nullopt : std::move(exact);
}

bool FileHandler::snapshots_surely_lack(const Query& query) const {
    const auto& url = query.route.url;
    return !ecosystems::find_on_hub(url) && m_holdings.store.index.surely_lacks(url, m_holdings.scope);
}

std::optional<Reply> FileHandler::answer_by_url(const Query& query) const {
    auto& store = m_holdings.store;
    const store::HeaderOf header_of = [&](const std::string& name) {
        return query.request.headers.get(name);
    };
    return store::retry_if_changed(store.index, [&] {
        auto file = store.find_file(query.route.url, m_holdings.scope, header_of);
        if (!file && query.route.kind == Route::Kind::fetch) { // Such a request names no scheme.
            auto plain = query.route.url;
            plain.scheme = "http";
            file = store.find_file(plain, m_holdings.scope, header_of);
        }
        return file ? std::optional(send(query, *file)) : std::nullopt;
    });
}

Reply FileHandler::send(const Query& query, const model::File& file) const {
    if (!is_reading(query.request)) {
        return read_only_reply();
    }
    return file_reply(query.request, file, m_holdings.store.content.open_file(file, store::Check::on_read));
}

std::optional<Cached> FileHandler::open(store::CacheEntry entry, const http::Request* to_answer) const {
    auto& cache = m_holdings.store.cache;
    const store::Blame blame = {"the cached copy of " + address::redact_text(entry.url),
                                "A caching daemon fetches it again. `mirror check --repair` drops it."};
    std::optional<store::Content> content;
    try {
        content = cache.entries.open(entry, store::Check::on_read);
    } catch (const util::Error& error) {
        if (error.cause() != util::Error::Cause::damaged) {
            throw;
        }
        throw error.about(blame.subject + " is damaged", blame.remedy);
    }
    if (!content) {
        return std::nullopt;
    }
    if (content->checked) {
        content->checked->blame = blame;
    }
    if (to_answer != nullptr) { // Now, while the cache can still fetch it again.
        auto head = entry.head();
        checked_portion(*to_answer, head, entry.sha256, *content, true);
    }
    cache.eviction.touch(entry.name);
    return Cached{std::move(entry), std::move(*content)};
}

std::optional<Cached> FileHandler::find_cached(const util::Url& url, const http::Headers& request,
                                               const http::Request* to_answer) const {
    if (!m_holdings.includes_cache) {
        return std::nullopt;
    }
    for (auto& entry : m_holdings.store.cache.entries.of_url(policy::cache_key(url))) {
        if (policy::selects(request, entry.headers, entry.variant)) {
            return open(std::move(entry), to_answer);
        }
    }
    return std::nullopt;
}

std::optional<Cached> FileHandler::find_decoded(const util::Url& url, http::Headers request) const {
    request.set("Accept-Encoding", "gzip, x-gzip");
    auto cached = find_cached(url, request);
    if (!cached || !is_labelled_gzip(cached->entry)) {
        return std::nullopt;
    }
    auto& [entry, content] = *cached;
    if (needs_decoding(entry)) {
        const util::TempFolder folder(m_scratch);
        content = {decode_body(content, folder.path() / "decoded", entry), content.stamp};
    }
    entry.headers.remove("Content-Encoding");
    entry.headers.remove("ETag");
    return cached;
}

std::optional<Cached> FileHandler::find_equivalent(const Route& route, const http::Headers& request,
                                                   const http::Request* to_answer) const {
    const auto urls = equivalent_urls(route);
    std::optional<util::Error> failure; // A damaged copy must not hide a sound one under another spelling.
    for (const auto& url : urls) {
        try {
            auto cached = find_cached(url, request, to_answer);
            cached = cached ? std::move(cached) : find_decoded(url, request);
            // Another spelling's redirect may lead back here. A 404 must not hide a copy, or a miss.
            if (cached && cached->entry.status != 404 &&
                (&url == &urls.front() || cached->entry.is_content())) {
                return cached;
            }
        } catch (const util::Error& error) {
            if (error.cause() != util::Error::Cause::damaged) {
                throw;
            }
            failure = error;
        }
    }
    if (failure) {
        throw util::Error(*failure);
    }
    return std::nullopt;
}

bool FileHandler::holds_package(const std::string& key) const {
    return !StoredFiles(m_holdings, m_memo).packages(key).empty();
}

bool FileHandler::holds(const util::Url& url) const {
    return m_holdings.store.find_file(url, m_holdings.scope) || find_cached(url, {});
}

} // namespace mirror::serve
