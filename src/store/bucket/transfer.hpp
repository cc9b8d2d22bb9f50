#pragma once

#include "body.hpp"

#include <condition_variable>
#include <list>

namespace mirror::bucket {

/// Threads that nobody waits for until this is destroyed.
class Threads : util::Immovable {
public:
    /// Also waits for those that are started meanwhile.
    ~Threads();

    void start(std::function<void()> work);

private:
    std::mutex m_mutex;
    std::list<std::future<void>> m_running;
};

/// One body on its way from the bucket, for all its readers. It fetches the chunks that they are about to
/// read, in a few ranges at once, and checks each. A chunk goes into a sparse file while there is room.
/// Otherwise it stays in memory only while a reader is near it.
class Transfer : public std::enable_shared_from_this<Transfer>, util::Immovable {
public:
    /// Each is called on a thread that may block.
    struct Events {
        /// Asks for room for the file to take that many bytes in all, which is `more` than before.
        std::function<bool(const std::shared_ptr<Transfer>&, std::uint64_t bytes, std::uint64_t more)>
            reserve;
        /// The file is whole, and may be moved.
        std::function<void(const util::ChunkDigests&)> on_whole;
        std::function<void()> on_damage;
    };

    /// The chunks that one reader is about to read.
    struct Interest {
        std::uint64_t first = 0;
        std::uint64_t end = 0;
    };

    Transfer(Bucket& bucket, Threads& threads, Body body, util::Path file, Events events);
    ~Transfer();

    /// False if the file is whole, and so may have been moved.
    bool join(Interest& interest);
    void leave(Interest& interest);

    const util::ChunkDigests& digests();
    /// Waits for a chunk, and reads ahead up to `end`. The slice is of the file, if the chunk is there.
    util::FileSlice wait_for(Interest& interest, std::uint64_t chunk, std::uint64_t end);
    /// As Readable's. It never waits.
    std::optional<util::Extent> extent_at(std::uint64_t offset, std::uint64_t length);
    /// The chunk that was last found damaged, unless it has passed since.
    std::optional<std::uint64_t> damaged_chunk();

private:
    enum class State : char { absent, coming, in_memory, in_file };
    struct Run {
        std::uint64_t first;
        std::uint64_t end;
    };
    struct Waiter {
        std::uint64_t chunk;
        std::optional<util::Error> failure{};
    };

    // These need the mutex.
    std::uint64_t horizon_of(const Interest& interest) const;
    Run run_from(std::uint64_t first, std::uint64_t end) const;
    std::optional<Run> next_run() const;
    void start_runs();
    void drop_unwanted();
    void fail(Run rest, const util::Error& failure);

    void fetch(Run run);
    /// Null if the run is to stay in memory.
    std::shared_ptr<util::File> file_for(Run run);
    bool try_write(std::uint64_t chunk, std::string_view bytes, util::File& file);
    /// Takes the bytes if it needs them.
    void accept(std::uint64_t chunk, std::string& bytes, util::File* file);

    Bucket& m_bucket;
    Threads& m_threads;
    const Body m_body;
    const util::Path m_path;
    const Events m_events;

    std::mutex m_digests_mutex;
    std::optional<util::ChunkDigests> m_digests;
    /// Held while room is made, which may be slow.
    std::mutex m_room_mutex;
    std::vector<bool> m_has_room;
    std::uint64_t m_reserved = 0;
    /// The kernel would have a second writer spin, where here it sleeps.
    std::mutex m_write_mutex;

    std::mutex m_mutex;
    std::condition_variable m_changed;
    std::vector<State> m_states;
    std::map<std::uint64_t, std::shared_ptr<const std::string>> m_in_memory;
    std::uint64_t m_count_in_file = 0;
    bool m_has_file = false;
    /// Open while there are readers.
    std::optional<util::FileSlice> m_file;
    std::list<Interest*> m_interests;
    std::list<Waiter*> m_waiters;
    std::size_t m_runs = 0;
    bool m_is_keeping = true;
    std::optional<std::uint64_t> m_damaged;
};

} // namespace mirror::bucket
