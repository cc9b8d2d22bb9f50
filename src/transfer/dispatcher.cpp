#include "mirror/transfer/dispatcher.hpp"

#include "mirror/proxy/lfs_service.hpp"
#include "mirror/transfer/relay.hpp"

namespace mirror::transfer {

http::Task<proxy::Reply> Dispatcher::answer(proxy::Query& query, proxy::RequestBody& body) {
    proxy::Reply reply;
    try {
        reply = co_await choose(query, body);
    } catch (const upstream::Failure& failure) {
        reply = failure_reply(query, failure);
    }
    co_return reply;
}

http::Task<proxy::Reply> Dispatcher::choose(proxy::Query& query, proxy::RequestBody& body) {
    if (query.route.kind == proxy::Route::Kind::page) {
        return m_pages->answer(query, body);
    }
    admit(query);
    if (const auto git = proxy::GitRequest::parse(query)) {
        return git->step == proxy::GitRequest::Step::push ? on_other(query, body)
                                                          : on_git_fetch(query, body, *git);
    }
    if (proxy::LfsBatch::is_asked_for(query) &&
        util::contains(query.request.headers.get("Content-Type"), "git-lfs")) {
        return on_lfs_batch(query, body);
    }
    return proxy::is_reading(query.request) && query.request.body_size == 0 ? on_download(query)
                                                                            : on_other(query, body);
}

} // namespace mirror::transfer
