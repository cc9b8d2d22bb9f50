#include "entry_sink.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/ecosystems/pypi/metadata.hpp"
#include "mirror/net/policy/storage.hpp"

#include <fmt/core.h>

namespace mirror::cache {
namespace {

class EntrySink : public serve::DownloadSink {
public:
    EntrySink(Context& context, util::Url url, std::string variant)
        : DownloadSink(context.shared.scratch, context.options.max_size),
          m_context(context.shared_from_this()), m_url(std::move(url)), m_variant(std::move(variant)) {}

    void keep(const serve::Fetched& fetched, const store::Blob& body) override {
        const auto& dated = fetched.dated;
        const auto& response = dated.response;
        const bool is_plain_file = response.status == 200 && !response.headers.has("Content-Encoding");
        store::CacheEntry entry = {policy::cache_key(m_url),
                                   m_variant,
                                   response.status,
                                   response.reason,
                                   response.headers.serialize(),
                                   dated.requested,
                                   dated.received,
                                   dated.is_redirected,
                                   fetched.is_secure,
                                   body.sha256,
                                   body.size,
                                   is_plain_file ? pypi::identify(m_url.filename(), body.path) : std::nullopt,
                                   {}};
        m_context->shared.store.cache.put(entry, body.path);
        m_context->responder->files.mark_verified(entry);
        m_context->shared.janitor.note_growth();
    }

    void note_unkept(const std::exception& error) override {
        m_context->shared.on_problem(
            fmt::format("{} is delivered but not kept: {}", address::redacted(m_url), util::describe(error)));
    }

private:
    std::shared_ptr<Context> m_context;
    util::Url m_url;
    std::string m_variant;
};

} // namespace

std::unique_ptr<serve::DownloadSink> make_entry_sink(Context& context, const util::Url& url,
                                                     const std::string& variant) {
    return std::make_unique<EntrySink>(context, url, variant);
}

} // namespace mirror::cache
