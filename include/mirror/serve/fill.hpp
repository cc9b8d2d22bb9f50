#pragma once

#include "mirror/net/http/event.hpp"
#include "mirror/net/http/server.hpp"
#include "mirror/net/http/writer.hpp"
#include "mirror/net/upstream/client.hpp"
#include "mirror/store/blobs.hpp"
#include "mirror/util/digest.hpp"

#include <set>

namespace mirror::serve {

/// A response body that one writer appends to a file, or to memory if it is small, while any number of
/// readers follow it. If the file can take no more, the rest goes through a window in memory, at the slowest
/// reader's pace. A reader that stalls then, while another waits, is left behind.
class Fill : util::Immovable {
public:
    enum class Stage {
        asking,
        // `Head` is set in these three stages.
        streaming,
        whole,
        broken,
        /// The stored entry turned out to be current.
        revalidated,
        /// The response was private to the leader, so each follower must ask upstream itself.
        unshared,
        /// The leader gave up without a result, so another request should lead.
        abandoned,
        failed,
    };

    struct Head {
        http::Response response;
        std::string variant;

        /// True if a request with these headers selects this variant.
        bool suits(const http::Headers& request) const;
    };

    class Reader;

    /// What a reader gets once the bytes that it needs have gone.
    struct LeftBehind : upstream::Failure {
        LeftBehind()
            : Failure(502, "the client stopped reading a download that others shared, and that is not kept") {
        }
    };

    /// Null if the request cannot be served from this fill.
    static std::unique_ptr<Reader> attach(const std::shared_ptr<Fill>& fill, const http::Headers& request);

    // For the writer.
    void begin(Head head);
    /// Tells followers which of the URL's entries was revalidated.
    void note_variant(std::string variant);
    const std::shared_ptr<std::string>& memory() const { return m_memory; }
    /// The writer opens it before the first `note_stored`.
    util::File& file() { return m_file; }
    /// Tells readers that `count` more bytes are stored.
    void note_stored(std::uint64_t count);
    /// A small body may go here in place of the file. Follow it with `note_stored`.
    void append_to_memory(std::string_view bytes);
    /// Waits for room in the window. False if no reader is left.
    http::Task<bool> pass_unstored(std::string_view bytes);
    bool has_readers();
    /// True if a request has changed the URL since the fill began, so the body may be out of date.
    bool is_outdated() const { return m_is_outdated; }
    /// Only the first call has an effect.
    void end(Stage stage, std::optional<upstream::Failure> failure = {});

private:
    friend class Fills;

    std::uint64_t window_start() const { return m_arrived - m_window.size(); }

    std::atomic<bool> m_is_outdated = false;
    std::mutex m_mutex;
    http::Event m_changed;
    http::Event m_reader_moved;
    Stage m_stage = Stage::asking;
    std::optional<upstream::Failure> m_failure;
    Head m_head;
    util::File m_file;
    std::shared_ptr<std::string> m_memory;
    std::uint64_t m_stored = 0;
    std::uint64_t m_arrived = 0;
    /// The most recent bytes, if they could not be written to the file.
    std::string m_window;
    std::set<const Reader*> m_readers;
    /// How long a full window has kept a reader waiting for a slower one. Only the writer uses it.
    std::chrono::steady_clock::duration m_time_held_up{};
    /// Where the slowest reader was when the writer last looked.
    std::uint64_t m_slowest = 0;
};

class Fill::Reader : util::Immovable {
public:
    explicit Reader(std::shared_ptr<Fill> fill) : m_fill(std::move(fill)) {}
    ~Reader();

    /// Waits until the stage is no longer `asking`, and returns it.
    http::Task<Stage> wait_for_answer();
    /// The same, but it throws a NetworkError if it finds meanwhile that its client `has_left`.
    http::Task<Stage> wait_for_answer(const std::function<bool()>& has_left);
    /// Gives up the bytes before `position`. True if the byte there has arrived.
    bool skip_to(std::uint64_t position);
    std::uint64_t arrived() const;
    /// As `skip_to`, but it waits up to `longest` for that byte.
    http::Task<bool> wait_for(std::uint64_t position, std::chrono::milliseconds longest);
    /// Waits for the whole body and returns its size. Returns nothing if it breaks or is not being stored.
    http::Task<std::optional<std::uint64_t>> wait_for_size();
    const Head& head() const { return m_fill->m_head; }
    const std::optional<upstream::Failure>& failure() const { return m_fill->m_failure; }

    /// Sends a range as it arrives; with no `length`, up to the end. Throws if the fill breaks first.
    http::Task<> send(http::BodyWriter& writer, std::uint64_t offset, std::optional<std::uint64_t> length);

private:
    friend class Fill;

    /// What can be sent next: bytes of the file, or a copy of some in memory.
    struct Step {
        std::uint64_t from_file = 0;
        std::string copy{};
        bool is_last = false;
        bool is_unstored = false;
    };

    Step advance_to(std::uint64_t position, std::uint64_t end);

    std::shared_ptr<Fill> m_fill;
    std::uint64_t m_position = 0;
};

/// The fills under way, by key.
class Fills {
public:
    /// Held by the request that fetches. Destroying it before `end` marks the fill abandoned or broken.
    class Lead : util::Immovable {
    public:
        Lead(Fills& fills, std::string key) : m_fills(fills), m_key(std::move(key)) {}
        ~Lead();

        /// Stops further requests from joining, and wakes the readers.
        void end(Fill::Stage stage, std::optional<upstream::Failure> failure = {});

        const std::shared_ptr<Fill> fill = std::make_shared<Fill>();

    private:
        Fills& m_fills;
        std::string m_key;
    };

    struct Joined {
        std::unique_ptr<Fill::Reader> reader;
        /// Set only for the first request, which must ask upstream.
        std::unique_ptr<Lead> lead;
    };

    Joined join(const std::string& key, const http::Headers& request);
    /// The key's running fills continue for their readers, but accept no new ones and are not cached.
    void outdate(const std::string& key);

private:
    std::mutex m_mutex;
    std::multimap<std::string, std::shared_ptr<Fill>> m_fills;
};

/// Writes one fill's body: to its Place while there is room, and after that straight to the readers.
class FillWriter : util::Immovable {
public:
    struct Hooks {
        /// The disk failed. The readers still get the body.
        util::OnWarning on_disk_failure;
        /// Awaited once, when the body stops going to the file and starts to go at the readers' pace.
        std::function<http::Task<>()> before_pacing{};
        /// Hashes every byte.
        util::ChunkHasher* hasher = nullptr;
    };

    /// The file is made in `scratch`. The destructor deletes it, unless it was moved away or released.
    FillWriter(http::Server& server, std::unique_ptr<Fills::Lead> lead, const util::Path& scratch,
               Hooks hooks);
    ~FillWriter();

    enum class Place {
        file,
        memory,
        /// In memory, and `write` uses no worker.
        memory_at_once,
        /// The bytes only go to the readers.
        nowhere,
    };

    void begin(Fill::Head head, Place place);
    /// After the first piece with no room, nothing more is stored. Returns false if no reader is left then.
    /// `then` runs once the piece is stored, on the same thread, before the readers get it.
    http::Task<bool> write(std::string_view piece, bool has_room,
                           const std::function<void()>* then = nullptr);
    void end(Fill::Stage stage, std::optional<upstream::Failure> failure = {}) {
        m_lead->end(stage, std::move(failure));
    }

    std::uint64_t size() const { return m_size; }
    bool has_readers() const { return m_lead->fill->has_readers(); }
    /// True if every byte so far is stored.
    bool is_stored() const { return m_is_storing; }
    /// True if it is stored, and the fill is not outdated. The first `write` makes the file.
    bool is_keepable() const {
        auto& fill = *m_lead->fill;
        return m_is_storing && (fill.memory() || fill.file().descriptor() >= 0) && !fill.is_outdated();
    }
    const std::string& path() const { return m_path; }
    store::NewBody body() const { return {m_path, m_lead->fill->memory()}; }
    /// The caller takes over the file.
    void release() { m_path.clear(); }

private:
    void try_storing(const std::function<void()>& work);

    http::Server& m_server;
    std::unique_ptr<Fills::Lead> m_lead;
    std::string m_path;
    Hooks m_hooks;
    Place m_place = Place::nowhere;
    std::uint64_t m_size = 0;
    bool m_is_storing = false;
};

} // namespace mirror::serve
