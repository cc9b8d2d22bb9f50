#pragma once

#include "mirror/net/http/server.hpp"
#include "mirror/serve/fill.hpp"
#include "mirror/util/digest.hpp"

namespace mirror::serve {

/// Writes one fill's body: to a file while there is room, and after that straight to the readers.
class FillWriter : util::Immovable {
public:
    struct Hooks {
        /// The disk failed. The readers still get the body.
        util::OnWarning on_disk_failure;
        /// Is awaited once, before the body first goes at its readers' pace.
        std::function<http::Task<>()> before_pacing{};
        /// Is given every byte, on a worker.
        util::Hasher* hasher = nullptr;
    };

    /// The file is made in `scratch`, and deleted with this unless it has been moved away or released.
    FillWriter(http::Server& server, std::unique_ptr<Fills::Lead> lead, const util::Path& scratch,
               Hooks hooks);
    ~FillWriter();

    /// Blocks. With no room, no file is made.
    void begin(Fill::Head head, bool has_room);
    /// Once a piece has had no room, none is stored. Returns false if it is not stored and no reader is left.
    http::Task<bool> write(std::string_view piece, bool has_room);
    void end(Fill::Stage stage, std::optional<upstream::Failure> failure = {}) {
        m_lead->end(stage, std::move(failure));
    }

    std::uint64_t size() const { return m_size; }
    /// True if the file has every byte so far, and is not of a URL that has been written to since.
    bool is_keepable() const { return m_is_storing && !m_lead->fill->is_outdated(); }
    const util::Path& path() const { return m_path; }
    /// The file is now another's to delete.
    void release() { m_path.clear(); }

private:
    void try_storing(const std::function<void()>& work);

    http::Server& m_server;
    std::unique_ptr<Fills::Lead> m_lead;
    util::Path m_path;
    Hooks m_hooks;
    std::uint64_t m_size = 0;
    bool m_is_storing = false;
};

} // namespace mirror::serve
