#pragma once

#include "mirror/net/http/server.hpp"
#include "mirror/serve/mode.hpp"
#include "mirror/store/insertion.hpp"
#include "mirror/util/progress.hpp"

namespace mirror::record {

struct RecordingState;

/// Fetches whatever a command asks for, as the user would, and pins it. It must outlive the daemon.
class Recording : util::Immovable {
public:
    /// `progress` shows the downloads while the command runs.
    Recording(store::Store& store, util::Progress& progress);
    /// `netrc` is the text of a .netrc file.
    Recording(store::Store& store, std::shared_ptr<upstream::Client> client, std::string netrc,
              util::Progress& progress);
    ~Recording();

    std::unique_ptr<serve::Mode> make_mode(http::Server& server, std::shared_ptr<serve::Handlers> handlers);

    /// Downloads outlive their clients. Waits for them until they end or stall, or `keep_waiting` is false.
    void finish_downloads(const std::function<bool()>& keep_waiting);

    /// The masked URLs that were first asked for by a client whose User-Agent starts with `agent`.
    util::Strings asked_by(std::string_view agent);

    /// Stops running git fetches, so that the daemon can shut down.
    void stop_fetching();

    /// Adds all that was recorded to `snapshot`. Call this after the daemon has shut down.
    void finish(model::Snapshot& snapshot, util::Progress& progress);

    /// Puts the snapshot in the store, replacing any of the same name.
    std::vector<store::Clash> commit(const model::Snapshot& snapshot);

private:
    std::unique_ptr<RecordingState> m_state;
};

} // namespace mirror::record
