#pragma once

#include "mirror/ecosystems/hub.hpp"
#include "mirror/net/policy/url_rules.hpp"
#include "mirror/serve/reply.hpp"

#include <mutex>

namespace mirror::serve {

/// Answers a download, as the daemon's mode has it. The query must outlive the task.
using AnswerFile = std::function<http::Task<Reply>(const Query&)>;

/// Stands between a hub's clients and the daemon's files, in every mode. It removes from replies whatever
/// would take a client round the mirror, and speaks the hub's own download protocol. Safe to use from several
/// threads.
class HubFront {
public:
    HubFront(AnswerFile answer_file, std::shared_ptr<const policy::UrlRules> rules)
        : m_answer_file(std::move(answer_file)), m_rules(std::move(rules)) {}

    http::Task<Reply> answer(const Query& query, const ecosystems::HubResource& resource, bool is_online);

private:
    struct Login {
        std::string site;
        std::string authorization;
    };

    http::Task<Reply> transfer(const Query& query, const ecosystems::HubApi& api);
    /// A client sends no login to a storage server, but upstream must still authorise it. So its links have a
    /// ticket, which only this daemon can turn back into the login.
    std::string ticket_for(const Query& query);
    std::string login_for(const Query& query);

    AnswerFile m_answer_file;
    std::shared_ptr<const policy::UrlRules> m_rules;
    std::mutex m_mutex;
    std::map<std::string, Login> m_logins;
};

} // namespace mirror::serve
