#include "context.hpp"

#include "mirror/address/secrets.hpp"

#include <fmt/core.h>

#include <utility>

namespace mirror::pack {

namespace {

/// Ssh would offer the user's keys, and neither it nor git:// can be led through a proxy.
std::vector<address::RepositoryUrl> without_logins(const std::vector<address::RepositoryUrl>& spellings) {
    std::vector<address::RepositoryUrl> kept;
    for (const auto& spelling : spellings) {
        const auto url = util::Url::parse_http(spelling.str()) ? spelling : spelling.over_https();
        if (url && (kept.empty() || kept.back().str() != url->str())) {
            kept.push_back(address::RepositoryUrl::parse(url->str()).value());
        }
    }
    if (kept.empty()) {
        throw util::Error("an anonymous manifest fetches repositories over https and http only",
                          "Give its https URL, or move the entry to a manifest without anonymous = true.");
    }
    return kept;
}

} // namespace

Context::Context(store::Store& into, const model::Manifest& manifest, const PackOptions& chosen,
                 util::Progress& display)
    : PackContext(display, chosen.jobs), store(into), options(chosen), insertion(store),
      downloads(store.layout, manifest.name, insertion.scratch()), m_rewrites(manifest.rewrites),
      m_anonymous_rewrites(manifest.anonymous_rewrites) {
    m_rewrites.add(options.rewrites);
    m_anonymous_rewrites.add(m_rewrites);
}

void Context::fail(const model::Entry& entry, const std::string& what, const util::Error& error) {
    const auto located = error.about(what).about(entry.where);
    if (error.kind() == util::Error::Kind::local || (!entry.optional && !options.keep_going)) {
        throw util::Error(located);
    }
    progress.warn(fmt::format("left out: {}", util::describe(located)));
    const std::scoped_lock lock(m_mutex);
    m_omissions.push_back({what, error.what(), entry.optional});
}

Context::Page Context::read_page(const util::Url& url, const std::string& accept, bool anonymous) {
    upstream::Document page;
    retrier(address::redacted(url)).run([&] {
        page = client(anonymous).read({"GET", url, {{"Accept", accept}}}, jobs.stop_token());
    });
    return {std::move(page.text), page.url, page.credentials};
}

std::vector<model::Omission> Context::omissions() {
    const std::scoped_lock lock(m_mutex);
    std::sort(m_omissions.begin(), m_omissions.end(),
              [](const auto& a, const auto& b) { return a.what < b.what; });
    return m_omissions;
}

util::Retrier Context::retrier(const std::string& what) {
    return {jobs.stop_token(), [this, what, last = std::string()](const util::Error& error) mutable {
                if (std::exchange(last, error.what()) != error.what()) {
                    progress.warn(fmt::format("retrying {}: {}", what, error.what()));
                }
            }};
}

util::Url Context::rewritten(const util::Url& url, bool anonymous) const {
    const auto text = rewrites(anonymous).apply(url.str());
    if (text == url.str()) {
        return url;
    }
    const auto result = util::Url::parse_http(text);
    if (!result) {
        throw util::Error(fmt::format("it is rewritten to \"{}\", which is not an http or https URL",
                                      address::redact_text(text)),
                          "Correct the rewrite.");
    }
    return *result;
}

std::vector<address::RepositoryUrl> Context::spellings_of(const address::RepositoryUrl& url,
                                                          bool anonymous) const {
    std::vector spellings{url};
    if (const auto https = url.over_https(); https && https->str() != url.str()) {
        spellings.push_back(*https);
    }
    for (const auto& spelling : spellings) {
        if (const auto text = rewrites(anonymous).apply(spelling.str()); text != spelling.str()) {
            const auto rewritten = address::RepositoryUrl::parse(text);
            if (!rewritten) {
                throw util::Error(fmt::format("it is rewritten to \"{}\", which is not a network URL",
                                              address::redact_text(text)),
                                  "Correct the rewrite.");
            }
            return anonymous ? without_logins({*rewritten}) : std::vector{*rewritten};
        }
    }
    std::reverse(spellings.begin(), spellings.end());
    return anonymous ? without_logins(spellings) : spellings;
}

util::Environment Context::anonymous_environment() {
    const std::scoped_lock lock(m_mutex);
    if (!m_proxy) {
        const auto home = insertion.scratch() / "empty-home";
        fs::create_directories(home);
        m_proxy.emplace(m_anonymous_client.client(), home, progress);
    }
    return m_proxy->environment();
}

} // namespace mirror::pack
