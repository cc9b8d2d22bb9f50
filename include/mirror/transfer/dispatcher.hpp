#pragma once

#include "mirror/proxy/answerer.hpp"
#include "mirror/proxy/git_service.hpp"

namespace mirror::transfer {

/// A base for daemons that go upstream. It tells requests apart, and makes a reply of an upstream::Failure.
class Dispatcher : public proxy::Answerer {
public:
    /// The daemon's own pages are left to `responder`.
    Dispatcher(http::Server& server, std::shared_ptr<proxy::Responder> responder)
        : m_pages(proxy::make_offline_answerer(server, std::move(responder))) {}

    http::Task<proxy::Reply> answer(proxy::Query& query, proxy::RequestBody& body) final;

private:
    /// Comes before each of the others, and may throw.
    virtual void admit(const proxy::Query& /*query*/) {}
    virtual http::Task<proxy::Reply> on_git_fetch(proxy::Query& query, proxy::RequestBody& body,
                                                  proxy::GitRequest request) = 0;
    virtual http::Task<proxy::Reply> on_lfs_batch(proxy::Query& query, proxy::RequestBody& body) = 0;
    /// A GET or a HEAD without a body.
    virtual http::Task<proxy::Reply> on_download(const proxy::Query& query) = 0;
    /// All else, with git's pushes.
    virtual http::Task<proxy::Reply> on_other(const proxy::Query& query, proxy::RequestBody& body) = 0;

    http::Task<proxy::Reply> choose(proxy::Query& query, proxy::RequestBody& body);

    std::shared_ptr<proxy::Answerer> m_pages;
};

} // namespace mirror::transfer
