#include "bucket_option.hpp"

#include "output.hpp"

namespace mirror::tool {

void BucketOption::declare(Syntax& syntax, const char* help) {
    syntax.add("--bucket", "URL", m_flag, help);
}

std::string BucketOption::url() const {
    return m_flag.value_or(util::Environment::current().get("MIRROR_BUCKET"));
}

Location::Location(const Invocation& invocation, const BucketOption& bucket) : home(invocation.open_store()) {
    if (const auto url = bucket.url(); !url.empty()) {
        replica = std::make_unique<bucket::Replica>(home, url, bucket::Replica::Role::command, warn_of);
    }
}

store::Store& Location::synced_store() {
    if (!replica) {
        return home;
    }
    replica->sync_snapshots();
    return replica->store();
}

model::Snapshot Location::snapshot(const std::string& name) {
    return replica ? replica->snapshot(name) : home.index.get(name);
}

std::string Location::name() const {
    return replica ? replica->url() : home.root().string();
}

} // namespace mirror::tool
