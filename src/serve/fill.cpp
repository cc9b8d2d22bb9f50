#include "mirror/serve/fill.hpp"

#include "mirror/net/policy/storage.hpp"

namespace mirror::serve {
namespace {

constexpr std::size_t k_largest_window = 1UL << 20U;
constexpr std::uint64_t k_largest_copy = 64UL * 1024;
/// A reader reports its position between steps, and must not seem to have stalled during a long one.
constexpr std::uint64_t k_largest_step = 256UL * 1024;
constexpr std::chrono::seconds k_longest_stall{3};

/// Names the files, in a Scratch folder that only this process uses.
std::atomic<std::uint64_t> g_fill_count = 0;

using Clock = std::chrono::steady_clock;

std::chrono::milliseconds time_until(Clock::time_point end) {
    return std::chrono::ceil<std::chrono::milliseconds>(end - Clock::now());
}

} // namespace

bool Fill::Head::suits(const http::Headers& request) const {
    return policy::selects(request, response.headers, variant);
}

std::unique_ptr<Fill::Reader> Fill::attach(const std::shared_ptr<Fill>& fill, const http::Headers& request) {
    const std::scoped_lock lock(fill->m_mutex);
    const bool can_catch_up =
        fill->m_stage == Stage::streaming && fill->m_arrived == fill->m_stored && fill->m_head.suits(request);
    if (fill->m_stage != Stage::asking && !can_catch_up) {
        return nullptr;
    }
    auto reader = std::make_unique<Reader>(fill);
    fill->m_readers.insert(reader.get());
    return reader;
}

void Fill::begin(Head head) {
    const std::scoped_lock lock(m_mutex);
    m_head = std::move(head);
    m_stage = Stage::streaming;
    m_changed.notify();
}

void Fill::note_variant(std::string variant) {
    const std::scoped_lock lock(m_mutex);
    m_head.variant = std::move(variant);
}

void Fill::note_stored(std::uint64_t count) {
    const std::scoped_lock lock(m_mutex);
    m_arrived = m_stored += count;
    m_changed.notify();
}

void Fill::append_to_memory(std::string_view bytes) {
    const std::scoped_lock lock(m_mutex);
    if (!m_memory) {
        m_memory = std::make_shared<std::string>();
    }
    m_memory->append(bytes);
}

http::Task<bool> Fill::pass_unstored(std::string_view bytes) {
    // A reader that could not get the rest by itself is left behind only if it stops, and not for being slow.
    const auto& headers = m_head.response.headers;
    const bool can_resume = headers.get("Accept-Ranges") == "bytes" && headers.get("ETag").starts_with('"');
    for (;;) {
        const auto seen = m_reader_moved.count();
        bool is_reader_waiting = false;
        {
            const std::scoped_lock lock(m_mutex);
            if (m_readers.empty()) {
                co_return false;
            }
            auto slowest = m_arrived;
            for (const auto* reader : m_readers) {
                slowest = std::min(slowest, reader->m_position);
            }
            if (std::exchange(m_slowest, slowest) != slowest && !can_resume) {
                m_time_held_up = {};
            }
            m_window.erase(0,
                           m_window.size() - std::min<std::uint64_t>(m_window.size(), m_arrived - slowest));
            if (m_window.size() < k_largest_window) {
                m_window += bytes;
                m_arrived += bytes.size();
                m_changed.notify();
                co_return true;
            }
            is_reader_waiting = std::ranges::any_of(
                m_readers, [&](const auto* reader) { return reader->m_position >= m_arrived; });
            if (is_reader_waiting && m_time_held_up >= k_longest_stall) {
                std::erase_if(m_readers, [&](const auto* reader) {
                    return reader->m_position + k_largest_window <= m_arrived;
                });
                m_time_held_up = {};
                continue;
            }
        }
        const auto began = Clock::now();
        co_await m_reader_moved.wait(seen, k_longest_stall);
        m_time_held_up += is_reader_waiting ? Clock::now() - began : Clock::duration();
    }
}

bool Fill::has_readers() {
    const std::scoped_lock lock(m_mutex);
    return !m_readers.empty();
}

void Fill::end(Stage stage, std::optional<upstream::Failure> failure) {
    const std::scoped_lock lock(m_mutex);
    if (m_stage == Stage::asking || m_stage == Stage::streaming) {
        m_stage = m_stage == Stage::streaming && stage != Stage::whole ? Stage::broken : stage;
        m_failure = std::move(failure);
        m_changed.notify();
    }
}

Fill::Reader::~Reader() {
    const std::scoped_lock lock(m_fill->m_mutex);
    m_fill->m_readers.erase(this);
    m_fill->m_reader_moved.notify();
}

http::Task<Fill::Stage> Fill::Reader::wait_for_answer() {
    static const std::function<bool()> k_never;
    return wait_for_answer(k_never);
}

http::Task<Fill::Stage> Fill::Reader::wait_for_answer(const std::function<bool()>& has_left) {
    const auto interval = has_left ? std::chrono::milliseconds(100) : std::chrono::hours(1);
    for (auto& fill = *m_fill;;) {
        const auto seen = fill.m_changed.count();
        if (const std::scoped_lock lock(fill.m_mutex); fill.m_stage != Stage::asking) {
            co_return fill.m_stage;
        }
        co_await fill.m_changed.wait(seen, interval);
        if (has_left && fill.m_changed.count() == seen && has_left()) {
            throw http::NetworkError("the client left while it waited");
        }
    }
}

bool Fill::Reader::skip_to(std::uint64_t position) {
    const std::scoped_lock lock(m_fill->m_mutex);
    m_position = position;
    m_fill->m_reader_moved.notify();
    return position < m_fill->m_arrived;
}

std::uint64_t Fill::Reader::arrived() const {
    const std::scoped_lock lock(m_fill->m_mutex);
    return m_fill->m_arrived;
}

http::Task<bool> Fill::Reader::wait_for(std::uint64_t position, std::chrono::milliseconds longest) {
    for (const auto end = Clock::now() + longest; Clock::now() < end;) {
        const auto seen = m_fill->m_changed.count();
        if (skip_to(position)) {
            co_return true;
        }
        co_await m_fill->m_changed.wait(seen, time_until(end));
    }
    co_return false;
}

http::Task<std::optional<std::uint64_t>> Fill::Reader::wait_for_size() {
    for (auto& fill = *m_fill;;) {
        const auto seen = fill.m_changed.count();
        if (const std::scoped_lock lock(fill.m_mutex);
            fill.m_stage != Stage::streaming || fill.m_arrived != fill.m_stored) {
            co_return fill.m_stage == Stage::whole ? std::optional(fill.m_arrived) : std::nullopt;
        }
        co_await fill.m_changed.wait(seen);
    }
}

Fill::Reader::Step Fill::Reader::advance_to(std::uint64_t position, std::uint64_t end) {
    auto& fill = *m_fill;
    const std::scoped_lock lock(fill.m_mutex);
    m_position = position;
    fill.m_reader_moved.notify();
    // Hold back the last byte until the entry is stored: a client may ask again at once, and must get a hit.
    const bool is_whole = fill.m_stage == Stage::whole;
    const bool holds_last_back =
        !is_whole && fill.m_arrived > 0 && fill.m_arrived == fill.m_head.response.body_size;
    const auto limit = std::min(end, fill.m_arrived - (holds_last_back ? 1 : 0));
    if (position >= limit && fill.m_stage == Stage::broken) {
        throw fill.m_failure.value_or(upstream::Failure(502, "the download was given up"));
    }
    if (position >= limit) {
        return {0, {}, is_whole};
    }
    if (position < fill.m_stored) {
        const auto count = std::min(std::min(limit, fill.m_stored) - position, k_largest_step);
        return fill.m_memory ? Step{0, fill.m_memory->substr(position, count)} : Step{count};
    }
    if (position < fill.window_start()) {
        throw LeftBehind();
    }
    return {0,
            fill.m_window.substr(position - fill.window_start(), std::min(limit - position, k_largest_copy)),
            false, true};
}

http::Task<> Fill::Reader::send(http::BodyWriter& writer, std::uint64_t offset,
                                std::optional<std::uint64_t> length) {
    const auto end = length ? offset + *length : UINT64_MAX;
    for (bool is_paced = false; offset < end;) {
        const auto seen = m_fill->m_changed.count();
        const auto step = advance_to(offset, end);
        if (step.is_last) {
            co_return;
        }
        // Where the bytes may not all be stored, a slow reader must not seem to have stalled.
        if ((!head().response.body_size || step.is_unstored) && !std::exchange(is_paced, true)) {
            writer.keep_pace_with_client();
        }
        if (step.from_file == 0 && step.copy.empty()) {
            co_await m_fill->m_changed.wait(seen);
        }
        auto sending =
            step.copy.empty() ? writer.send(m_fill->m_file, offset, step.from_file) : writer.send(step.copy);
        co_await std::move(sending);
        offset += step.from_file + step.copy.size();
    }
}

Fills::Lead::~Lead() {
    end(Fill::Stage::abandoned);
}

void Fills::Lead::end(Fill::Stage stage, std::optional<upstream::Failure> failure) {
    const std::scoped_lock lock(m_fills.m_mutex);
    auto [first, last] = m_fills.m_fills.equal_range(m_key);
    if (const auto own = std::find_if(first, last, [&](const auto& entry) { return entry.second == fill; });
        own != last) {
        m_fills.m_fills.erase(own);
    }
    fill->end(stage, std::move(failure));
}

void Fills::outdate(const std::string& key) {
    const std::scoped_lock lock(m_mutex);
    while (const auto entry = m_fills.extract(key)) {
        entry.mapped()->m_is_outdated = true;
    }
}

Fills::Joined Fills::join(const std::string& key, const http::Headers& request) {
    const std::scoped_lock lock(m_mutex);
    for (auto [entry, last] = m_fills.equal_range(key); entry != last; ++entry) {
        if (auto reader = Fill::attach(entry->second, request)) {
            return {std::move(reader), nullptr};
        }
    }
    auto lead = std::make_unique<Lead>(*this, key);
    m_fills.emplace(key, lead->fill);
    return {Fill::attach(lead->fill, request), std::move(lead)};
}

FillWriter::FillWriter(http::Server& server, std::unique_ptr<Fills::Lead> lead, const util::Path& scratch,
                       Hooks hooks)
    : m_server(server), m_lead(std::move(lead)),
      m_path(scratch.native() + "/fill-" + std::to_string(++g_fill_count)), m_hooks(std::move(hooks)) {}

FillWriter::~FillWriter() {
    if (std::error_code ignored; !m_path.empty()) {
        fs::remove(m_path, ignored);
    }
}

void FillWriter::try_storing(const std::function<void()>& work) {
    try {
        if (m_is_storing) {
            work();
        }
    } catch (const util::Error& error) {
        m_is_storing = false;
        m_hooks.on_disk_failure(error);
    }
}

void FillWriter::begin(Fill::Head head, Place place) {
    m_place = place;
    m_is_storing = place != Place::nowhere;
    m_lead->fill->begin(std::move(head));
}

http::Task<bool> FillWriter::write(std::string_view piece, bool has_room, const std::function<void()>* then) {
    auto& fill = *m_lead->fill;
    m_is_storing &= has_room;
    m_size += piece.size();
    const std::function<void()> hash_and_store = [&] {
        if (m_hooks.hasher != nullptr) {
            m_hooks.hasher->update(piece);
        }
        try_storing([&] {
            if (m_place != Place::file) {
                fill.append_to_memory(piece);
                return;
            }
            if (fill.file().descriptor() < 0) {
                fill.file() = util::File::create(m_path, 0600);
            }
            fill.file().write(piece);
        });
        if (then != nullptr) {
            (*then)();
        }
    };
    if (m_place == Place::memory_at_once) {
        hash_and_store();
    } else if (m_is_storing || m_hooks.hasher != nullptr || then != nullptr) {
        co_await m_server.offload(hash_and_store);
    }
    if (m_is_storing) {
        fill.note_stored(piece.size());
        co_return true;
    }
    if (const auto before_pacing = std::exchange(m_hooks.before_pacing, nullptr)) {
        co_await before_pacing();
    }
    const bool is_wanted = co_await fill.pass_unstored(piece);
    co_return is_wanted;
}

} // namespace mirror::serve
