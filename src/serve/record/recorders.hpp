#pragma once

#include "ledger.hpp"
#include "mirror/net/http/server.hpp"
#include "mirror/serve/fill.hpp"
#include "mirror/serve/git_handler.hpp"
#include "mirror/serve/lfs.hpp"
#include "mirror/util/progress.hpp"
#include "repository.hpp"

namespace mirror::record {

/// Answers git by fetching what it asks for and then serving that, as the replay will. It blocks, so it
/// belongs on a worker; several may call it at once.
class GitRecorder {
public:
    GitRecorder(util::Path folder, Ledger& ledger) : m_folder(std::move(folder)), m_ledger(ledger) {}

    serve::Reply answer(serve::GitHandler& service, const serve::Query& query,
                        const serve::GitRequest& request);
    void stop() { m_stop.request_stop(); }

    std::vector<model::Repository> finish(store::Insertion& insertion, util::Progress& progress);

private:
    struct Slot {
        explicit Slot(const util::Path& folder) : repository(folder) {}

        std::mutex mutex;
        Repository repository;
        std::string url;
        /// Why upstream would not list it, and the request that a replay should get that for.
        std::optional<std::pair<RequestKey, std::string>> refusal;
    };

    Slot& slot_for(const address::RepositoryUrl& url);
    serve::Reply upload(serve::GitHandler& service, Slot& slot, const git::Listing& listing,
                        const serve::Query& query, const serve::GitRequest& request);

    util::Path m_folder;
    Ledger& m_ledger;
    std::stop_source m_stop;
    std::mutex m_mutex;
    std::map<std::string, Slot> m_slots;
};

/// What a Recording consists of.
struct Shared {
    Shared(store::Store& store, std::shared_ptr<upstream::Client> client, std::string logins)
        : insertion(store), netrc(std::move(logins)), upstream(std::move(client)) {}

    store::Insertion insertion;
    const std::string netrc;
    const std::shared_ptr<upstream::Client> upstream;
    Ledger ledger{insertion.scratch()};
    GitRecorder git{insertion.scratch() / "git", ledger};
    serve::Fills fills{};
    serve::LfsLinks links{};
};

/// Answers a GET or a HEAD from the whole of its URL's content, which is fetched once and recorded.
http::Task<serve::Reply> answer_http(Shared& shared, http::Server& server, const serve::Query& query);

} // namespace mirror::record
