#include "mirror/serve/upload_pack.hpp"

#include "mirror/git/program.hpp"
#include "mirror/git/protocol.hpp"
#include "mirror/net/http/semaphore.hpp"
#include "mirror/serve/fill.hpp"
#include "pack_cache.hpp"

#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <fmt/core.h>

#include <thread>

namespace mirror::serve {

struct UploadPack::State {
    State(http::Server& own_server, util::Path own_scratch)
        : server(own_server), scratch(std::move(own_scratch)) {}

    http::Server& server;
    const util::Path scratch;
    PackCache cache;
    Fills fills;
    // Apart, so that a list of refs does not wait behind packs.
    http::Semaphore listing_slots{4};
    http::Semaphore packing_slots{std::max(4U, std::thread::hardware_concurrency())};
    /// For a git whose answer is not stored, and so goes at its client's pace.
    http::Semaphore paced_slots{20};
    /// What the gits under way have written.
    std::atomic<std::uint64_t> uncached_bytes = 0;
};

namespace {

namespace asio = http::asio;

std::string key_of(const UploadPackRequest& question) {
    return fmt::format("{} {} {}", static_cast<const void*>(question.view.get()), question.speaks_v2,
                       question.request ? util::sha256_hex(*question.request) : "");
}

/// In the old protocol, a shallow fetch first asks only where history will be cut. Old git answers that in
/// full, and then takes the end of the request for a failure.
bool is_end_of_shallow_round(const UploadPackRequest& question, const std::string& reason) {
    const auto& request = question.request;
    return !question.speaks_v2 && request && request->ends_with("0000") &&
           util::contains(*request, "deepen") &&
           util::to_lower(reason) == "the remote end hung up unexpectedly";
}

/// One git, from its turn to its end. It writes to a file, so that no slow client holds it up.
class UploadPackProcess : util::Immovable {
public:
    UploadPackProcess(std::shared_ptr<UploadPack::State> state, UploadPackRequest question, std::string key,
                      std::unique_ptr<Fills::Lead> lead)
        : m_state(std::move(state)), m_question(std::move(question)), m_key(std::move(key)),
          m_lead(std::move(lead)), m_path(m_state->scratch / ("answer-" + util::random_hex(8))) {}

    ~UploadPackProcess() {
        m_state->uncached_bytes -= m_written;
        if (std::error_code ignored; !m_is_kept) {
            fs::remove(m_path, ignored);
        }
    }

    http::Task<> run() {
        m_ticket.emplace(m_question.wants_pack ? m_state->packing_slots : m_state->listing_slots);
        co_await m_ticket->wait();
        try {
            const std::function<void()> start = [this] { begin(); };
            co_await m_state->server.offload(start);
            const bool is_wanted = co_await pour();
            const std::function<void()> finish = [&] { is_wanted ? end() : m_process.reset(); };
            co_await m_state->server.offload(finish);
            m_lead->end(is_wanted ? Fill::Stage::whole : Fill::Stage::broken);
        } catch (const util::Error& error) {
            m_lead->end(Fill::Stage::failed, upstream::Failure(500, error.what(), error.remedy()));
        }
    }

private:
    void begin() {
        util::File file;
        try {
            m_room = std::min(m_state->cache.limit(), fs::space(m_state->scratch).available / 4);
            file = m_room > 0 ? util::File::create(m_path, 0600) : util::File();
        } catch (const std::exception&) {
            m_room = 0; // A store on a full disk must still serve.
        }
        m_is_stored = m_room > 0;
        m_lead->fill->begin({}, std::move(file));
        util::Pipe pipe;
        m_process.emplace(
            m_question.view->upload_pack(m_question.speaks_v2 ? "version=2" : "", !m_question.request),
            util::File::in_memory(m_question.request.value_or("")), pipe.writer, m_errors);
        m_output = std::move(pipe.reader);
    }

    /// False if it cannot be kept and nobody waits for it.
    http::Task<bool> pour() {
        const auto executor = co_await asio::this_coro::executor;
        asio::posix::stream_descriptor pipe(executor, m_output.release());
        std::string buffer(64UL * 1024, '\0');
        const asio::mutable_buffer space(buffer.data(), buffer.size());
        const auto opening = m_question.request || m_question.speaks_v2 ? "" : git::advertisement_opening();
        bool is_wanted = co_await pass(opening);
        for (boost::system::error_code ended; is_wanted && !ended;) {
            const auto count =
                co_await pipe.async_read_some(space, asio::redirect_error(asio::use_awaitable, ended));
            const std::string_view piece(buffer.data(), count);
            is_wanted = co_await pass(piece);
        }
        co_return is_wanted;
    }

    http::Task<bool> pass(std::string_view piece) {
        auto& fill = *m_lead->fill;
        if (piece.empty()) {
            co_return true;
        }
        m_is_stored &= m_state->uncached_bytes + piece.size() <= m_room;
        const std::function<void()> write = [&] {
            try {
                fill.file().write(piece);
            } catch (const util::Error&) {
                m_is_stored = false;
            }
        };
        if (m_is_stored) {
            co_await m_state->server.offload(write);
        }
        if (m_is_stored) {
            m_written += piece.size();
            m_state->uncached_bytes += piece.size();
            fill.note_stored(piece.size());
            co_return true;
        }
        if (!m_paced_ticket) {
            m_paced_ticket.emplace(m_state->paced_slots);
            co_await m_paced_ticket->wait();
            m_ticket.reset();
        }
        const bool is_wanted = co_await fill.pass_unstored(piece);
        co_return is_wanted;
    }

    void end() {
        if (const int status = m_process->wait(); status != 0) {
            const auto reason = git::failure_reason({status, {}, m_errors.read_at(0, 4096)});
            if (!is_end_of_shallow_round(m_question, reason)) {
                throw util::Error("git upload-pack failed: " + reason,
                                  "If the client's request was sound, run `mirror check --deep`.");
            }
        }
        if (m_is_stored) {
            m_state->cache.put(m_question.view, m_key, m_path);
            m_is_kept = true;
        }
    }

    std::shared_ptr<UploadPack::State> m_state;
    UploadPackRequest m_question;
    std::string m_key;
    std::unique_ptr<Fills::Lead> m_lead;
    util::Path m_path;
    std::optional<http::Semaphore::Ticket> m_ticket;
    std::optional<http::Semaphore::Ticket> m_paced_ticket;
    std::uint64_t m_room = 0;
    std::uint64_t m_written = 0;
    bool m_is_stored = false;
    bool m_is_kept = false;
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
    UploadPackBody(std::shared_ptr<UploadPack::State> state, UploadPackRequest question)
        : m_state(std::move(state)), m_question(std::move(question)), m_key(key_of(m_question)) {}

    std::optional<std::uint64_t> length() const override { return std::nullopt; }

    http::Task<> send(http::Writer& writer) override {
        const auto executor = co_await asio::this_coro::executor;
        for (;;) {
            auto joined = m_state->fills.join(m_key, {});
            // Another's git may have finished since the cache was last looked at.
            if (const auto kept = joined.lead ? m_state->cache.find(m_question.view, m_key) : std::nullopt) {
                joined = {};
                co_await writer.send(*kept, 0, kept->size());
                co_return;
            }
            if (joined.lead) {
                m_state->server.spawn(executor, run_to_end(std::make_unique<UploadPackProcess>(
                                                    m_state, m_question, m_key, std::move(joined.lead))));
            }
            const auto stage = co_await joined.reader->wait_for_answer();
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
    UploadPackRequest m_question;
    std::string m_key;
};

} // namespace

UploadPack::UploadPack(http::Server& server, const util::Path& scratch)
    : m_state(std::make_shared<State>(server, scratch)) {}

void UploadPack::set_room(std::uint64_t bytes) {
    m_state->cache.set_limit(bytes);
}

std::optional<FileBody> UploadPack::recall(const UploadPackRequest& question) {
    auto file = m_state->cache.find(question.view, key_of(question));
    const auto size = file ? file->size() : 0;
    return file ? std::optional(FileBody{std::move(*file), 0, size}) : std::nullopt;
}

std::unique_ptr<StreamedBody> UploadPack::ask(UploadPackRequest question) {
    return std::make_unique<UploadPackBody>(m_state, std::move(question));
}

} // namespace mirror::serve
