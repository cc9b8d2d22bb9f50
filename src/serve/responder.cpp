#include "mirror/serve/responder.hpp"

#include "mirror/address/secrets.hpp"

namespace mirror::serve {

Reply Responder::answer(const Query& query) {
    const bool is_page = query.route.kind == Route::Kind::page;
    if (const auto request = is_page ? std::nullopt : GitRequest::parse(query)) {
        auto reply = git.answer(query, *request);
        // A recording may know that upstream had no such repository either.
        auto recorded = reply.response.status == 404 ? files.answer_from_snapshots(query) : std::nullopt;
        return recorded ? std::move(*recorded) : std::move(reply);
    }
    if (auto reply = files.answer(query)) {
        return std::move(*reply);
    }
    if (is_page) {
        return m_pages(query);
    }
    // Masked as in a snapshot, so that the miss can be matched with the file that later answers it.
    return miss_reply(query, {store::Miss::k_file, address::concealed(query.route.url).str()});
}

} // namespace mirror::serve
