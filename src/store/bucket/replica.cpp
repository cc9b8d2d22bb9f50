#include "mirror/store/bucket/replica.hpp"

#include "layout.hpp"
#include "parts.hpp"

namespace mirror::bucket {
namespace {

std::unique_ptr<Parts> open_parts(const store::Store& home, std::string url, Replica::Role role,
                                  const util::OnWarning& on_warning) {
    while (url.ends_with('/') && !url.ends_with("://")) {
        url.pop_back();
    }
    const auto patience = role == Replica::Role::daemon ? store::Patience::daemon : store::Patience::command;
    const auto bucket =
        std::make_shared<Bucket>(url, store::open_storage(url, util::Environment::current(), patience));
    if (role == Replica::Role::command) {
        bucket->probe(); // Before anything is made for a bucket that was mistyped.
    }
    home.layout.require_writable();
    const auto root = home.layout.replicas() / util::sha256_hex(url).substr(0, 16);
    home.layout.make_folder(root);
    try {
        auto parts = std::make_unique<Parts>(root, bucket, role, on_warning);
        parts->store.index.require_readable_if_small();
        return parts;
    } catch (const store::DamagedDatabase& error) {
        on_warning(
            util::Error(std::string(error.what()) + ", so the local copy of the bucket is started afresh"));
    }
    fs::remove_all(root);
    home.layout.make_folder(root);
    return std::make_unique<Parts>(root, bucket, role, on_warning);
}

} // namespace

Parts::Parts(const util::Path& root, std::shared_ptr<Bucket> opened, Replica::Role role,
             const util::OnWarning& warn)
    : m_bucket(std::move(opened)), on_warning(warn), store(root, warn, this),
      cache(bucket, store, files, scratch.path()),
      packs(bucket, store, files, scratch.path(), role == Replica::Role::daemon, warn),
      files(bucket, store, scratch.path(), role == Replica::Role::daemon, warn) {}

Replica::Replica(const store::Store& home, const std::string& url, Role role,
                 const util::OnWarning& on_warning)
    : m_parts(open_parts(home, url, role, on_warning)) {}

Replica::~Replica() = default;

const std::string& Replica::url() const {
    return parts.bucket.url();
}

store::Store& Replica::store() const {
    return parts.store;
}

void Replica::sync_snapshots() const {
    parts.index.run(parts.on_warning);
}

void Replica::sync_cache() const {
    parts.cache.sync();
}

} // namespace mirror::bucket
