#include "mirrors.hpp"

#include "mirror/git/history.hpp"
#include "mirror/git/program.hpp"
#include "mirror/git/protocol.hpp"
#include "mirror/git/remote.hpp"
#include "mirror/git/repository.hpp"
#include "mirror/net/policy/freshness.hpp"
#include "mirror/serve/relay.hpp"
#include "mirror/util/folder.hpp"
#include "mirror/util/jobs.hpp"
#include "ref_lister.hpp"

#include <boost/asio/this_coro.hpp>
#include <fmt/core.h>

#include <utility>

namespace mirror::cache {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// One refresh of one repository.
struct Mirrors::Refresh : util::Immovable {
    Refresh(RefreshRequest own, http::asio::any_io_executor io)
        : request(std::move(own)), executor(std::move(io)) {}

    void note_activity() { last_activity = Clock::now(); }
    bool is_silent() const { return !is_waiting && Clock::now() - last_activity.load() >= k_longest_silence; }

    /// Time spent waiting for a local lock or slot does not count as silence from upstream.
    void wait_locally(const std::function<void()>& wait) {
        is_waiting = true;
        wait();
        note_activity();
        is_waiting = false;
    }

    const RefreshRequest request;
    /// That of the client that asked first.
    const http::asio::any_io_executor executor;
    std::atomic<Clock::time_point> last_activity = Clock::now();
    std::atomic<int> last_status = 0;
    std::atomic<bool> has_listed = false;
    std::atomic<bool> is_waiting = false;
    std::stop_source stop;
    std::optional<Ending> ending;

    /// Empty once upstream has answered again.
    void note_failure(std::string cause) {
        const std::scoped_lock lock(m_failure_mutex);
        m_failure = std::move(cause);
    }

    std::string failure_or(const std::string& other) {
        const std::scoped_lock lock(m_failure_mutex);
        return m_failure.empty() ? other : m_failure;
    }

private:
    std::mutex m_failure_mutex;
    std::string m_failure;
};

namespace {

class FetchSlot : util::Immovable {
public:
    FetchSlot(std::counting_semaphore<>& slots, const std::stop_token& stop) : m_slots(slots) {
        while (!slots.try_acquire()) {
            util::pause(100ms, stop);
        }
    }

    ~FetchSlot() { m_slots.release(); }

private:
    std::counting_semaphore<>& m_slots;
};

/// Limits an ls-refs to HEAD, branches and tags. `git ls-remote` cannot ask for just these, and a forge may
/// have a hundred thousand other refs.
void ask_only_for_mirrored_refs(std::string& body) {
    constexpr std::string_view k_ending = git::k_flush;
    if (util::contains(body, "command=ls-refs") && !util::contains(body, "ref-prefix ") &&
        body.ends_with(k_ending)) {
        for (const auto* prefix : {"HEAD", "refs/heads/", "refs/tags/"}) {
            body.insert(body.size() - k_ending.size(), git::pkt_line(fmt::format("ref-prefix {}\n", prefix)));
        }
    }
}

/// Git fetches through the daemon's HTTP client, which reports statuses and activity to the refresh.
upstream::LoopbackProxy::Route route_for(const std::shared_ptr<Mirrors::Refresh>& job) {
    return {
        .client = job->request.client,
        .on_request =
            [](upstream::Request& request) {
                if (request.body) {
                    ask_only_for_mirrored_refs(*request.body);
                    request.first_byte_timeout = serve::k_git_timeout;
                }
            },
        .on_failure =
            [job](const util::Url&, const upstream::Failure& failure) {
                job->last_status = failure.status;
                job->note_failure(failure.what());
                return failure.status;
            },
        // A miss from an offline parent mirror does not mean that upstream lacks the repository.
        .on_response =
            [job](const http::Response& head) {
                const bool is_failure = head.headers.has("Mirror-Miss") || policy::is_upstream_failure(head);
                job->last_status = is_failure ? 502 : head.status;
                job->note_failure(is_failure ? serve::answered_with(head.status) : "");
            },
        .on_activity = [job] { job->note_activity(); },
    };
}

util::Environment through_proxy(const upstream::LoopbackProxy::Ticket& ticket) {
    auto environment = git::clean_environment();
    environment.set("GIT_TERMINAL_PROMPT", "0");
    environment.set("GIT_ALLOW_PROTOCOL", "http");
    // Not in the arguments, where other users could read the ticket.
    environment.set("GIT_CONFIG_PARAMETERS",
                    fmt::format("'url.{}.insteadOf=https://' 'url.{}.insteadOf=http://' 'protocol.version=2'",
                                ticket.prefix_for("https"), ticket.prefix_for("http")));
    return environment;
}

/// One copy serves both schemes, so it comes over https wherever it can.
std::vector<address::RepositoryUrl> sources_for(const address::RepositoryUrl& url,
                                                const std::optional<store::CachedRepository>& held) {
    const auto https = url.over_https();
    if (!https || https->str() == url.str() || (held && !held->record.origin.starts_with("https:"))) {
        return {url};
    }
    return held ? std::vector{*https} : std::vector{*https, url};
}

bool means_withdrawn(int status) {
    return status == 401 || status == 403 || status == 404 || status == 410 || status == 451;
}

bool is_unchanged(const git::Contents& held, const git::Listing& listing) {
    return held.refs == listing.refs &&
           (listing.head.empty() ||
            (held.head == listing.head && held.default_branch == listing.default_branch));
}

/// If many refs have changed, fetches their objects by id and sets the listed refs. Otherwise returns false.
bool fetch_many_refs(git::Repository& repository, const git::Remote& remote, const git::Refs& held,
                     const git::Refs& listed, const util::Sink& on_message) {
    git::Refs changed;
    std::ranges::set_difference(listed, held, std::inserter(changed, changed.end()));
    const auto deleted =
        std::ranges::count_if(held, [&](const auto& ref) { return !listed.contains(ref.first); });
    if (changed.size() + static_cast<std::size_t>(deleted) <= git::Remote::k_most_by_name) {
        return false;
    }
    std::set<std::string> ids;
    util::Strings branch_ids;
    for (const auto& [name, id] : changed) {
        ids.insert(id);
        if (name.starts_with(git::k_branch_prefix)) {
            branch_ids.push_back(id);
        }
    }
    if (!remote.fetch_ids({ids.begin(), ids.end()}, "", on_message)) {
        return false;
    }
    auto types = git::object_types(repository, branch_ids);
    if (std::ranges::any_of(branch_ids, [&](const auto& id) { return types[id] != "commit"; })) {
        return false; // Git refuses such a branch, and says why.
    }
    repository.set_refs(listed);
    return true;
}

/// Upstream's HEAD may be detached or name a branch that has gone. False if there is no branch at all.
bool choose_head(const git::Repository& repository, const git::Listing& listing, git::Contents& contents) {
    const auto& refs = contents.refs;
    const std::string prefix(git::k_branch_prefix);
    const auto named = refs.find(prefix + listing.default_branch);
    const auto branch = named != refs.end() ? named : refs.lower_bound(prefix);
    if (branch == refs.end() || !branch->first.starts_with(prefix)) {
        return false;
    }
    contents.default_branch = branch->first.substr(prefix.size());
    const auto listed = listing.refs.find(branch->first);
    const bool is_detached =
        !listing.head.empty() && listed != listing.refs.end() && listed->second != listing.head;
    contents.head =
        is_detached && !git::object_types(repository, {listing.head}).empty() ? listing.head : branch->second;
    return true;
}

} // namespace

std::shared_ptr<Mirrors::Refresh> Mirrors::enqueue(const RefreshRequest& request,
                                                   const http::asio::any_io_executor& executor) {
    const auto key = request.url.key();
    const std::scoped_lock lock(m_mutex);
    if (m_is_stopping) {
        return nullptr;
    }
    auto& queue = m_queues[key];
    if (!queue.running) {
        queue.running = std::make_shared<Refresh>(request, executor);
        m_workers.remove_if(
            [](const auto& worker) { return worker.wait_for(0s) == std::future_status::ready; });
        m_workers.push_back(std::async(std::launch::async, [this, key] { work_on(key); }));
        return queue.running;
    }
    if (!queue.running->has_listed) {
        if (!queue.running->is_silent() || !queue.running->request.has_fallback) {
            return queue.running;
        }
        // Its clients have given up, and upstream may be back by now.
        queue.running->stop.request_stop();
        queue.running->note_activity();
    }
    return queue.next ? queue.next : queue.next = std::make_shared<Refresh>(request, executor);
}

http::Task<Mirrors::Ending> Mirrors::refresh(const RefreshRequest& request,
                                             const std::function<http::Task<>()>& on_waiting) {
    const auto executor = co_await http::asio::this_coro::executor;
    const auto job = enqueue(request, executor);
    const auto key = request.url.key();
    for (auto told = Clock::now(); job;) {
        const auto seen = m_refresh_ended.count();
        {
            const std::scoped_lock lock(m_mutex);
            if (job->ending) {
                co_return *job->ending;
            }
            if (request.has_fallback && m_queues.at(key).running->is_silent()) {
                break;
            }
        }
        co_await m_refresh_ended.wait(seen, 200ms);
        if (Clock::now() - told > k_longest_silence / 3) {
            told = Clock::now();
            co_await on_waiting();
        }
    }
    Ending silence = {Result::unavailable,
                      fmt::format("asking upstream: it was silent for {} s", k_longest_silence.count())};
    co_return silence;
}

void Mirrors::work_on(const std::string& key) {
    for (std::unique_lock lock(m_mutex); m_queues.contains(key);) {
        const auto job = m_queues.at(key).running;
        const auto started = Clock::now();
        job->note_activity();
        lock.unlock();
        const auto ending = run(*job, route_for(job));
        lock.lock();

        job->ending = ending;
        if (ending.result == Result::current) {
            m_refreshed[key] = started;
        }
        auto& queue = m_queues.at(key);
        queue.running = std::exchange(queue.next, nullptr);
        if (!queue.running) {
            m_queues.erase(key);
        }
        m_refresh_ended.notify();
    }
}

Mirrors::Ending Mirrors::run(Refresh& job, const upstream::LoopbackProxy::Route& route) {
    const upstream::LoopbackProxy::Ticket ticket(m_proxy, route);
    const auto& url = job.request.url;
    try {
        const auto lease = m_cache.repositories.lease(url.key());
        std::optional<util::FileLock> writing;
        job.wait_locally([&] { writing = m_cache.repositories.lock_for_writing(url.key()); });
        const auto held = m_cache.repositories.find(url.key());
        std::string problem;
        for (const auto& source : sources_for(url, held)) {
            try {
                update(job, route, ticket, source, held);
                if (held) {
                    m_cache.repositories.set_withdrawn(*held, false);
                }
                return {Result::current};
            } catch (const util::Error& error) {
                problem = error.what();
                if (error.kind() == util::Error::Kind::local) {
                    break; // Falling back to plain http would not help.
                }
            }
        }
        // Look again rather than use `held`: a commit can fail in its last sync and still take effect.
        if (!m_cache.repositories.find(url.key())) {
            fs::remove_all(m_cache.repositories.folder_of(url.key()));
        }
        // Go by the status, since git's message also quotes the daemon's own reasons for a 502.
        if (means_withdrawn(job.last_status)) {
            if (held) {
                m_cache.repositories.set_withdrawn(*held, true);
            }
            return {Result::withdrawn};
        }
        throw util::Error(problem);
    } catch (const std::exception& error) {
        const auto problem = util::replace_all(util::describe(error), ticket.secret(), "...");
        if (!job.stop.stop_requested()) {
            m_on_problem(fmt::format("cannot refresh {}: {}", url.str(), problem));
        }
        return {Result::unavailable, job.failure_or(problem)};
    }
}

void Mirrors::update(Refresh& job, const upstream::LoopbackProxy::Route& route,
                     const upstream::LoopbackProxy::Ticket& ticket, const address::RepositoryUrl& source,
                     const std::optional<store::CachedRepository>& held) {
    const auto stop = job.stop.get_token();
    const git::Contents none;
    const auto& former = held ? held->record.contents : none;
    const bool may_be_current = held && held->record.origin == source.str();
    // Most refreshes find no change, and so need no git.
    auto listed =
        may_be_current ? RefLister(m_server, job.executor, route, stop).list(source.str()) : std::nullopt;
    job.has_listed = listed.has_value();
    if (listed && is_unchanged(former, *listed)) {
        return;
    }

    git::Repository repository(m_cache.repositories.folder_of(source.key()));
    git::reset_to(repository, former);
    const git::Remote remote(repository, source.str(), through_proxy(ticket), stop);
    const auto listing = listed ? std::move(*listed) : remote.list({});
    job.has_listed = true;
    if (may_be_current && is_unchanged(former, listing)) {
        return;
    }

    std::optional<FetchSlot> slot;
    job.wait_locally([&] { slot.emplace(m_fetch_slots, stop); });
    const util::Sink on_message = [&](std::string_view) { job.note_activity(); };
    const auto fetch = [&] {
        remote.fetch_as_mirror(on_message);
        return repository.refs();
    };

    model::Repository record;
    record.urls = {source.str()};
    record.origin = source.str();
    auto& contents = record.contents;
    contents.refs =
        fetch_many_refs(repository, remote, former.refs, listing.refs, on_message) ? listing.refs : fetch();
    // Upstream may have moved, or git may have passed over a ref that it could not read.
    if (contents.refs != listing.refs) {
        contents.refs = fetch();
    }
    contents.shallow = repository.shallow();
    const bool has_head = choose_head(repository, listing, contents);
    if (!has_head || util::size_on_disk(repository.path()) > job.request.max_size) {
        const std::scoped_lock lock(m_mutex);
        m_unmirrorable[source.key()] = Clock::now();
    }
    if (!has_head) {
        throw util::Error("it has no branch, so it is relayed rather than mirrored");
    }
    git::pack_loose_objects(repository, stop);
    m_cache.repositories.put(record);
    m_maintenance.note_fetch(source.key());

    util::Strings fetched;
    std::ranges::set_difference(contents.tips(), former.tips(), std::back_inserter(fetched));
    const std::scoped_lock lock(m_mutex);
    m_unclaimed[source.key()] = std::move(fetched);
}

bool Mirrors::claim_fetched(const std::string& key, const util::Strings& wants) {
    const std::scoped_lock lock(m_mutex);
    const auto found = m_unclaimed.find(key);
    const auto is_fetched = [&](const auto& id) { return std::ranges::binary_search(found->second, id); };
    if (found == m_unclaimed.end() || std::ranges::none_of(wants, is_fetched)) {
        return false;
    }
    m_unclaimed.erase(found);
    return true;
}

bool Mirrors::was_refreshed_within(const std::string& key, std::chrono::seconds age) {
    const std::scoped_lock lock(m_mutex);
    return m_refreshed.contains(key) && Clock::now() - m_refreshed.at(key) < age;
}

void Mirrors::outdate(const std::string& key) {
    const std::scoped_lock lock(m_mutex);
    m_refreshed.erase(key);
}

bool Mirrors::is_unmirrorable(const std::string& key) {
    const std::scoped_lock lock(m_mutex);
    return m_unmirrorable.contains(key) && Clock::now() - m_unmirrorable.at(key) < 24h;
}

void Mirrors::stop() {
    std::unique_lock lock(m_mutex);
    m_is_stopping = true;
    for (const auto& entry : m_queues) {
        for (const auto& job : {entry.second.running, entry.second.next}) {
            if (job) {
                job->stop.request_stop();
            }
        }
    }
    const auto workers = std::move(m_workers); // Destroying a future joins its thread.
    lock.unlock();
}

} // namespace mirror::cache
