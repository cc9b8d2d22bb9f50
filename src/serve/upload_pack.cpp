#include "mirror/serve/upload_pack.hpp"

#include "mirror/git/joined_pack.hpp"
#include "mirror/git/program.hpp"
#include "mirror/git/protocol.hpp"
#include "mirror/net/http/event.hpp"
#include "mirror/serve/fill.hpp"

#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <fmt/core.h>

#include <list>
#include <mutex>
#include <thread>

namespace mirror::serve {

/// An LRU cache of git's responses, in files. Each response belongs to one view, and views never change, so
/// no response can go stale. Safe to use from several threads.
class PackCache {
public:
    using View = std::shared_ptr<const git::View>;

    void set_limit(std::uint64_t bytes) {
        const std::scoped_lock lock(m_mutex);
        m_limit = bytes;
        shrink();
    }

    std::uint64_t limit() {
        const std::scoped_lock lock(m_mutex);
        return m_limit;
    }

    std::optional<util::File> find(const View& view, const std::string& key) {
        const std::scoped_lock lock(m_mutex);
        const auto found = m_by_key.find(key);
        if (found == m_by_key.end() || found->second->view.lock() != view) {
            return std::nullopt;
        }
        m_answers.splice(m_answers.begin(), m_answers, found->second);
        try {
            return util::File::open(found->second->file);
        } catch (const util::Error&) {
            return std::nullopt; // Git can answer again.
        }
    }

    /// Takes over the file.
    void put(const View& view, const std::string& key, const util::Path& file) {
        constexpr std::uint64_t k_block = 4096;
        const auto cost = (fs::file_size(file) / k_block + 1) * k_block;
        const std::scoped_lock lock(m_mutex);
        for (auto answer = m_answers.begin(); answer != m_answers.end();) {
            if (const auto old = answer++; old->key == key || old->view.expired()) {
                discard(old);
            }
        }
        m_answers.push_front({key, view, file, cost});
        m_by_key[key] = m_answers.begin();
        m_size += cost;
        shrink();
    }

private:
    struct Answer {
        std::string key;
        std::weak_ptr<const git::View> view;
        util::Path file;
        std::uint64_t cost;
    };

    using Answers = std::list<Answer>;

    void discard(Answers::iterator answer) {
        std::error_code ignored;
        fs::remove(answer->file, ignored); // Readers that have the file open can still finish.
        m_size -= answer->cost;
        m_by_key.erase(answer->key);
        m_answers.erase(answer);
    }

    void shrink() {
        constexpr std::size_t k_most_answers = 4096;
        while (m_size > m_limit || m_answers.size() > k_most_answers) {
            discard(std::prev(m_answers.end()));
        }
    }

    std::mutex m_mutex;
    std::uint64_t m_limit = 0;
    std::uint64_t m_size = 0;
    /// The most recently used first.
    Answers m_answers;
    std::map<std::string, Answers::iterator> m_by_key;
};

struct UploadPack::State {
    State(http::Server& own_server, util::Path own_scratch, util::OnWarning warn)
        : server(own_server), scratch(std::move(own_scratch)),
          on_warning([warn = std::move(warn)](const util::Error& error) {
              warn(error.about("git's answer is delivered but not kept"));
          }) {}

    http::Server& server;
    const util::Path scratch;
    const util::OnWarning on_warning;
    PackCache cache;
    Fills fills;
    // Separate limits, so that listing refs does not wait behind packing.
    http::Semaphore listing_slots{4};
    http::Semaphore packing_slots{std::max(4U, std::thread::hardware_concurrency())};
    /// For a process whose output is not stored, and so goes at its client's pace.
    http::Semaphore paced_slots{20};
    /// Bytes that running processes have written to disk.
    std::atomic<std::uint64_t> uncached_bytes = 0;
};

namespace {

namespace asio = http::asio;

std::string key_of(const UploadPackRequest& upload) {
    return fmt::format("{} {} {}", static_cast<const void*>(upload.view.get()), upload.speaks_v2,
                       upload.request ? util::sha256_hex(*upload.request) : "");
}

/// In the old protocol, a shallow fetch first asks only where history will be cut. Old git answers that in
/// full, and then takes the end of the request for a failure.
bool is_end_of_shallow_round(const UploadPackRequest& upload, const std::string& reason) {
    const auto& request = upload.request;
    return !upload.speaks_v2 && request && request->ends_with("0000") && util::contains(*request, "deepen") &&
           util::to_lower(reason) == "the remote end hung up unexpectedly";
}

/// The stored packs, if they can be sent as they are.
std::optional<git::JoinedPack> stored_answer_to(const UploadPackRequest& upload) {
    const auto clone = upload.wants_pack
                           ? git::FullClone::parse(upload.request.value_or(""), upload.speaks_v2)
                           : std::nullopt;
    try {
        const auto packs = clone ? upload.view->packs_for(*clone) : std::vector<git::Pack>();
        return packs.empty() ? std::nullopt : std::optional<git::JoinedPack>(std::in_place, packs);
    } catch (const util::Error&) {
        return std::nullopt; // Gc may just have replaced them.
    }
}

/// Makes one answer, with git or from stored packs. It waits for a slot, and writes to a file so that no slow
/// client holds it up.
class UploadPackProcess : util::Immovable {
public:
    UploadPackProcess(std::shared_ptr<UploadPack::State> state, UploadPackRequest upload, std::string key,
                      std::unique_ptr<Fills::Lead> lead)
        : m_state(std::move(state)), m_upload(std::move(upload)), m_key(std::move(key)),
          m_writer(m_state->server, std::move(lead), m_state->scratch,
                   {m_state->on_warning, [this] { return take_paced_slot(); }}) {}

    ~UploadPackProcess() { m_state->uncached_bytes -= m_written; }

    http::Task<> run() {
        m_ticket.emplace(slots());
        co_await m_ticket->wait();
        if (!m_writer.has_readers()) {
            co_return;
        }
        try {
            const std::function<void()> start = [this] { begin(); };
            co_await m_state->server.offload(start);
            auto copying = m_stored ? copy_stored() : copy_output();
            const bool is_wanted = co_await std::move(copying);
            const std::function<void()> finish = [&] { is_wanted ? end() : m_process.reset(); };
            co_await m_state->server.offload(finish);
            m_writer.end(is_wanted ? Fill::Stage::whole : Fill::Stage::broken);
        } catch (const util::Error& error) {
            m_writer.end(Fill::Stage::failed, upstream::Failure(500, error.what(), error.remedy()));
        }
    }

private:
    http::Semaphore& slots() const {
        return m_upload.wants_pack ? m_state->packing_slots : m_state->listing_slots;
    }

    void begin() {
        try {
            m_room = std::min(m_state->cache.limit(), fs::space(m_state->scratch).available / 4);
        } catch (const util::Error& error) {
            m_state->on_warning(error); // A store on a failing disk must still serve.
        }
        m_writer.begin({}, m_room > 0 ? FillWriter::Place::file : FillWriter::Place::nowhere);
        m_stored = stored_answer_to(m_upload);
        if (m_stored) {
            return;
        }
        util::Pipe pipe;
        m_process.emplace(
            m_upload.view->upload_pack(m_upload.speaks_v2 ? "version=2" : "", !m_upload.request),
            util::File::in_memory(m_upload.request.value_or("")), pipe.writer, m_errors);
        m_output = std::move(pipe.reader);
    }

    /// Returns false if no client is left, and either the output cannot be stored or others wait for a slot.
    http::Task<bool> copy_output() {
        const auto executor = co_await asio::this_coro::executor;
        asio::posix::stream_descriptor pipe(executor, m_output.release());
        std::string buffer(64UL * 1024, '\0');
        const asio::mutable_buffer space(buffer.data(), buffer.size());
        const auto opening = m_upload.request || m_upload.speaks_v2 ? "" : git::advertisement_opening();
        bool is_wanted = co_await pass(opening);
        for (boost::system::error_code ended; is_wanted && !ended;) {
            const auto count =
                co_await pipe.async_read_some(space, asio::redirect_error(asio::use_awaitable, ended));
            const std::string_view piece(buffer.data(), count);
            is_wanted = co_await pass(piece);
        }
        co_return is_wanted;
    }

    /// As `copy_output`.
    http::Task<bool> copy_stored() {
        auto packets = git::pack_opening(m_upload.speaks_v2);
        const std::function<void()> read = [&] { packets = git::pack_packets(m_stored.value().read()); };
        while (!packets.empty()) {
            const bool is_wanted = co_await pass(packets);
            if (!is_wanted) {
                co_return false;
            }
            co_await m_state->server.offload(read);
        }
        const bool is_wanted = co_await pass(git::k_flush);
        co_return is_wanted;
    }

    http::Task<bool> pass(std::string_view piece) {
        if (piece.empty()) {
            co_return true;
        }
        if (!m_writer.has_readers() && slots().has_queue()) {
            co_return false;
        }
        const bool is_wanted =
            co_await m_writer.write(piece, m_state->uncached_bytes + piece.size() <= m_room);
        if (m_writer.is_keepable()) {
            m_written += piece.size();
            m_state->uncached_bytes += piece.size();
        }
        co_return is_wanted;
    }

    http::Task<> take_paced_slot() {
        m_paced_ticket.emplace(m_state->paced_slots);
        co_await m_paced_ticket->wait();
        m_ticket.reset();
    }

    void end() {
        if (const int status = m_process ? m_process->wait() : 0; status != 0) {
            const auto reason = git::failure_reason({status, {}, m_errors.read_at(0, 4096)});
            if (!is_end_of_shallow_round(m_upload, reason)) {
                throw util::Error("git upload-pack failed: " + reason,
                                  "If the client's request was sound, run `mirror check --deep`.");
            }
        }
        if (m_writer.is_keepable()) {
            m_state->cache.put(m_upload.view, m_key, m_writer.path());
            m_writer.release();
        }
    }

    std::shared_ptr<UploadPack::State> m_state;
    UploadPackRequest m_upload;
    std::string m_key;
    FillWriter m_writer;
    std::optional<http::Semaphore::Ticket> m_ticket;
    std::optional<http::Semaphore::Ticket> m_paced_ticket;
    std::uint64_t m_room = 0;
    std::uint64_t m_written = 0;

    std::optional<git::JoinedPack> m_stored;
    util::File m_errors = util::File::in_memory();
    std::optional<util::Process> m_process;
    /// Closed before the process is ended, so that it cannot be stuck writing.
    util::File m_output;
};

http::Task<> run_to_end(std::unique_ptr<UploadPackProcess> run) {
    co_await run->run();
}

class UploadPackBody : public StreamedBody {
public:
    UploadPackBody(std::shared_ptr<UploadPack::State> state, UploadPackRequest upload)
        : m_state(std::move(state)), m_upload(std::move(upload)), m_key(key_of(m_upload)) {}

    std::optional<std::uint64_t> length() const override { return std::nullopt; }

    http::Task<> send(http::BodyWriter& writer) override {
        const auto executor = co_await asio::this_coro::executor;
        for (;;) {
            auto joined = m_state->fills.join(m_key, {});
            // Another request's process may have finished since the cache was last checked.
            if (const auto kept = joined.lead ? m_state->cache.find(m_upload.view, m_key) : std::nullopt) {
                joined = {};
                co_await writer.send(*kept, 0, kept->size());
                co_return;
            }
            if (joined.lead) {
                m_state->server.spawn(executor, run_to_end(std::make_unique<UploadPackProcess>(
                                                    m_state, m_upload, m_key, std::move(joined.lead))));
            }
            // Some clients close their side once they have asked, so that means nothing unless there is a
            // queue.
            const std::function<bool()> has_left = [&] {
                return m_state->packing_slots.has_queue() && m_upload.wants_pack &&
                       writer.has_client_closed();
            };
            const auto stage = co_await joined.reader->wait_for_answer(has_left);
            if (stage == Fill::Stage::failed) {
                throw upstream::Failure(joined.reader->failure().value());
            }
            if (stage != Fill::Stage::abandoned) {
                const std::optional<std::uint64_t> to_the_end;
                co_await joined.reader->send(writer, 0, to_the_end);
                co_return;
            }
        }
    }

private:
    std::shared_ptr<UploadPack::State> m_state;
    UploadPackRequest m_upload;
    std::string m_key;
};

} // namespace

UploadPack::UploadPack(http::Server& server, const util::Path& scratch, util::OnWarning on_warning)
    : m_state(std::make_shared<State>(server, scratch, std::move(on_warning))) {}

void UploadPack::set_room(std::uint64_t bytes) {
    m_state->cache.set_limit(bytes);
}

std::optional<util::FileSlice> UploadPack::find_cached(const UploadPackRequest& upload) {
    auto file = m_state->cache.find(upload.view, key_of(upload));
    return file ? std::optional(util::FileSlice::whole(std::move(*file))) : std::nullopt;
}

std::unique_ptr<StreamedBody> UploadPack::run(UploadPackRequest upload) {
    return std::make_unique<UploadPackBody>(m_state, std::move(upload));
}

} // namespace mirror::serve
