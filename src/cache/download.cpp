#include "download.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/policy/storage.hpp"
#include "mirror/pypi/metadata.hpp"

#include <boost/asio/steady_timer.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <fmt/core.h>

namespace mirror::cache {
namespace {

namespace asio = http::asio;

constexpr int k_most_fruitless_resumes = 3;

class Download : util::Immovable {
public:
    Download(Context& context, const proxy::Query& query, std::unique_ptr<Fills::Lead> lead, Origin origin,
             Fetched fetched)
        : m_context(context.shared_from_this()), m_url(query.route.url), m_lead(std::move(lead)),
          m_origin(std::move(origin)), m_fetched(std::move(fetched)),
          m_variant(policy::variant_of(query.request.headers, m_fetched.dated.response.headers)),
          m_path(context.shared.scratch / ("fill-" + util::random_hex(8))) {}

    ~Download() {
        std::error_code ignored;
        std::filesystem::remove(m_path, ignored);
    }

    /// Blocks.
    void begin() {
        util::File file;
        try_storing([&] { file = util::File::create(m_path, 0600); });
        m_lead->fill->begin({m_fetched.dated, m_variant}, std::move(file));
    }

    http::Task<> run() {
        try {
            co_await pour();
            const std::function<void()> finish = [this] { commit(); };
            co_await m_context->shared.server.offload(finish);
            m_lead->end(Fill::Stage::whole);
        } catch (const upstream::Failure& failure) {
            m_lead->end(Fill::Stage::broken, failure);
        }
    }

private:
    void try_storing(const std::function<void()>& work) {
        try {
            work();
        } catch (const std::exception& error) {
            m_is_storing = false;
            m_context->shared.on_problem(fmt::format("{} is delivered but not kept: {}",
                                                     address::redacted(m_url), util::describe(error)));
        }
    }

    http::Task<> pour() {
        auto& fill = *m_lead->fill;
        std::string_view piece;
        const std::function<void()> absorb = [&] {
            m_hasher.update(piece);
            m_is_storing &= m_size + piece.size() <= m_context->options.max_size;
            if (m_is_storing) {
                try_storing([&] { fill.file().write(piece); });
            }
        };
        piece = co_await next_piece();
        while (!piece.empty()) {
            co_await m_context->shared.server.offload(absorb);
            m_size += piece.size();
            bool is_wanted = true;
            if (m_is_storing) {
                fill.note_stored(piece.size());
            } else {
                is_wanted = co_await fill.pass_unstored(piece);
            }
            if (!is_wanted) {
                throw upstream::Failure(502, "nobody waits for it, and it cannot be kept");
            }
            piece = co_await next_piece();
        }
    }

    http::Task<std::string_view> next_piece() {
        const auto executor = co_await asio::this_coro::executor;
        std::optional<upstream::Failure> cut;
        for (int resumes = 0; resumes <= k_most_fruitless_resumes; ++resumes) {
            try {
                if (cut) {
                    asio::steady_timer pause(executor, std::chrono::milliseconds(500) * (resumes - 1));
                    co_await pause.async_wait(asio::use_awaitable);
                    m_fetched.answer = co_await m_origin.resume(m_fetched.dated.response, m_size);
                }
                if (!m_fetched.answer) {
                    break;
                }
                const auto piece = co_await m_fetched.answer->read();
                co_return piece;
            } catch (const upstream::Failure& failure) {
                cut = cut.value_or(failure);
            }
        }
        throw upstream::Failure(*cut);
    }

    void commit() {
        const auto& dated = m_fetched.dated;
        const auto& response = dated.response;
        const auto sha256 = m_hasher.finish_hex();
        if (const auto expected = m_origin.expected_sha256();
            (response.status != 204 && m_size != response.body_size.value_or(m_size)) ||
            (!expected.empty() && sha256 != expected)) {
            throw upstream::Failure(
                502, "checking the body: it does not have the size or the digest that was promised");
        }
        if (!m_is_storing) {
            return;
        }
        try_storing([&] {
            const bool is_plain_file = response.status == 200 && !response.headers.has("Content-Encoding");
            store::CacheEntry entry = {policy::cache_key(m_url),
                                       m_variant,
                                       response.status,
                                       response.reason,
                                       response.headers.serialize(),
                                       dated.requested,
                                       dated.received,
                                       dated.is_redirected,
                                       m_fetched.is_secure,
                                       sha256,
                                       m_size,
                                       is_plain_file ? pypi::identify(m_url.filename(), m_path)
                                                     : std::nullopt,
                                       {}};
            m_context->shared.store.cache.put(entry, m_path);
            m_context->responder->files.vouch_for(entry);
            m_context->shared.janitor.note_growth();
        });
    }

    std::shared_ptr<Context> m_context;
    util::Url m_url;
    std::unique_ptr<Fills::Lead> m_lead;
    Origin m_origin;
    Fetched m_fetched;
    std::string m_variant;
    util::Path m_path;
    util::Hasher m_hasher;
    std::uint64_t m_size = 0;
    bool m_is_storing = true;
};

http::Task<> run(std::unique_ptr<Download> download) {
    co_await download->run();
}

} // namespace

http::Task<> start_download(Context& context, const proxy::Query& query, std::unique_ptr<Fills::Lead> lead,
                            Origin origin, Fetched fetched) {
    auto download =
        std::make_unique<Download>(context, query, std::move(lead), std::move(origin), std::move(fetched));
    const std::function<void()> begin = [&download] { download->begin(); };
    co_await context.shared.server.offload(begin);
    const auto executor = co_await asio::this_coro::executor;
    context.shared.server.spawn(executor, run(std::move(download)));
}

} // namespace mirror::cache
