#include "partial_file.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/net/policy/storage.hpp"
#include "mirror/util/archive.hpp"
#include "mirror/util/folder.hpp"
#include "mirror/util/json.hpp"

#include <fcntl.h>
#include <fmt/core.h>

namespace mirror::upstream {
namespace {

/// Starts a state with gaps, so that older releases reject it. They would take the file's holes for content.
constexpr const char* k_gaps_mark = "with gaps ";

} // namespace

PartialFile::PartialFile(const FileDownload& wanted, util::Retrier& retrier)
    : m_wanted(wanted), m_retrier(retrier), m_file(util::File::open(wanted.file, O_RDWR | O_CREAT)),
      m_size(m_file.size()), m_may_split(wanted.connections > 1) {
    if (!wanted.state.empty()) {
        load_state();
    }
}

void PartialFile::load_state() {
    try {
        std::string_view text = m_wanted.state;
        util::consume_prefix(text, k_gaps_mark);
        const auto object = util::parse_json_object(text);
        const util::JsonFields fields(object);
        State state = {
            {{}, fields.string("filename"), fields.flag("secure"), fields.flag("credentials"), true},
            fields.number("total") != 0 ? std::optional(fields.number("total")) : std::nullopt,
            fields.flag("complete")};
        for (const auto& [name, value] : fields.string_map("headers")) {
            state.result.headers.add(name, value);
        }
        for (const auto& gap : fields.objects("gaps")) {
            state.gaps.push_back({gap.number("offset"), gap.number("size")});
        }
        if (!state.gaps.empty() &&
            m_size < (state.gaps.back().end() == state.total ? state.gaps.back().offset : state.total)) {
            throw util::Error("the file is shorter than its state says");
        }
        m_state = std::move(state);
    } catch (const util::Error&) {
        m_state.reset(); // It is torn, so the download starts again.
    }
}

void PartialFile::save_state(const State& state) const {
    const auto& result = state.result;
    util::json::array gaps;
    for (const auto& gap : state.gaps) {
        gaps.push_back(util::json::object{{"offset", gap.offset}, {"size", gap.length}});
    }
    const std::map<std::string, std::string> headers(result.headers.begin(), result.headers.end());
    const auto text = util::compact_json(util::json::object{
        {"headers", util::to_json(headers)},
        {"filename", result.filename},
        {"secure", result.secure},
        {"credentials", result.credentials},
        {"total", state.total.value_or(0)},
        {"complete", state.is_complete},
        {"gaps", std::move(gaps)},
    });
    m_wanted.on_state((state.gaps.empty() ? "" : k_gaps_mark) + text);
}

bool PartialFile::is_done() const {
    return m_state && m_state->is_complete && !m_wanted.pins.empty() && m_size == m_state->total;
}

bool PartialFile::matches_pins() const {
    return !m_wanted.pins.empty() && util::has_digests(m_wanted.file, m_wanted.pins);
}

http::Task<> PartialFile::attempt(const Download& download, const FetchOptions& options) {
    try {
        co_await receive(download, options);
    } catch (const Download::Overrun&) {
        truncate(0);
        throw;
    } catch (const util::Error& error) {
        // With no Content-Length, only a pin can show whether an unclean close cut the body short.
        const bool may_be_whole = error.kind() == util::Error::Kind::transient && m_state && !m_state->total;
        if (!may_be_whole || !matches_pins()) {
            throw;
        }
    }
    if (!m_state->total && !matches_pins() && util::is_cut_short(util::FileSlice::open(m_wanted.file))) {
        throw util::Error("the server gave no length, and the archive is cut short",
                          "If the file is meant to be so, pin it.", util::Error::Kind::transient);
    }
    m_state->is_complete = true;
    m_state->total = m_size;
    save_state(*m_state);
}

Downloaded PartialFile::finish() {
    auto result = m_state->result;
    if (m_hasher) {
        m_hasher->advance(m_size);
        result.digests = m_hasher->finish();
    }
    return result;
}

http::Response PartialFile::first_head() const {
    http::Response first;
    // Pins vouch for the result, so another server's validators need not match.
    first.headers = m_wanted.pins.empty() ? m_state->result.headers : http::Headers();
    first.body_size = m_state->total;
    return first;
}

void PartialFile::note_response(const Fetched& fetched) {
    m_state->result.secure &= fetched.is_secure;
    m_state->result.credentials |= fetched.used_login || address::has_secrets(m_wanted.request.url);
}

http::Task<> PartialFile::receive(const Download& download, const FetchOptions& options) {
    bool is_whole = false;
    if (m_state && !m_state->gaps.empty()) {
        m_state->result.resumed = true;
        is_whole = co_await fill_gaps(download, options, nullptr);
    }
    while (!is_whole) {
        auto fetched = co_await open(download, options);
        note_response(fetched);
        const auto& head = fetched.response->head;
        const auto rest = m_state->total.value_or(m_size) - m_size;
        if (m_may_split && rest >= Segments::k_smallest_file && download.can_resume(first_head()) &&
            (head.status == 206 || head.headers.get("Accept-Ranges") == "bytes") &&
            !head.headers.has("Content-Encoding")) {
            m_state->gaps = {{m_size, rest}};
            save_state(*m_state);
            is_whole = co_await fill_gaps(download, options, std::move(fetched.response));
            continue;
        }
        save_state(*m_state);
        make_room();
        while (!is_whole) {
            const auto piece = co_await fetched.response->read();
            is_whole = piece.empty();
            write(m_size, piece);
            if (m_hasher) {
                m_hasher->advance(m_size);
            }
        }
    }
}

/// Returns false, and keeps only what comes before the first gap, if the server gives no ranges after all.
http::Task<bool> PartialFile::fill_gaps(const Download& download, const FetchOptions& options,
                                        std::unique_ptr<Response> open) {
    using Clock = std::chrono::steady_clock;
    make_room();
    m_size = m_state->total.value();
    for (const auto& gap : m_state->gaps) {
        m_size -= gap.length;
    }
    std::optional<Segments> segments;
    std::future<void> saving;
    const auto started = Clock::now();
    auto saved = started;
    auto saved_size = m_size;
    Segments::Hooks hooks;
    hooks.on_response = [&](const Fetched& fetched) {
        if (fetched.response->head.status != 416) {
            require_success(*fetched.response, options);
        }
        note_response(fetched);
    };
    hooks.on_bytes = [&](std::uint64_t offset, std::string_view bytes) {
        write(offset, bytes);
        if (m_hasher) {
            m_hasher->advance(segments->whole_prefix());
        }
    };
    hooks.on_tick = [&] {
        // A kill loses a twentieth at most, and a long download keeps its log short.
        const auto interval = std::min<Clock::duration>((saved - started) / 20, std::chrono::seconds(10));
        if (m_size > saved_size && Clock::now() - saved >= interval &&
            (!saving.valid() || saving.wait_for(std::chrono::seconds(0)) == std::future_status::ready)) {
            saved = Clock::now();
            saved_size = m_size;
            m_state->gaps = segments->gaps();
            saving = std::async(std::launch::async,
                                [this, state = *m_state, earlier = std::move(saving)]() mutable {
                                    if (earlier.valid()) {
                                        earlier.get(); // After a failed sync, the next one proves nothing.
                                    }
                                    save_synced(state);
                                });
        }
    };
    segments.emplace(download, first_head(), m_state->gaps, std::move(hooks));
    std::exception_ptr failure;
    bool is_whole = false;
    try {
        is_whole = co_await segments->run(std::move(open), m_wanted.connections);
    } catch (const util::Error&) {
        failure = std::current_exception();
    }
    if (saving.valid()) {
        saving.get();
    }
    m_state->gaps = segments->gaps();
    if (failure) {
        save_synced(*m_state);
        std::rethrow_exception(failure);
    }
    if (is_whole) {
        m_file.sync(); // Before the state says that it is complete.
    } else {
        m_may_split = false;
        truncate(std::min(segments->whole_prefix(), m_file.size()));
    }
    co_return is_whole;
}

/// After a power cut, the state must not claim bytes that never reached the disk.
void PartialFile::save_synced(const State& state) {
    m_file.sync();
    save_state(state);
}

void PartialFile::make_room() {
    const auto total = m_state->total.value_or(0);
    if (total <= util::k_chunk_size || m_state->is_complete) {
        return;
    }
    util::require_space(m_wanted.file.parent_path(),
                        total - std::min(total, util::space_taken(m_wanted.file)), "it",
                        "Free some space on that disk, or choose another.");
    m_file.reserve(total); // So that downloads which fit only one at a time fail now.
    if (!m_hasher) {
        m_hasher.emplace(m_file, m_wanted.pins);
    }
}

void PartialFile::truncate(std::uint64_t size) {
    m_hasher.reset();
    if (m_state && !m_state->gaps.empty()) { // The saved state must never claim bytes that are gone.
        m_state->gaps = {{size, m_state->total.value() - size}};
        save_state(*m_state);
        m_state->gaps.clear();
    }
    m_file.truncate(size);
    m_size = size;
}

/// Leaves the file ready for the body of the response that it returns.
http::Task<Fetched> PartialFile::open(const Download& download, const FetchOptions& options) {
    const bool is_partial = m_state && m_size > 0 && !m_state->is_complete && m_size != m_state->total;
    if (const auto first = is_partial ? first_head() : http::Response();
        is_partial && download.can_resume(first)) {
        auto resumed = co_await download.resume(first, m_size);
        if (resumed.total) {
            m_state->total = resumed.total;
            m_state->result.resumed = true;
            co_return std::move(resumed.fetched);
        }
        if (const auto& response = *resumed.fetched.response; response.head.status != 416) {
            require_success(response, options); // An error is no reason to lose what has come.
        }
    }
    const bool can_confirm =
        m_state && m_state->is_complete && m_size == m_state->total && m_state->result.headers.has("ETag");
    http::Headers conditions;
    if (can_confirm) {
        conditions.add("If-None-Match", m_state->result.headers.get("ETag"));
    }
    auto fetched = co_await download.start(conditions);
    if (!can_confirm || fetched.response->head.status != 304) {
        start_over(fetched, options);
    }
    co_return fetched;
}

void PartialFile::start_over(const Fetched& fetched, const FetchOptions& options) {
    const auto& response = *fetched.response;
    const auto& head = response.head;
    require_success(response, options);
    if (head.status != 200 && head.status != 203) {
        throw util::Error(
            fmt::format("the server answered {} {} instead of sending the file", head.status, head.reason));
    }
    m_state = {{{}, response.url.filename()}, head.body_size};
    for (const auto* name :
         {"Content-Type", "Content-Encoding", "Content-Disposition", "Last-Modified", "ETag"}) {
        if (const auto value = head.headers.get(name); !value.empty()) {
            m_state->result.headers.add(name, value);
        }
    }
    auto steps = fetched.redirects;
    steps.push_back(head.headers);
    for (const auto& headers : steps) {
        for (const auto* name : policy::k_headers_of_version) {
            if (headers.has(name)) {
                m_state->result.headers.set(name, headers.get(name));
            }
        }
    }
    if (m_size > 0 || m_hasher) {
        truncate(0);
    }
}

void PartialFile::write(std::uint64_t offset, std::string_view bytes) {
    constexpr std::uint64_t k_writeback_interval = 8ULL << 20U;
    m_file.write_at(offset, bytes);
    if ((m_size += bytes.size()) % k_writeback_interval < bytes.size()) {
        m_file.start_writeback();
    }
    if (m_size > m_furthest) {
        m_furthest = m_size;
        m_retrier.note_progress();
    }
    m_wanted.on_progress(m_size, m_state->total.value_or(0));
}

} // namespace mirror::upstream
