#include "warmer.hpp"

#include "file_checks.hpp"
#include "mirror/address/secrets.hpp"
#include "mirror/ecosystems/table.hpp"
#include "mirror/git/protocol.hpp"
#include "mirror/net/policy/freshness.hpp"
#include "source_failures.hpp"

#include <fmt/core.h>

namespace mirror::pack {
namespace {

constexpr const char* k_needs_login = "it needs a login, which only upstream can check";

/// Empty if Cache-Status says that the daemon has the response. It comes last, after any parent's.
std::string why_not_kept(const http::Headers& response) {
    const auto header = response.get("Cache-Status");
    const auto status = util::words(util::replace_all(header.substr(header.rfind(',') + 1), ";", " "));
    if (status.empty() || status[0] != "mirror") {
        return "clients reach its host directly";
    }
    if (std::ranges::any_of(status, [](const auto& word) {
            return util::has({"hit", "stored", "collapsed", "fwd-status=304"}, word);
        })) {
        return {};
    }
    const policy::Directives directives(response);
    if (util::has(status, "fwd=bypass")) {
        return k_needs_login;
    }
    if (directives.has("private") || directives.has("no-store")) {
        return directives.has("private") ? "its server marks it private"
                                         : "its server marks it no-store, which a [[rule]] can override";
    }
    return "the daemon only relayed it, as it does what is over --max-size, or is not what its name says";
}

upstream::Request request_for(const WantedFile& wanted, const util::Url& source, bool was_refused) {
    if (wanted.locate) {
        return wanted.locate(source).request;
    }
    upstream::Request request = {"GET", source,
                                 wanted.authorize ? wanted.authorize(was_refused) : http::Headers()};
    if (const auto resource = ecosystems::find_on_hub(source); resource && !wanted.path.empty()) {
        request.headers.add("Accept", resource->api->companions(source, {200, {}, {}}, {}).accept);
    }
    return request;
}

struct Drained {
    upstream::Streamed reply;
    util::FileDigests digests;
};

/// Reads a file to its end. It stays off the disk, unless only its entry's `check` can vouch for it.
Drained drain(Context& context, const WantedFile& wanted, const upstream::Request& request,
              util::Activity& activity) {
    std::optional<util::File> copy;
    if (wanted.check && wanted.pins.empty()) {
        const auto path = context.scratch() / ("checked-" + util::random_hex(8));
        copy = util::File::create(path);
        fs::remove(path);
    }
    util::FileHasher hasher(wanted.pins);
    std::uint64_t done = 0;
    const auto take = [&](std::string_view bytes, std::uint64_t total) {
        hasher.update(bytes);
        if (copy) {
            copy->write(bytes);
        }
        activity.advance(done += bytes.size(), total);
    };
    auto reply = context.client(wanted.access).stream(request, take, context.jobs.stop_token());
    Drained drained = {std::move(reply), hasher.finish()};
    // A pin may be of the decoded bytes, which clients check.
    const bool is_encoded = drained.reply.head.headers.has("Content-Encoding");
    if (!is_encoded) {
        require_pins(drained.digests.whole, wanted);
    }
    if (copy && !is_encoded) {
        wanted.check(util::FileSlice::whole(std::move(*copy)));
    }
    return drained;
}

/// Its server can forbid a cache to use a copy that upstream has not confirmed.
bool is_of_use_in_outage(const util::Url& url, const http::Response& response) {
    return policy::may_serve_in_outage({response},
                                       policy::freshness_rule_for(url, ecosystems::classify(url), {}));
}

} // namespace

model::File Warmer::fetch_file(Context& context, const WantedFile& wanted, std::uint64_t expected) {
    util::Activity activity(context.progress, wanted.name(), expected);
    const auto own_url = address::redacted(wanted.urls.at(0));
    const bool is_local = !wanted.path.empty() && wanted.sources.empty();
    const bool is_private_document =
        !wanted.path.empty() && wanted.credentials && ecosystems::is_from_hub(wanted.package);
    auto sources = wanted.sources.empty() ? wanted.urls : wanted.sources;
    std::erase_if(sources, std::mem_fn(&util::Url::is_ftp));
    if (is_local || is_private_document || sources.empty()) {
        note(own_url, is_private_document
                          ? k_needs_login
                          : "a daemon cannot fetch it, so pack it and import the bundle there");
        model::File file;
        file.urls = {address::masked(wanted.urls[0]).str()};
        return file;
    }
    fetch_index_page(context, wanted);
    SourceFailures failures(wanted.name());
    for (const auto& source : sources) {
        try {
            auto file = fetch_from(context, wanted, source, activity);
            if (&source != sources.data() || wanted.urls[0].is_ftp()) {
                note(own_url, "it could be had only as " + address::redacted(source));
            }
            activity.set_result(util::human_size(file.size));
            return file;
        } catch (const util::Error& error) {
            failures.add(address::redacted(source), error);
        }
    }
    throw failures.combined("Check the URL, and the daemon's log.");
}

model::File Warmer::fetch_from(Context& context, const WantedFile& wanted, const util::Url& source,
                               util::Activity& activity) {
    std::optional<Drained> drained;
    const auto attempt = [&](bool was_refused) {
        context.retrier(address::redacted(source)).run([&] {
            drained = drain(context, wanted, request_for(wanted, source, was_refused), activity);
        });
    };
    try {
        attempt(false);
    } catch (const util::Error& error) {
        if (!wanted.authorize || error.cause() != util::Error::Cause::login_required) {
            throw;
        }
        attempt(true); // Its token has expired.
    }
    const auto& reply = drained.value().reply;
    const auto name = address::redacted(wanted.urls[0]);
    for (const auto& redirect : reply.redirects) {
        if (!why_not_kept(redirect).empty()) {
            note(name, "the daemon did not keep its redirect");
        }
    }
    warn_if_stale(context, source, reply.head);
    const auto reason = why_not_kept(reply.head.headers);
    note(name, !reason.empty() && wanted.credentials ? k_needs_login : reason);
    if (reason.empty() && !ecosystems::find_on_hub(reply.url) && !is_of_use_in_outage(source, reply.head)) {
        context.progress.warn(
            fmt::format("the server of {} forbids stale copies, so with the link down the daemon "
                        "serves it only while it is fresh, or if a [[rule]] names it",
                        name));
    }
    model::File file;
    file.urls = {address::masked(wanted.urls[0]).str()};
    file.sha256 = drained->digests.chunks.sha256;
    file.size = drained->digests.chunks.size;
    file.package = wanted.package;
    return file;
}

/// A lock leads straight to its files, but pip asks the index, which lists a cached file only by such a page.
void Warmer::fetch_index_page(Context& context, const WantedFile& wanted) {
    const auto* row = wanted.package ? ecosystems::find(wanted.package->ecosystem) : nullptr;
    const auto page =
        row != nullptr && row->read_index != nullptr && !wanted.package->source.empty()
            ? util::Url::parse_http(fmt::format("{}{}/", wanted.package->source, wanted.package->name))
            : std::nullopt;
    if (!page || address::has_secrets(*page)) {
        return;
    }
    if (const std::scoped_lock lock(m_mutex); !m_pages.insert(page->str()).second) {
        return;
    }
    try {
        context.read_page(*page, "*/*", wanted.access);
    } catch (const util::Error& error) {
        util::throw_if_stopped(context.jobs.stop_token());
        context.progress.warn(fmt::format("{}: {}; only a client with the lock will find {}", page->str(),
                                          error.what(), wanted.package->name));
    }
}

void Warmer::note_page(Context& context, const util::Url& url, const http::Response& response) {
    warn_if_stale(context, url, response);
    note(address::redacted(url), why_not_kept(response.headers));
    const std::scoped_lock lock(m_mutex);
    m_pages.insert(url.str());
}

std::string Warmer::have_copied(Context& context, const address::RepositoryUrl& url, model::Access access,
                                const util::Strings& ids) {
    constexpr std::chrono::hours k_longest_copy{1};
    auto& client = context.client(access);
    const auto stop = context.jobs.stop_token();
    // As git does, ask where any redirect of this leads.
    const auto refs = client.ask({"GET",
                                  util::Url::parse_http(url.as_written() + git::k_discovery_suffix).value(),
                                  {{"Git-Protocol", "version=2"}}},
                                 stop);
    if (refs.credentials || refs.head.status != 200) {
        return refs.credentials || refs.head.status == 401
                   ? k_needs_login
                   : fmt::format("its URL answers {}", refs.head.status);
    }
    warn_if_stale(context, refs.url, refs.head);
    std::string wants;
    std::string haves;
    for (const auto& id : ids) {
        wants += git::pkt_line(fmt::format("want {}\n", id));
        haves += git::pkt_line(fmt::format("have {}\n", id));
    }
    upstream::Request request = {"POST",
                                 refs.url.resolve("../git-upload-pack").value(),
                                 {{"Content-Type", "application/x-git-upload-pack-request"}},
                                 wants + git::k_flush + haves + git::pkt_line("done\n")};
    request.first_byte_timeout = k_longest_copy;
    const auto answer = client.ask(request, stop).head;
    return answer.status == 200 && why_not_kept(answer.headers).empty()
               ? ""
               : "the daemon copies only branches and tags, and only of a repository within --max-size";
}

void Warmer::check_repository(Context& context, const model::Repository& repository, model::Access access) {
    const auto& contents = repository.contents;
    auto ids = contents.pins;
    ids.push_back(contents.head);
    for (const auto& [name, id] : contents.refs) {
        if (!name.starts_with(git::k_branch_prefix) && !name.starts_with(git::k_tag_prefix)) {
            ids.push_back(id);
        }
    }
    const auto own = address::RepositoryUrl::parse(repository.urls.at(0)).value();
    const auto origin = address::RepositoryUrl::parse(repository.origin).value();
    const auto name = address::redact_text(own.str());
    if (repository.credentials) {
        note(name, k_needs_login);
    } else if (origin.key() != own.key()) {
        note(name, "it could be had only as " + address::redact_text(repository.origin));
    } else {
        context.retrier(name).run([&] { note(name, have_copied(context, origin, access, ids)); });
    }
}

void Warmer::warn_if_stale(Context& context, const util::Url& url, const http::Response& response) {
    const std::scoped_lock lock(m_mutex);
    if (response.headers.get("Cache-Status").ends_with("detail=stale") &&
        m_failing_hosts.insert(url.host).second) {
        context.progress.warn(
            fmt::format("the daemon has not checked its copies from {}, so they may be old", url.host));
    }
}

void Warmer::note(const std::string& url, std::string reason) {
    if (!reason.empty()) {
        const std::scoped_lock lock(m_mutex);
        m_not_kept.emplace(url, std::move(reason));
    }
}

} // namespace mirror::pack
