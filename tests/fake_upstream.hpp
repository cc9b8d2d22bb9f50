#pragma once

#include "mirror/net/upstream/client.hpp"

#include <deque>
#include <mutex>

namespace mirror::test {

/// An upstream with no network. It answers each request with the next scripted reply.
class FakeUpstream : public upstream::Client {
public:
    struct Reply {
        int status = 200;
        http::Headers headers{};
        std::string body{};
        /// The connection breaks after this many bytes of the body.
        std::optional<std::size_t> cut_after{};
    };

    void script(const std::vector<Reply>& replies) {
        const std::scoped_lock lock(m_mutex);
        m_replies.insert(m_replies.end(), replies.begin(), replies.end());
    }

    std::vector<upstream::Request> requests() {
        const std::scoped_lock lock(m_mutex);
        return m_requests;
    }

    /// With no reply left, the link is down.
    http::Task<std::unique_ptr<upstream::Response>> send(const upstream::Request& request) override {
        const std::scoped_lock lock(m_mutex);
        m_requests.push_back(request);
        if (m_replies.empty()) {
            throw upstream::Failure(502, "the link is down", {}, util::Error::Kind::permanent);
        }
        auto response = std::make_unique<Response>(m_replies.front(), request.url);
        m_replies.pop_front();
        co_return response;
    }

    http::Task<> open_tunnel(const util::Url& /*site*/, const std::string& /*via*/,
                             http::TunnelEnd& /*end*/) override {
        throw upstream::Failure(502, "a fake upstream has no tunnels");
    }

    void require_no_loop(const std::string& /*via*/) const override {}

private:
    class Response : public upstream::Response {
    public:
        Response(const Reply& reply, const util::Url& source)
            : upstream::Response({reply.status, "Scripted", reply.headers, true, reply.body.size()}, source),
              m_reply(reply) {}

        http::Task<std::string_view> read() override {
            const auto sent =
                std::string_view(m_reply.body).substr(0, m_reply.cut_after.value_or(std::string::npos));
            if (!std::exchange(m_has_begun, true) && !sent.empty()) {
                co_return sent;
            }
            if (m_reply.cut_after) {
                throw upstream::Failure(502, "the connection broke");
            }
            co_return std::string_view();
        }

    private:
        Reply m_reply;
        bool m_has_begun = false;
    };

    std::mutex m_mutex;
    std::deque<Reply> m_replies;
    std::vector<upstream::Request> m_requests;
};

} // namespace mirror::test
