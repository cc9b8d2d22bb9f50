#include "mirror/store/bucket/replica.hpp"

#include "layout.hpp"
#include "parts.hpp"

#include <fmt/core.h>

namespace mirror::bucket {
namespace {

std::unique_ptr<ReplicaParts> open_parts(const store::Store& home, std::string url, Replica::Role role,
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
    const auto lock_file = util::Path(root) += ".lock";
    const auto open = [&] {
        home.layout.make_folder(root);
        home.layout.make_file(lock_file);
        auto parts = std::make_unique<ReplicaParts>(
            root, util::FileLock::acquire(lock_file, util::FileLock::Mode::shared), bucket, role, on_warning);
        parts->store.index.require_readable_if_small();
        if (role == Replica::Role::daemon) {
            parts->store.index.require_readable();
            parts->store.cache.database.verify();
        }
        return parts;
    };
    try {
        return open();
    } catch (const store::DamagedDatabase& error) {
        const auto unused = util::FileLock::try_acquire(lock_file, util::FileLock::Mode::exclusive);
        if (!unused) {
            throw util::Error(
                error.what(),
                "It is only a local copy. Restart the daemon that uses it, which makes it afresh.");
        }
        on_warning(
            util::Error(std::string(error.what()) + ", so the local copy of the bucket is made afresh"));
        fs::remove_all(root);
    }
    return open();
}

} // namespace

ReplicaParts::ReplicaParts(const util::Path& root, util::FileLock in_use, std::shared_ptr<Bucket> opened,
                           Replica::Role role, const util::OnWarning& warn)
    : m_in_use(std::move(in_use)), m_bucket(std::move(opened)), on_warning(warn), store(root, warn, this),
      cache(bucket, store, files, scratch.path()),
      packs(bucket, store, files, scratch.path(), role == Replica::Role::daemon, warn),
      files(bucket, store, scratch.path(), role == Replica::Role::daemon, warn) {}

Replica::Replica(const store::Store& home, const std::string& url, Role role,
                 const util::OnWarning& on_warning)
    : m_parts(open_parts(home, url, role, on_warning)) {}

Replica::~Replica() {
    parts.bucket.stop(); // So that nothing that was read ahead is waited for.
}

const std::string& Replica::url() const {
    return parts.bucket.url();
}

store::Store& Replica::store() const {
    return parts.store;
}

void Replica::sync_snapshots() const {
    parts.index.run(parts.on_warning);
}

model::Snapshot Replica::snapshot(const std::string& name) const {
    auto snapshot = parts.store.index.find(name);
    if (!snapshot) {
        throw no_such_snapshot(*this, name);
    }
    if (is_stand_in(*snapshot)) {
        throw util::Error(fmt::format("the description of {} in {} is damaged", name, url()),
                          "Import its bundle again, or remove it.");
    }
    return std::move(*snapshot);
}

util::Error no_such_snapshot(const Replica& replica, const std::string& name) {
    const auto names = replica.store().index.slots();
    return util::Error(fmt::format("{} has no snapshot named \"{}\"{}", replica.url(), name,
                                   util::did_you_mean(name, names)),
                       names.empty() ? "It has none. Check its name and prefix."
                                     : "It has:" + util::list_briefly(names));
}

void Replica::sync_cache() const {
    parts.cache.sync();
}

} // namespace mirror::bucket
