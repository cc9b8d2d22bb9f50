#include "mirror/net/upstream/ruled_client.hpp"

#include "mirror/address/secrets.hpp"

#include <fmt/core.h>

namespace mirror::upstream {
namespace {

class RuledClient : public Client {
public:
    RuledClient(std::shared_ptr<Client> client, std::shared_ptr<const policy::UrlRules> rules)
        : m_client(std::move(client)), m_rules(std::move(rules)) {}

    http::Task<std::unique_ptr<Response>> send(const Request& request) override {
        if (const auto reason = m_rules->refusal(request.url)) {
            throw Failure(403, fmt::format("it leads to {}, and {}", address::redacted(request.url), *reason),
                          {}, Failure::Kind::permanent);
        }
        return m_client->send(request);
    }

    http::Task<> open_tunnel(const util::Url& site, const std::string& via, http::TunnelEnd& end) override {
        if (const auto reason = m_rules->tunnel_refusal(site)) {
            throw Failure(403, fmt::format("{} is not decrypted, and {}", site.authority(), *reason), {},
                          Failure::Kind::permanent);
        }
        return m_client->open_tunnel(site, via, end);
    }

    void require_no_loop(const std::string& via) const override { m_client->require_no_loop(via); }

private:
    std::shared_ptr<Client> m_client;
    std::shared_ptr<const policy::UrlRules> m_rules;
};

} // namespace

std::shared_ptr<Client> with_url_rules(std::shared_ptr<Client> client,
                                       std::shared_ptr<const policy::UrlRules> rules) {
    return rules->empty() ? client : std::make_shared<RuledClient>(std::move(client), std::move(rules));
}

} // namespace mirror::upstream
