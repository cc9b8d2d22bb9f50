#pragma once

#include "mirror/proxy/answerer.hpp"
#include "mirror/util/progress.hpp"

namespace mirror::record {

struct Shared;

/// Fetches whatever a command asks for, as the user would, and pins it. It must outlive the daemon.
class Recording : util::Immovable {
public:
    explicit Recording(store::Store& store);
    ~Recording();

    std::shared_ptr<proxy::Answerer> make_answerer(http::Server& server,
                                                   std::shared_ptr<proxy::Responder> responder);

    /// Downloads go on after their clients have left. True once there are none, false after `longest`.
    bool wait_for_downloads(std::chrono::milliseconds longest);

    /// Ends any git that is still fetching, so that the daemon can go.
    void stop_fetching();

    /// For once the daemon has gone: adds all that was recorded to `snapshot`.
    void finish(snapshot::Snapshot& snapshot, util::Progress& progress);

    /// Puts that snapshot in the store, in the place of any with its name.
    void commit(const snapshot::Snapshot& snapshot);

private:
    std::unique_ptr<Shared> m_shared;
};

} // namespace mirror::record
