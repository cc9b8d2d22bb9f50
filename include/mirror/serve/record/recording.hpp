#pragma once

#include "mirror/net/http/server.hpp"
#include "mirror/serve/mode.hpp"
#include "mirror/store/clashes.hpp"
#include "mirror/util/progress.hpp"

namespace mirror::record {

struct Shared;

/// Fetches whatever a command asks for, as the user would, and pins it. It must outlive the daemon.
class Recording : util::Immovable {
public:
    explicit Recording(store::Store& store);
    /// `netrc` is the text of a .netrc file.
    Recording(store::Store& store, std::shared_ptr<upstream::Client> client, std::string netrc);
    ~Recording();

    std::unique_ptr<serve::Mode> make_mode(http::Server& server, std::shared_ptr<serve::Handlers> handlers);

    /// Downloads go on after their clients have left. Waits for those that still move, while `keep_waiting`.
    void finish_downloads(const std::function<bool()>& keep_waiting);

    /// Ends any git that is still fetching, so that the daemon can go.
    void stop_fetching();

    /// For once the daemon has gone: adds all that was recorded to `snapshot`.
    void finish(model::Snapshot& snapshot, util::Progress& progress);

    /// Puts that snapshot in the store, in the place of any with its name.
    std::vector<store::Clash> commit(const model::Snapshot& snapshot);

private:
    std::unique_ptr<Shared> m_shared;
};

} // namespace mirror::record
