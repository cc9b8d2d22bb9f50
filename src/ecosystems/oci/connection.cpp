#include "connection.hpp"

#include "mirror/util/json.hpp"

#include <fmt/core.h>

namespace mirror::ecosystems::oci {
namespace {

/// Such as "MANIFEST_UNKNOWN"; empty if the body has none.
std::string error_code_in(const std::string& body) {
    try {
        const auto object = util::parse_json_object(body);
        const auto errors = util::JsonFields(object).objects("errors");
        return errors.empty() ? "" : errors[0].string("code");
    } catch (const util::Error&) {
        return {};
    }
}

} // namespace

Connection::Connection(Repository repository, model::Access access, bool may_log_in, PackContext& context)
    : m_repository(std::move(repository)), m_access(access), m_context(context),
      m_may_look_for_login(may_log_in && access != model::Access::anonymous) {}

util::Url Connection::source_of(const util::Url& url) const {
    return m_context.rewritten(url, m_access);
}

PackContext::Page Connection::ask(const std::string& method, const util::Url& source,
                                  const std::string& accept) {
    const auto send = [&] {
        auto headers = authorize(false);
        headers.add("Accept", accept);
        return m_context.ask({method, source, std::move(headers)}, m_access);
    };
    auto page = send();
    return page.head.status == 401 && page.url.authority() == source.authority() && take_challenge(page)
               ? send()
               : page;
}

bool Connection::take_challenge(const PackContext::Page& refusal) {
    const std::scoped_lock lock(m_mutex);
    if (std::exchange(m_may_look_for_login, false)) {
        // After a rewrite, the login is that of the host that really asks for it.
        const Repository asking = {registry_named(refusal.url.authority()), m_repository.path};
        m_login = find_login(asking, m_context.progress, m_context.jobs.stop_token());
    }
    m_token_url = policy::token_url(refusal.head, refusal.url);
    if (!m_token_url) {
        const auto basic = m_login ? http::basic_authorization(m_login->user + ':' + m_login->password) : "";
        return std::exchange(m_authorization, basic) != basic;
    }
    if (m_login && refusal.url.is_https() && !m_token_url->is_https()) {
        throw util::Error("the registry asks for the login over plain http",
                          "Ask its operator to correct the realm.");
    }
    if (m_token_url->parameter("scope").empty()) {
        m_token_url->query += fmt::format("{}scope=repository:{}:pull",
                                          m_token_url->query.empty() ? '?' : '&', m_repository.path);
    }
    fetch_token();
    return true;
}

void Connection::fetch_token() {
    PackContext::Question question = {"GET", m_token_url.value()};
    if (m_login && !m_login->refresh_token.empty()) {
        question.method = "POST";
        question.headers.add("Content-Type", "application/x-www-form-urlencoded");
        question.body = fmt::format("grant_type=refresh_token&client_id=mirror&refresh_token={}&{}",
                                    util::percent_encode(m_login->refresh_token),
                                    std::exchange(question.url.query, {}).substr(1));
    } else if (m_login) {
        question.headers.add("Authorization",
                             http::basic_authorization(m_login->user + ':' + m_login->password));
    }
    const auto page = m_context.ask(question, m_access);
    m_token = policy::Token::parse(page.text);
    m_authorization = m_token ? m_token->authorization() : "";
    if (!m_token && m_login) {
        throw refused_login(page);
    }
}

util::Error Connection::refused_login(const PackContext::Page& refusal) const {
    return util::Error(fmt::format("{} refused the login from {} ({})", refusal.url.authority(),
                                   m_login.value().origin, refusal.head.status),
                       fmt::format("Run `docker login {}` again, or log out if the image is public.",
                                   m_repository.registry));
}

http::Headers Connection::authorize(bool was_refused) {
    const std::scoped_lock lock(m_mutex);
    if (m_token && (was_refused || !m_token->is_current())) {
        fetch_token();
    }
    return m_authorization.empty() ? http::Headers() : http::Headers{{"Authorization", m_authorization}};
}

bool Connection::has_logged_in() {
    const std::scoped_lock lock(m_mutex);
    return m_login.has_value();
}

util::Error Connection::explain(const PackContext::Page& refusal, const std::string& wanted) {
    const int status = refusal.head.status;
    const auto code = error_code_in(refusal.text);
    if (const std::scoped_lock lock(m_mutex); status == 401 && m_login && !m_token_url) {
        return refused_login(refusal);
    }
    if (status == 404 && code != "NAME_UNKNOWN") {
        return util::Error(
            fmt::format("the registry has no {} {} for this name", is_tag(wanted) ? "tag" : "digest", wanted),
            fmt::format("Check the name. `skopeo list-tags docker://{}` lists its tags.",
                        m_repository.name()));
    }
    if (status != 401 && status != 403 && status != 404) {
        return util::Error(
            fmt::format("the registry answered {} {}", status, code.empty() ? refusal.head.reason : code),
            "Check the name.");
    }
    const auto remedy = m_access == model::Access::anonymous
                            ? "move the entry to a manifest without anonymous = true, which gets your login"
                        : has_logged_in()
                            ? "check that your login may read it"
                            : fmt::format("run `docker login {}` or `podman login`", m_repository.registry);
    return util::Error(fmt::format("the registry has no such image, or it is private ({})", status),
                       fmt::format("Check the name. If it is private, {}.", remedy));
}

} // namespace mirror::ecosystems::oci
