#include "body_checks.hpp"

#include <set>

namespace mirror::bucket {

void BodyChecks::require(const Body& body, store::Check check) {
    if (const std::scoped_lock lock(m_mutex); m_passed.contains(body.name)) {
        return;
    }
    if (check == store::Check::digest) {
        download(m_bucket, body, [](std::string_view) {});
    } else if (check == store::Check::size && !is_listed(body)) {
        require_size(body, m_bucket.stat(body.key()));
    }
}

bool BodyChecks::is_listed(const Body& body) {
    constexpr std::size_t k_worth_a_listing = 100;
    const std::scoped_lock lock(m_mutex);
    if (++m_sizes_asked == k_worth_a_listing) {
        m_listing = m_bucket.list(k_snapshot_folders.bodies);
    }
    const auto object = std::ranges::lower_bound(m_listing, body.key(), {}, &Object::key);
    return object != m_listing.end() && object->key == body.key() && object->size == body.size;
}

void BodyChecks::read_ahead(std::vector<Body> bodies, bool keeps) {
    std::unique_lock lock(m_mutex);
    std::set<std::string> names;
    std::erase_if(bodies, [&](const Body& body) {
        return m_passed.contains(body.name) || !names.insert(body.name).second;
    });
    lock.unlock();
    for_each_body(bodies, [&](const Body& body) {
        std::string bytes;
        if (store::damage_found_by(
                [&] { download(m_bucket, body, [&](std::string_view piece) { bytes += piece; }); })) {
            return;
        }
        if (keeps) {
            util::write_file(m_scratch / body.name, bytes);
        }
        const std::scoped_lock relock(m_mutex);
        m_passed[body.name] = keeps;
    });
}

std::optional<store::Blob> BodyChecks::kept_copy_of(const Body& body) {
    const std::scoped_lock lock(m_mutex);
    const auto passed = m_passed.find(body.name);
    return passed != m_passed.end() && passed->second
               ? std::optional(store::Blob{m_scratch / body.name, body.sha256, body.size})
               : std::nullopt;
}

} // namespace mirror::bucket
