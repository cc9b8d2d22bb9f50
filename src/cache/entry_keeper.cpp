#include "entry_keeper.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/policy/storage.hpp"
#include "mirror/pypi/metadata.hpp"

#include <fmt/core.h>

namespace mirror::cache {
namespace {

class EntryKeeper : public transfer::Keeper {
public:
    EntryKeeper(Context& context, util::Url url, std::string variant)
        : Keeper(context.shared.scratch, context.options.max_size), m_context(context.shared_from_this()),
          m_url(std::move(url)), m_variant(std::move(variant)) {}

    void keep(const transfer::Fetched& fetched, const store::Blob& body) override {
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
        m_context->responder->files.vouch_for(entry);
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

std::unique_ptr<transfer::Keeper> make_entry_keeper(Context& context, const util::Url& url,
                                                    const std::string& variant) {
    return std::make_unique<EntryKeeper>(context, url, variant);
}

} // namespace mirror::cache
