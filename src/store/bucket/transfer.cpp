#include "transfer.hpp"

#include <unistd.h>

namespace mirror::bucket {
namespace {

using util::k_chunk_size;

/// In chunks. A longer range costs fewer requests, and a reader may have to wait for its end.
constexpr std::uint64_t k_longest_run = 64;
/// How many chunks all the readers together may have ahead of them in memory, and how many each has at least.
constexpr std::uint64_t k_most_ahead = 48;
constexpr std::uint64_t k_least_ahead = 4;
/// Several threads may read one stream, a little out of order.
constexpr std::uint64_t k_most_behind = 2;
constexpr std::size_t k_most_runs_ahead = 3;
constexpr std::size_t k_most_runs = 16;

} // namespace

void Threads::start(std::function<void()> work) {
    const std::scoped_lock lock(m_mutex);
    m_running.remove_if([](const auto& thread) {
        return thread.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    });
    // What `work` holds is released as soon as it ends.
    m_running.push_back(
        std::async(std::launch::async, [own = std::move(work)]() mutable { std::exchange(own, {})(); }));
}

Threads::~Threads() {
    for (std::unique_lock lock(m_mutex); !m_running.empty(); lock.lock()) {
        auto running = std::exchange(m_running, {});
        lock.unlock();
        running.clear();
    }
}

Transfer::Transfer(Bucket& bucket, Threads& threads, Body body, util::Path file, Events events)
    : m_bucket(bucket), m_threads(threads), m_body(std::move(body)), m_path(std::move(file)),
      m_events(std::move(events)), m_has_room(util::chunk_count(m_body.size)),
      m_states(m_has_room.size(), State::absent) {}

Transfer::~Transfer() {
    unlink(m_path.c_str());
}

bool Transfer::join(Interest& interest) {
    const std::scoped_lock lock(m_mutex);
    if (m_count_in_file == m_states.size()) {
        return false;
    }
    if (m_has_file && !m_file) {
        m_file = util::FileSlice::open(m_path);
    }
    m_interests.push_back(&interest);
    return true;
}

void Transfer::leave(Interest& interest) {
    const std::scoped_lock lock(m_mutex);
    m_interests.remove(&interest);
    drop_unwanted();
    if (m_interests.empty()) {
        m_file.reset();
    }
}

const util::ChunkDigests& Transfer::digests() {
    const std::scoped_lock lock(m_digests_mutex);
    if (!m_digests) {
        m_digests = read_chunk_digests(m_bucket, m_body);
    }
    try {
        return m_digests ? *m_digests
                         : m_digests.emplace(download(m_bucket, m_body, [](std::string_view) {}));
    } catch (const util::Error& error) {
        if (error.cause() == util::Error::Cause::damaged) {
            m_events.on_damage();
        }
        throw;
    }
}

util::FileSlice Transfer::wait_for(Interest& interest, std::uint64_t chunk, std::uint64_t end) {
    const auto range = digests().range_of(chunk);
    std::unique_lock lock(m_mutex);
    interest = {chunk, end};
    Waiter waiter = {chunk};
    const auto place = m_waiters.insert(m_waiters.end(), &waiter);
    drop_unwanted();
    start_runs();
    m_changed.wait(lock, [&] { return m_states[chunk] >= State::in_memory || waiter.failure; });
    m_waiters.erase(place);
    if (waiter.failure) {
        throw util::Error(*waiter.failure);
    }
    return m_states[chunk] == State::in_file
               ? util::FileSlice{m_file.value().source, range.offset, range.length}
               : util::FileSlice::in_memory(m_in_memory.at(chunk));
}

std::optional<util::Extent> Transfer::extent_at(std::uint64_t offset, std::uint64_t length) {
    const std::scoped_lock lock(m_mutex);
    auto end = offset;
    while (end < offset + length && m_states[end / k_chunk_size] == State::in_file) {
        end += k_chunk_size - end % k_chunk_size;
    }
    return end > offset ? m_file.value().source->extent_at(offset, std::min(length, end - offset))
                        : std::nullopt;
}

std::optional<std::uint64_t> Transfer::damaged_chunk() {
    const std::scoped_lock lock(m_mutex);
    return m_damaged;
}

std::uint64_t Transfer::horizon_of(const Interest& interest) const {
    const auto share = std::max<std::uint64_t>(k_least_ahead, k_most_ahead / m_interests.size());
    return std::min(interest.end, interest.first + share);
}

Transfer::Run Transfer::run_from(std::uint64_t first, std::uint64_t end) const {
    Run run = {first, first + 1};
    const auto longest = m_is_keeping ? k_longest_run : k_most_ahead / k_most_runs_ahead;
    while (run.end < std::min(end, first + longest) && m_states[run.end] == State::absent) {
        ++run.end;
    }
    return run;
}

std::optional<Transfer::Run> Transfer::next_run() const {
    const auto reach_of = [this](const Interest* interest) {
        return m_is_keeping ? interest->end : horizon_of(*interest);
    };
    for (const auto* waiter : m_waiters) {
        if (m_runs < k_most_runs && !waiter->failure && m_states[waiter->chunk] == State::absent) {
            std::uint64_t end = 0;
            for (const auto* interest : m_interests) {
                end = interest->first == waiter->chunk ? std::max(end, reach_of(interest)) : end;
            }
            return run_from(waiter->chunk, end);
        }
    }
    for (const auto* interest : m_interests) {
        const auto end = reach_of(interest);
        auto first = interest->first;
        while (m_runs < k_most_runs_ahead && first < end && m_states[first] != State::absent) {
            ++first;
        }
        // A reader in memory waits until a third of its chunks can be asked for at once.
        const bool is_worth_it =
            end == interest->end || (end - first) * k_most_runs_ahead >= end - interest->first;
        if (m_runs < k_most_runs_ahead && first < end && is_worth_it) {
            return run_from(first, end);
        }
    }
    return std::nullopt;
}

void Transfer::start_runs() {
    while (const auto run = next_run()) {
        try {
            m_threads.start([self = shared_from_this(), run] { self->fetch(*run); });
        } catch (const std::system_error& error) {
            fail(*run, util::Error::from_errno("start a thread", error.code().value()));
            return;
        }
        ++m_runs;
        for (auto chunk = run->first; chunk < run->end; ++chunk) {
            m_states[chunk] = State::coming;
        }
    }
}

void Transfer::drop_unwanted() {
    std::erase_if(m_in_memory, [this](const auto& held) {
        const auto chunk = held.first;
        const auto is_near = [&](const Interest* interest) {
            return chunk + k_most_behind >= interest->first && chunk < interest->first + k_most_ahead &&
                   chunk < interest->end;
        };
        if (std::ranges::any_of(m_interests, is_near) ||
            std::ranges::count(m_waiters, chunk, &Waiter::chunk) > 0) {
            return false;
        }
        m_states[chunk] = State::absent;
        return true;
    });
}

void Transfer::fail(Run rest, const util::Error& failure) {
    const bool is_damage = failure.cause() == util::Error::Cause::damaged;
    for (auto chunk = rest.first; chunk < rest.end; ++chunk) {
        m_states[chunk] = State::absent;
    }
    m_damaged = is_damage ? rest.first : m_damaged;
    for (auto* waiter : m_waiters) {
        if (waiter->chunk >= rest.first && waiter->chunk < (is_damage ? rest.first + 1 : rest.end)) {
            waiter->failure = failure.unshared();
        }
    }
    for (auto* interest : m_interests) { // So that only a reader that gets there asks for it again.
        interest->end = interest->first <= rest.first ? std::min(interest->end, rest.first) : interest->end;
    }
    m_changed.notify_all();
}

void Transfer::fetch(Run run) {
    const auto& expected = m_digests.value();
    auto next = run.first;
    std::optional<util::Error> failure;
    try {
        std::optional<std::shared_ptr<util::File>> file;
        const auto offset = run.first * k_chunk_size;
        std::string bytes;
        const auto take = [&](std::string_view piece) {
            file = file ? file : file_for(run); // Only now, so that a request that fails evicts nothing.
            while (!piece.empty() && next < run.end) {
                const auto size = expected.range_of(next).length;
                const auto part = piece.substr(0, size - bytes.size());
                piece.remove_prefix(part.size());
                bytes.reserve(size);
                if (bytes.append(part).size() == size) {
                    accept(next, bytes, file->get());
                    bytes.clear();
                    ++next;
                }
            }
        };
        if (!m_bucket.get(m_body.key(), {offset, expected.range_of(run.end - 1).end() - offset}, take)) {
            throw damage_in_bucket(k_missing);
        }
        if (next < run.end) {
            throw damage_in_bucket("it is cut short in the bucket");
        }
    } catch (const util::Error& error) {
        failure = error;
    } catch (const std::exception& error) {
        failure.emplace(error.what(), "", util::Error::Kind::local);
    }
    if (failure && failure->cause() == util::Error::Cause::damaged) {
        m_events.on_damage();
    }
    const std::scoped_lock lock(m_mutex);
    if (next < run.end) {
        fail({next, run.end}, failure.value());
    }
    --m_runs;
    start_runs();
}

std::shared_ptr<util::File> Transfer::file_for(Run run) {
    const std::scoped_lock one_at_a_time(m_room_mutex);
    std::uint64_t more = 0;
    for (auto chunk = run.first; chunk < run.end; ++chunk) {
        more += m_has_room[chunk] ? 0 : m_digests.value().range_of(chunk).length;
    }
    std::shared_ptr<util::File> file;
    try {
        if (more == 0 || m_events.reserve(shared_from_this(), m_reserved + more, more)) {
            m_reserved += more;
            for (auto chunk = run.first; chunk < run.end; ++chunk) {
                m_has_room[chunk] = true;
            }
            file = std::make_shared<util::File>(util::File::open(m_path, O_WRONLY | O_CREAT, 0600));
        }
    } catch (const util::Error&) {
        file.reset(); // A disk that fails must not fail the reader.
    }
    const std::scoped_lock lock(m_mutex);
    m_is_keeping = file != nullptr;
    return file;
}

bool Transfer::try_write(std::uint64_t chunk, std::string_view bytes, util::File& file) {
    try {
        const std::scoped_lock one_at_a_time(m_write_mutex);
        file.write_at(chunk * k_chunk_size, bytes);
        const std::scoped_lock lock(m_mutex);
        if (!m_file && !m_interests.empty()) {
            m_file = util::FileSlice::open(m_path);
        }
        m_has_file = true;
        return true;
    } catch (const util::Error&) {
        return false; // As on a full disk.
    }
}

void Transfer::accept(std::uint64_t chunk, std::string& bytes, util::File* file) {
    if (!m_digests.value().matches(chunk, bytes)) {
        throw damage_in_bucket(k_mismatch);
    }
    const bool is_in_file = file != nullptr && try_write(chunk, bytes, *file);
    std::unique_lock lock(m_mutex);
    m_damaged = m_damaged == chunk ? std::nullopt : m_damaged;
    if (!is_in_file) {
        m_is_keeping = false;
        m_in_memory[chunk] = std::make_shared<const std::string>(std::move(bytes));
    } else if (++m_count_in_file == m_states.size()) {
        lock.unlock(); // It is kept before its last reader ends, so that the next one finds it.
        m_events.on_whole(m_digests.value());
        lock.lock();
    }
    m_states[chunk] = is_in_file ? State::in_file : State::in_memory;
    drop_unwanted();
    m_changed.notify_all();
}

} // namespace mirror::bucket
