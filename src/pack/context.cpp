#include "context.hpp"

#include "file_getter.hpp"
#include "mirror/address/secrets.hpp"
#include "mirror/git/program.hpp"
#include "mirror/git/tree.hpp"
#include "warmer.hpp"

#include <fmt/core.h>

#include <utility>

namespace mirror::pack {
namespace {

/// An environment that uses the proxy, with the user's trusted roots but none of their logins or settings.
/// `home` is an empty folder.
util::Environment environment_for_proxy(const std::string& proxy_url, const util::Path& home) {
    const auto user = util::Environment::current();
    util::Environment result;
    const auto set = [&](std::string_view name, const std::string& value) {
        if (!value.empty()) {
            result.set(name, value);
        }
    };
    for (const auto* name : {"PATH", "LD_LIBRARY_PATH", "TMPDIR", "GIT_EXEC_PATH", "SSL_CERT_FILE",
                             "SSL_CERT_DIR", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "GIT_SSL_CAPATH"}) {
        set(name, user.get(name));
    }
    set("GIT_SSL_CAINFO",
        user.first_of({"GIT_SSL_CAINFO", "SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"}));
    set("http_proxy", proxy_url);
    set("https_proxy", proxy_url);
    set("GIT_HTTP_PROXY_AUTHMETHOD", "basic");
    // Left unset, these would lead to the user's own .netrc and Kerberos tickets.
    set("HOME", home.string());
    set("KRB5CCNAME", (home / "no-tickets").string());
    set("GIT_ALLOW_PROTOCOL", "https:http"); // Git's other transports would go round the proxy.
    set("GIT_CONFIG_NOSYSTEM", "1");
    set("GIT_TERMINAL_PROMPT", "0");
    return result;
}

/// Converts the URLs to http or https. Ssh would offer the user's keys, and neither it nor git:// can use the
/// proxy.
std::vector<address::RepositoryUrl> http_only(const std::vector<address::RepositoryUrl>& candidates,
                                              model::Access access) {
    std::vector<address::RepositoryUrl> kept;
    for (const auto& candidate : candidates) {
        const auto url = util::Url::parse_http(candidate.str()) ? candidate : candidate.over_https();
        if (url && (kept.empty() || kept.back().str() != url->str())) {
            kept.push_back(access == model::Access::anonymous
                               ? address::RepositoryUrl::parse(url->str()).value()
                               : *url);
        }
    }
    if (kept.empty() && access != model::Access::anonymous) {
        throw util::Error("a daemon fetches repositories over https and http only", "Give its https URL.");
    }
    if (kept.empty()) {
        throw util::Error("an anonymous manifest fetches repositories over https and http only",
                          "Give its https URL, or move the entry to a manifest without anonymous = true.");
    }
    return kept;
}

} // namespace

Context::Context(store::Store& into, const model::Manifest& manifest, const PackOptions& chosen,
                 util::Progress& display, Warmer* warming)
    : PackContext(display, chosen.jobs, chosen.target), store(into), options(chosen), warmer(warming),
      insertion(store), downloads(store.layout, manifest.name), m_rewrites(manifest.rewrites),
      m_anonymous_rewrites(manifest.anonymous_rewrites) {
    is_for_cache = warmer != nullptr;
    m_rewrites.add(options.rewrites);
    m_anonymous_rewrites.add(m_rewrites);
    scanned.allow_targets(m_rewrites.targets());
}

Context::~Context() = default;

void Context::fail(const model::Entry& entry, const std::string& what, const util::Error& error) {
    auto located = error;
    for (const auto& thing : {what, entry.where}) {
        // An error from a lock file has its place already.
        if (!thing.empty() && !std::string_view(located.what()).starts_with(thing + ':')) {
            located = located.about(thing);
        }
    }
    if (error.kind() == util::Error::Kind::local || (!entry.optional && !options.keep_going)) {
        throw util::Error(located);
    }
    progress.warn(fmt::format("left out: {}", util::describe(located)));
    const std::scoped_lock lock(m_mutex);
    m_omissions.push_back({what, error.what(), entry.optional});
}

Context::Page Context::read_page(const util::Url& url, const std::string& accept, model::Access access) {
    upstream::Document page;
    retrier(address::redacted(url)).run([&] {
        page = client(access).read({"GET", url, {{"Accept", accept}}}, jobs.stop_token());
    });
    if (warmer != nullptr) {
        warmer->note_page(*this, url, page.head);
    }
    return {std::move(page.text), page.url, page.credentials};
}

Context::Page Context::ask(const Question& question, model::Access access) {
    upstream::Document page;
    retrier(address::redacted(question.url)).run([&] {
        page = client(access).ask({question.method, question.url, question.headers, question.body},
                                  jobs.stop_token());
    });
    return {std::move(page.text), page.url, page.credentials, std::move(page.head)};
}

std::optional<GotFile> Context::fetched(const model::FileEntry& file) {
    const std::scoped_lock lock(m_mutex);
    const auto found = m_fetched.find({file.urls.at(0).str(), file.access});
    return found != m_fetched.end() ? std::optional(found->second) : std::nullopt;
}

util::FileSlice Context::fetch(const ecosystems::PinnedFile& file) {
    std::unique_lock all(m_mutex);
    auto& turn = m_fetching[file.urls.at(0).str()];
    all.unlock();
    const std::scoped_lock one_download(turn);
    auto got = get_file(*this, WantedFile(file));
    auto content = got.open(store);
    const std::scoped_lock lock(m_mutex);
    m_fetched.emplace(std::pair(file.urls.at(0).str(), file.access), std::move(got));
    return content;
}

std::optional<std::map<std::string, std::string>> Context::add_repository(const model::GitEntry& entry,
                                                                          const util::Strings& paths) {
    constexpr std::uint64_t k_largest_file = 16ULL << 20U;
    git::program();
    auto checkouts = repositories.fetch({entry});
    if (checkouts.empty()) {
        return std::nullopt;
    }
    const auto& top = checkouts.front();
    std::map<std::string, std::string> ids;
    git::walk_tree(*top.repository, top.commit, [&](const git::TreeEntry& file) {
        if (util::has(paths, file.path) && file.size > 0 && file.size <= k_largest_file) {
            ids[file.path] = file.id;
        }
    });
    std::map<std::string, std::string> files;
    for (const auto& [path, id] : ids) {
        files[path] = top.repository->run({"cat-file", "blob", id});
    }
    return files;
}

std::vector<model::Omission> Context::omissions() {
    const std::scoped_lock lock(m_mutex);
    std::ranges::sort(m_omissions, {}, &model::Omission::what);
    return m_omissions;
}

util::Retrier Context::retrier(const std::string& what) {
    return {jobs.stop_token(), [this, what, last = std::string()](const util::Error& error) mutable {
                if (std::exchange(last, error.what()) != error.what()) {
                    progress.warn(fmt::format("retrying {}: {}", what, error.what()));
                }
            }};
}

util::Url Context::rewritten(const util::Url& url, model::Access access) const {
    const auto text = rewrites(access).apply(url.str());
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

std::vector<address::RepositoryUrl> Context::candidate_urls(const address::RepositoryUrl& url,
                                                            model::Access access) const {
    std::vector candidates{url};
    if (const auto https = url.over_https(); https && https->str() != url.str()) {
        candidates.push_back(*https);
    }
    for (const auto& candidate : candidates) {
        if (const auto text = rewrites(access).apply(candidate.str()); text != candidate.str()) {
            const auto rewritten = address::RepositoryUrl::parse(text);
            if (!rewritten) {
                throw util::Error(fmt::format("it is rewritten to \"{}\", which is not a network URL",
                                              address::redact_text(text)),
                                  "Correct the rewrite.");
            }
            return access == model::Access::anonymous ? http_only({*rewritten}, access)
                                                      : std::vector{*rewritten};
        }
    }
    std::ranges::reverse(candidates);
    return access == model::Access::anonymous || warmer != nullptr ? http_only(candidates, access)
                                                                   : candidates;
}

upstream::BlockingClient& Context::client(model::Access access) {
    return access == model::Access::user      ? m_client
           : access == model::Access::scanned ? scanned.client()
                                              : m_anonymous_client;
}

std::string Context::proxy_url(model::Access access) {
    const std::scoped_lock lock(m_mutex);
    const bool may_log_in = access != model::Access::anonymous;
    return m_proxies.try_emplace(access, client(access).client(), may_log_in, progress).first->second.url();
}

util::Environment Context::environment(model::Access access) {
    if (access == model::Access::anonymous) {
        const auto home = insertion.scratch() / "empty-home";
        fs::create_directories(home);
        return environment_for_proxy(proxy_url(access), home);
    }
    if (access == model::Access::scanned) {
        auto guarded = with_proxy(util::Environment::current(), proxy_url(access));
        guarded.unset("no_proxy");
        guarded.unset("NO_PROXY");
        return guarded;
    }
    auto user = util::Environment::current();
    for (const auto* name : k_proxy_variables) {
        if (user.get(name).starts_with("socks")) { // Pip needs an extra package for that.
            user.set(name, proxy_url(access));
        }
    }
    return user;
}

void Context::diagnose(const util::Url& url, model::Access access) {
    using Cause = util::Error::Cause;
    constexpr std::size_t k_largest_reply = 64UL << 10U;
    try {
        client(access).read({"GET", url}, jobs.stop_token(), k_largest_reply);
    } catch (const util::Busy&) {
        throw;
    } catch (const util::Error& error) {
        const auto cause = error.cause();
        if (cause == Cause::rate_limited || cause == Cause::proxy_login_required ||
            cause == Cause::untrusted_certificate || cause == Cause::invalid_certificate ||
            cause == Cause::local_address) {
            throw;
        }
    }
}

} // namespace mirror::pack
