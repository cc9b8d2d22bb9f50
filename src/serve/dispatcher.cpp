#include "mirror/serve/dispatcher.hpp"

#include "mirror/serve/lfs_handler.hpp"
#include "mirror/serve/relay.hpp"

namespace mirror::serve {

http::Task<Reply> Dispatcher::answer(Query& query, RequestBody& body) {
    Reply reply;
    try {
        reply = co_await choose(query, body);
    } catch (const upstream::Failure& failure) {
        reply = failure_reply(query, failure);
    }
    co_return reply;
}

http::Task<Reply> Dispatcher::choose(Query& query, RequestBody& body) {
    if (query.route.kind == Route::Kind::page) {
        return m_pages->answer(query, body);
    }
    admit(query);
    if (const auto git = GitRequest::parse(query)) {
        return git->step == GitRequest::Step::push ? on_other(query, body) : on_git_fetch(query, body, *git);
    }
    if (LfsBatch::is_asked_for(query) &&
        util::contains(query.request.headers.get("Content-Type"), "git-lfs")) {
        return on_lfs_batch(query, body);
    }
    return is_reading(query.request) && query.request.body_size == 0 ? on_download(query)
                                                                     : on_other(query, body);
}

} // namespace mirror::serve
