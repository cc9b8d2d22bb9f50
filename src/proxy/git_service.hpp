#pragma once

#include "mirror/proxy/reply.hpp"

namespace mirror::proxy {

/// Answers git's smart HTTP protocol through `git upload-pack`.
class GitService {
public:
    GitService(store::Store& store, store::Scope scope, util::Path scratch);

    /// Nothing if the request is not one of git's.
    std::optional<Reply> answer(const Query& query);

private:
    /// A repository's view, and the index entries that it was made from.
    struct Cached {
        std::mutex mutex;
        std::vector<std::int64_t> ids;
        std::shared_ptr<const git::View> view;
    };

    /// Null if the repository is not held.
    std::shared_ptr<const git::View> view_of(const std::string& key);

    store::Store& m_store;
    store::Scope m_scope;
    util::Path m_scratch;
    std::mutex m_mutex;
    std::map<std::string, Cached> m_views;
};

} // namespace mirror::proxy
