#include "connection.hpp"

#include "mirror/address/internal.hpp"
#include "mirror/util/utf8.hpp"

#include <fmt/core.h>

namespace mirror::ecosystems::huggingface {
namespace {

/// From where the hub's own client looks.
std::string own_token() {
    const auto environment = util::Environment::current();
    auto text = environment.first_of({"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"});
    util::Path file = environment.get("HF_TOKEN_PATH");
    if (const util::Path home = environment.get("HF_HOME"); file.empty() && !home.empty()) {
        file = home / "token";
    } else if (file.empty() && !environment.first_of({"XDG_CACHE_HOME", "HOME"}).empty()) {
        file = environment.user_folder("XDG_CACHE_HOME", ".cache") / "huggingface" / "token";
    }
    const bool is_from_file = text.empty();
    if (is_from_file) {
        text = util::decode_text(util::try_read_file(file).value_or(""));
    }
    const auto token = util::trim(text);
    if (!token.empty() && !util::is_word(token, "-._~+/=")) {
        throw util::Error(
            fmt::format("{} has more than a token in it", is_from_file ? file.string() : "HF_TOKEN"),
            "Give the token alone, with no quotes, or run `hf auth login`.");
    }
    return std::string(token);
}

std::optional<util::Url> endpoint_for(model::Access access) {
    const auto endpoint = chosen_endpoint();
    const bool is_private =
        endpoint && (address::is_internal_host(endpoint->host) || !endpoint->user_info.empty());
    return access == model::Access::anonymous && is_private ? std::nullopt : endpoint;
}

bool is_refused(const PackContext::Page& page, const util::Url& source) {
    // A CDN may refuse a HEAD, with a link that was signed for a GET.
    return page.url.host == source.host && (page.head.status == 401 || page.head.status == 403);
}

} // namespace

Connection::Connection(Repository repository, model::Access access, PackContext& context)
    : m_repository(std::move(repository)), m_access(access), m_context(context),
      m_endpoint(endpoint_for(access)), m_token(access == model::Access::anonymous ? "" : own_token()) {
    if (m_endpoint) {
        context.allow_site(*m_endpoint);
    }
    if (!m_endpoint && chosen_endpoint() && m_repository.site.host == k_public_host) {
        context.progress.warn(
            fmt::format("HF_ENDPOINT is not used for {}, since it is private and the manifest is "
                        "anonymous. To use it, remove anonymous = true.",
                        m_repository.id));
    }
}

util::Url Connection::source_of(const util::Url& url) const {
    auto source = m_context.rewritten(url, m_access);
    if (m_endpoint && url.host == k_public_host && source.str() == url.str()) {
        std::string_view folder = m_endpoint->path;
        util::consume_suffix(folder, "/");
        return m_endpoint->resolve(fmt::format("{}{}", folder, url.target())).value();
    }
    return source;
}

bool Connection::is_on_endpoint(const util::Url& source) const {
    return m_endpoint && source.scheme == m_endpoint->scheme && source.authority() == m_endpoint->authority();
}

http::Headers Connection::headers_for(const util::Url& source) const {
    // A manifest may name any host, and a token is for one.
    const bool is_own_hub =
        (source.is_https() && source.authority() == k_public_host) || is_on_endpoint(source);
    return is_own_hub && !m_token.empty() ? http::Headers{{"Authorization", "Bearer " + m_token}}
                                          : http::Headers();
}

PackContext::Page Connection::ask(const std::string& method, const util::Url& source) const {
    return m_context.ask({method, source, headers_for(source)}, m_access);
}

PackContext::Page Connection::read(const util::Url& source) const {
    auto page = ask("GET", source);
    if (page.head.status != 200) {
        throw explain(page.head);
    }
    return page;
}

bool Connection::needs_login_for(const util::Url& file) const {
    const auto source = source_of(file);
    const auto unauthorized = m_context.ask({"HEAD", source}, m_access);
    if (!is_refused(unauthorized, source)) {
        return unauthorized.credentials;
    }
    if (const auto page = ask("HEAD", source); is_refused(page, source)) {
        throw explain(page.head);
    }
    return true;
}

std::string Connection::login_remedy() const {
    const auto source = source_of(m_repository.page());
    if (m_access == model::Access::anonymous) {
        return "move the entry to a manifest without anonymous = true, which gets your token";
    }
    if (headers_for(source).has("Authorization")) {
        return "check that your token is valid, and may read it";
    }
    return fmt::format("set HF_TOKEN or run `hf auth login`{}",
                       source.host == k_public_host ? "" : ", and set HF_ENDPOINT to this hub");
}

util::Error Connection::explain(const http::Response& refusal) const {
    const auto code = refusal.headers.get("X-Error-Code");
    const auto* noun = m_repository.is_model()           ? "model"
                       : m_repository.type == "datasets" ? "data set"
                                                         : "space";
    if (code == "GatedRepo") {
        return util::Error(
            refusal.status == 401 ? fmt::format("the {} is gated, and the hub got no valid token", noun)
                                  : fmt::format("the {} is gated, and your account has not accepted its "
                                                "licence, or is not yet approved",
                                                noun),
            fmt::format("Accept the licence at {}, and {}.", m_repository.page().str(), login_remedy()));
    }
    if (code == "RevisionNotFound") {
        return util::Error(fmt::format("the {} has no such revision", noun),
                           "Give one of its branches, tags or commits.");
    }
    if (code == "RepoNotFound" || refusal.status == 401 || refusal.status == 404) {
        return util::Error(fmt::format("the hub has no such {}, or it is private ({})", noun, refusal.status),
                           fmt::format("Check the name{}. If it is private, {}.",
                                       m_repository.is_model() ? "; a data set's starts with /datasets" : "",
                                       login_remedy()));
    }
    const auto message = refusal.headers.get("X-Error-Message");
    return util::Error(
        fmt::format("the hub answered {} {}", refusal.status, message.empty() ? refusal.reason : message),
        fmt::format("If it needs a login, {}.", login_remedy()));
}

} // namespace mirror::ecosystems::huggingface
