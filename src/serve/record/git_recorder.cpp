#include "mirror/address/git_rewrite.hpp"
#include "mirror/git/protocol.hpp"
#include "recorders.hpp"

#include <fmt/core.h>

namespace mirror::record {
namespace {

using serve::GitRequest;
using serve::Outcome;
using serve::Reply;

/// Tries https first, as `mirror pack` does, and then the URL that the command used.
Repository::Source source_of(const serve::Query& query, const GitRequest& request) {
    Repository::Source source = {{request.repository}, query.request.headers.get("Authorization")};
    const auto target = util::cut(query.request.target, "/info/refs?").before;
    if (const auto written =
            query.route.is_rewritten_git ? address::before_git_rewrite(target) : std::nullopt) {
        source.spellings.push_back(*written);
    }
    return source;
}

Reply refusal_reply(const util::Error& error) {
    using Cause = util::Error::Cause;
    const int status = error.cause() == Cause::login_required ? 401
                       : error.cause() == Cause::not_found    ? 404
                                                              : 502;
    auto reply =
        serve::text_reply(Outcome::relayed, status, fmt::format("mirror: {}\n", util::describe(error)));
    if (status == 401) {
        reply.response.headers.add("WWW-Authenticate", R"(Basic realm="git")");
    }
    return reply;
}

} // namespace

GitRecorder::Slot& GitRecorder::slot_for(const address::RepositoryUrl& url) {
    const std::scoped_lock lock(m_mutex);
    return m_slots.try_emplace(url.key(), m_folder / util::sha256_hex(url.key()), m_progress).first->second;
}

Reply GitRecorder::answer(serve::GitHandler& service, const serve::Query& query, const GitRequest& request) {
    auto& slot = slot_for(request.repository);
    const std::scoped_lock lock(slot.mutex);
    slot.url = request.repository.str();
    const auto source = source_of(query, request);
    if (const auto& written = source.spellings.back(); !address::scp_prefix_of(written).empty()) {
        util::add_once(slot.scp_urls, written.str());
    }
    const git::Listing* listing = nullptr;
    try {
        listing = &slot.repository.list(source, m_stop.get_token());
    } catch (const util::Error& error) {
        slot.refusal.emplace(RequestKey(query.route.url, {}), error.what());
        return refusal_reply(error);
    }
    if (request.step == GitRequest::Step::upload) {
        return upload(service, slot, *listing, query, request);
    }
    if (serve::speaks_v2(query.request)) {
        return serve::git_reply(Outcome::miss, request.step, git::advertise_commands());
    }
    slot.repository.note_shown({});
    return serve::git_reply(Outcome::miss, request.step, git::advertise_refs(*listing));
}

Reply GitRecorder::upload(serve::GitHandler& service, Slot& slot, const git::Listing& listing,
                          const serve::Query& query, const GitRequest& request) {
    const auto upload = serve::parse_upload(query);
    if (upload.lists_refs) {
        slot.repository.note_listed(upload.ref_prefixes);
        return serve::git_reply(Outcome::miss, request.step, git::list_refs(listing, upload.ref_prefixes));
    }
    if (upload.wants.empty()) { // Git probes like this before a large request.
        return serve::git_reply(Outcome::miss, request.step, {});
    }
    try {
        return service.serve(query, request,
                             {slot.repository.prepare_for(upload, m_stop.get_token()), false, {}});
    } catch (const util::Error& error) {
        m_responses.omit({fmt::format("{} (commit {})", slot.url, upload.wants.front()), error.what(), true});
        return serve::git_reply(Outcome::error, request.step,
                                git::error_packet("mirror: " + util::describe(error)));
    }
}

std::vector<model::Repository> GitRecorder::finish(store::Insertion& insertion, util::Progress& progress) {
    std::vector<model::Repository> repositories;
    for (auto& entry : m_slots) {
        auto& slot = entry.second;
        if (!slot.repository.is_listed()) {
            if (slot.refusal) {
                const auto& [key, cause] = *slot.refusal;
                m_responses.add_failure(key, 404, cause);
            }
            continue;
        }
        const util::Activity activity(progress, slot.url);
        try {
            if (auto repository = slot.repository.finish(insertion)) {
                repository->urls.insert(repository->urls.end(), slot.scp_urls.begin(), slot.scp_urls.end());
                repositories.push_back(std::move(*repository));
                if (slot.repository.has_lost_refs()) {
                    m_responses.omit({"the listing of " + slot.url,
                                      "it has too many refs, so a replay lists only those that were fetched",
                                      true});
                }
            } else {
                m_responses.omit({slot.url, "the repository is empty", true});
            }
        } catch (const util::Error& error) {
            m_responses.omit({slot.url, error.what(), false});
        }
    }
    return repositories;
}

} // namespace mirror::record
