#pragma once

#include "mirror/proxy/reply.hpp"
#include "mirror/store/blobs.hpp"

namespace mirror::proxy {

/// Answers for held files, for Git LFS, and for the Python index that the held packages make on any host.
class FileService {
public:
    FileService(store::Store& store, store::Scope scope);

    /// Nothing if the URL is neither held nor part of an index.
    std::optional<Reply> answer(const Query& query);

private:
    std::optional<Reply> answer_from_index(const Query& query);
    Reply send(const Query& query, const snapshot::File& file);

    store::Store& m_store;
    store::Scope m_scope;
    store::BlobOpener m_blobs;
};

} // namespace mirror::proxy
