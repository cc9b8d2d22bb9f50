#include "entry_sink.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/net/policy/storage.hpp"

#include <fmt/core.h>

namespace mirror::cache {
namespace {

class EntrySink : public serve::DownloadSink {
public:
    EntrySink(Context& context, util::Url url, std::string variant)
        : DownloadSink(context.shared.scratch, context.options.max_size),
          m_context(context.shared_from_this()), m_url(std::move(url)), m_variant(std::move(variant)) {}

    void keep(const model::Response& response, const policy::TimedResponse& timed,
              const util::Path& body) override {
        store::CacheEntry entry = {response,       policy::cache_key(m_url), m_variant, timed.requested,
                                   timed.received, timed.is_redirected,      {}};
        m_context->shared.store.cache.entries.put(entry, body);
        m_context->shared.janitor.note_growth();
    }

    void note_unkept(const util::Error& error) override {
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
