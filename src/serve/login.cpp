#include "login.hpp"

#include "mirror/client/env/login.hpp"
#include "mirror/util/digest.hpp"

#include <fmt/core.h>

namespace mirror::serve {
namespace {

bool is_basic(std::string_view header) {
    return util::equal_ignoring_case(util::cut(header, " ").before, "Basic");
}

} // namespace

std::string take_basic_authorization(http::Headers& headers) {
    auto header = headers.get("Authorization");
    if (!is_basic(header)) {
        return {};
    }
    headers.remove("Authorization");
    return header;
}

void Login::take_from(http::Request& request, bool is_for_daemon) {
    auto header = is_for_daemon ? take_basic_authorization(request.headers) : std::string();
    if (header.empty()) {
        header = request.headers.get("Proxy-Authorization");
    }
    request.headers.remove("Proxy-Authorization");
    if (header != m_header) {
        m_header = std::move(header);
        m_checked_by.reset();
    }
}

http::Task<> Login::check(std::shared_ptr<Users> users, http::Server& server) {
    m_checked_by = std::move(users);
    m_user.clear();
    // Client set-up armours a login for the clients that would garble it.
    util::Strings spellings = {decoded()};
    util::add_once(spellings, env::without_armour(spellings[0]));
    for (const auto& login : spellings) {
        if (m_checked_by && m_user.empty() && util::contains(login, ":")) {
            const bool is_admitted = co_await m_checked_by->admits(server, login);
            m_user = is_admitted ? util::cut(login, ":").before : "";
            m_password = util::cut(login, ":").after;
        }
    }
}

Reply Login::challenge(bool is_for_daemon, std::string_view own_address) const {
    const auto* problem = m_header.empty() ? "" : "the name or the password is wrong";
    auto reply = text_reply(
        Outcome::refused, is_for_daemon ? 401 : 407,
        fmt::format(
            "mirror: this mirror needs a login{}{}\n"
            "  Its operator gives those out. To set up a shell: eval \"$(curl -fsS -u NAME "
            "http://{}/env.sh)\"\n  In a URL of the mirror's own, write NAME:PASSWORD@ before the host.\n",
            m_header.empty() ? "" : ", and ", problem, own_address));
    reply.response.headers.add(is_for_daemon ? "WWW-Authenticate" : "Proxy-Authenticate",
                               R"(Basic realm="mirror", charset="UTF-8")");
    reply.problem = problem;
    return reply;
}

std::string Login::user_info() const {
    if (m_user.empty()) {
        return {};
    }
    return util::percent_encode(m_user) + ':' + util::percent_encode(m_password);
}

std::string Login::decoded() const {
    return is_basic(m_header) ? util::from_base64(util::trim(util::cut(m_header, " ").after)) : "";
}

} // namespace mirror::serve
