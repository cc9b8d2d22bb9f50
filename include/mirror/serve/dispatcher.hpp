#pragma once

#include "mirror/serve/answerer.hpp"
#include "mirror/serve/git_handler.hpp"

namespace mirror::serve {

/// A base for daemons that go upstream. It tells requests apart, and makes a reply of an upstream::Failure.
class Dispatcher : public Answerer {
public:
    /// The daemon's own pages are left to `responder`.
    Dispatcher(http::Server& server, std::shared_ptr<Responder> responder)
        : m_pages(make_offline_answerer(server, std::move(responder))) {}

    http::Task<Reply> answer(Query& query, RequestBody& body) final;

private:
    /// Comes before each of the others, and may throw.
    virtual void admit(const Query& /*query*/) {}
    virtual http::Task<Reply> on_git_fetch(Query& query, RequestBody& body, GitRequest request) = 0;
    virtual http::Task<Reply> on_lfs_batch(Query& query, RequestBody& body) = 0;
    /// A GET or a HEAD without a body.
    virtual http::Task<Reply> on_download(const Query& query) = 0;
    /// All else, with git's pushes.
    virtual http::Task<Reply> on_other(const Query& query, RequestBody& body) = 0;

    http::Task<Reply> choose(Query& query, RequestBody& body);

    std::shared_ptr<Answerer> m_pages;
};

} // namespace mirror::serve
