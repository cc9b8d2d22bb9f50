#include "mirror/serve/download.hpp"

#include "mirror/address/file_key.hpp"
#include "mirror/ecosystems/table.hpp"
#include "mirror/util/archive.hpp"

#include <boost/asio/steady_timer.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/asio/use_awaitable.hpp>

namespace mirror::serve {
namespace {

namespace asio = http::asio;

constexpr int k_most_failed_resumes = 3;

class Download : util::Immovable {
public:
    Download(http::Server& server, std::unique_ptr<Fills::Lead> lead, Origin origin, Fetched fetched,
             std::unique_ptr<DownloadSink> sink)
        : m_sink(std::move(sink)), m_origin(std::move(origin)), m_fetched(std::move(fetched)),
          m_writer(server, std::move(lead), m_sink->scratch,
                   {[this](const util::Error& error) { m_sink->note_disk_failure(error); }, {}, &m_hasher}) {}

    void begin(const std::string& variant) {
        m_writer.begin({m_fetched.timed.response, variant}, choose_place());
    }

    http::Task<> run() {
        try {
            co_await copy_body();
            m_writer.end(Fill::Stage::whole);
        } catch (const upstream::Failure& failure) {
            m_sink->note_broken(failure);
            m_writer.end(Fill::Stage::broken, failure);
        }
    }

private:
    FillWriter::Place choose_place() const {
        constexpr std::uint64_t k_largest_in_memory = 64UL * 1024;
        if (m_fetched.timed.response.body_size.value_or(UINT64_MAX) > k_largest_in_memory ||
            !m_sink->takes_memory()) {
            return FillWriter::Place::file;
        }
        // Identifying a package may unpack it, which can take long however small it is.
        return m_sink->keeps_quickly() && address::archive_extension(m_origin.url()).empty()
                   ? FillWriter::Place::memory_at_once
                   : FillWriter::Place::memory;
    }

    http::Task<> copy_body() {
        const std::function<void()> finish = [this] { commit(); };
        const auto total = m_fetched.timed.response.body_size;
        for (bool is_last = false; !is_last;) {
            auto piece = co_await next_piece();
            const auto size = m_writer.size() + piece.size();
            m_sink->note_progress(size, total.value_or(0));
            is_last = piece.empty();
            // A small file should visit a worker only once, so look ahead for the end.
            std::string held;
            if (!is_last && size == total) {
                held = piece;
                const auto more = co_await next_piece();
                piece = held += more;
                is_last = more.empty();
            }
            const auto* then = is_last ? &finish : nullptr;
            const bool is_wanted = co_await m_writer.write(piece, size <= m_sink->max_size, then);
            if (!is_wanted && !is_last) {
                throw upstream::Failure(502, "nobody waits for it, and it cannot be kept");
            }
        }
    }

    http::Task<std::string_view> next_piece() {
        const auto executor = co_await asio::this_coro::executor;
        std::optional<upstream::Failure> cut;
        for (int resumes = 0; resumes <= k_most_failed_resumes; ++resumes) {
            try {
                if (cut) {
                    asio::steady_timer pause(executor, std::chrono::milliseconds(500) * (resumes - 1));
                    co_await pause.async_wait(asio::use_awaitable);
                    m_fetched.answer = co_await m_origin.resume(m_fetched.timed.response, m_writer.size());
                }
                if (!m_fetched.answer) {
                    break;
                }
                const auto piece = co_await m_fetched.answer->read();
                co_return piece;
            } catch (const upstream::Download::Overrun&) {
                throw;
            } catch (const upstream::Failure& failure) {
                cut = cut.value_or(failure);
            }
        }
        throw upstream::Failure(*cut);
    }

    bool is_cut_short() {
        try {
            return m_writer.is_stored() && util::is_cut_short(m_writer.body().open());
        } catch (const util::Error& error) {
            m_sink->note_disk_failure(error);
            throw upstream::Failure(502, error.about("checking the body"));
        }
    }

    void commit() {
        const auto& response = m_fetched.timed.response;
        const auto digests = m_hasher.finish();
        const auto size = m_writer.size();
        if (const auto& expected = m_fetched.sha256;
            (response.status != 204 && size != response.body_size.value_or(size)) ||
            (!expected.empty() && digests.sha256 != expected)) {
            throw upstream::Failure(
                502, "checking the body: it does not have the size or the digest that was promised");
        }
        if (!response.body_size && response.status == 200 && m_fetched.sha256.empty() && is_cut_short()) {
            throw upstream::Failure(
                502, "checking the body: it came with no length, and the archive is cut short");
        }
        if (!m_writer.is_keepable()) {
            return;
        }
        model::Response stored;
        stored.set_head(response);
        stored.set_digests(digests);
        stored.secure = m_fetched.is_secure;
        try {
            if (stored.is_content() && !stored.headers.has("Content-Encoding")) {
                stored.package = ecosystems::identify(m_origin.url(), stored, m_writer.body().open());
            }
            m_sink->keep(stored, m_fetched.timed, m_writer.body());
            m_writer.release();
        } catch (const util::Error& error) {
            m_sink->note_disk_failure(error);
        }
    }

    std::unique_ptr<DownloadSink> m_sink;

    Origin m_origin;
    Fetched m_fetched;

    util::ChunkHasher m_hasher;
    FillWriter m_writer;
};

http::Task<> run(std::unique_ptr<Download> download) {
    co_await download->run();
}

} // namespace

http::Task<> start_download(http::Server& server, std::unique_ptr<Fills::Lead> lead, Origin origin,
                            Fetched fetched, std::string variant, std::unique_ptr<DownloadSink> sink) {
    auto download = std::make_unique<Download>(server, std::move(lead), std::move(origin), std::move(fetched),
                                               std::move(sink));
    download->begin(variant);
    const auto executor = co_await asio::this_coro::executor;
    server.spawn(executor, run(std::move(download)));
}

} // namespace mirror::serve
