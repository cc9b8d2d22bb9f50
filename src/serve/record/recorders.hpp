#pragma once

#include "mirror/net/http/server.hpp"
#include "mirror/serve/companions.hpp"
#include "mirror/serve/fill.hpp"
#include "mirror/serve/git_handler.hpp"
#include "mirror/serve/lfs.hpp"
#include "mirror/util/progress.hpp"
#include "repository.hpp"
#include "responses.hpp"

#include <set>

namespace mirror::record {

/// Answers git by fetching what it asks for and then serving that, as the replay will. It blocks, so call it
/// on a worker. Safe to use from several threads.
class GitRecorder {
public:
    GitRecorder(util::Path folder, RecordedResponses& responses, util::Progress& progress)
        : m_folder(std::move(folder)), m_responses(responses), m_progress(progress) {}

    serve::Reply answer(serve::GitHandler& service, const serve::Query& query,
                        const serve::GitRequest& request);
    void stop() { m_stop.request_stop(); }

    std::vector<model::Repository> finish(store::Insertion& insertion, util::Progress& progress);

private:
    struct Slot {
        Slot(const util::Path& folder, util::Progress& progress) : repository(folder, progress) {}

        std::mutex mutex;
        Repository repository;
        std::string url;
        /// If upstream refused to list the refs: the request to replay that failure for, and the reason.
        std::optional<std::pair<RequestKey, std::string>> refusal;
        /// The scp forms that the command used, from which a replay's rewrites are made.
        util::Strings scp_urls;
    };

    Slot& slot_for(const address::RepositoryUrl& url);
    serve::Reply upload(serve::GitHandler& service, Slot& slot, const git::Listing& listing,
                        const serve::Query& query, const serve::GitRequest& request);

    util::Path m_folder;
    RecordedResponses& m_responses;
    util::Progress& m_progress;
    std::stop_source m_stop;
    std::mutex m_mutex;
    std::map<std::string, Slot> m_slots;
};

/// The tokens that registries gave without a login, which therefore count as none. Safe to use from several
/// threads.
class AnonymousTokens {
public:
    void add(const std::string& authorization);
    bool has(const std::string& authorization);

private:
    std::mutex m_mutex;
    std::set<std::string> m_known;
};

struct RecordingState {
    RecordingState(store::Store& store, std::shared_ptr<upstream::Client> client, std::string logins,
                   util::Progress& display)
        : progress(display), insertion(store), netrc(std::move(logins)), upstream(std::move(client)) {}

    util::Progress& progress;
    store::Insertion insertion;
    const std::string netrc;
    const std::shared_ptr<upstream::Client> upstream;
    RecordedResponses responses{insertion.scratch()};
    GitRecorder git{insertion.scratch() / "git", responses, progress};
    serve::Fills fills{};
    serve::LfsLinks links{};
    serve::RecentCompanions companions{};
    AnonymousTokens anonymous_tokens{};
};

/// Answers a GET or a HEAD. The whole URL is fetched once and recorded, even for a range.
http::Task<serve::Reply> answer_http(RecordingState& state, http::Server& server, const serve::Query& query);

/// The same for a request to a hub. It records the companions too, and never a token.
http::Task<serve::Reply> answer_hub(RecordingState& state, http::Server& server, const serve::Query& query,
                                    ecosystems::HubResource resource);

} // namespace mirror::record
