#include "mirror/store/bucket/garbage.hpp"

#include "cache_limit.hpp"
#include "lease.hpp"
#include "marks.hpp"
#include "parts.hpp"

namespace mirror::bucket {
namespace {

/// The SHA-256s that a snapshot or an import needs.
std::set<std::string> find_needed(Bucket& bucket, Lease& lease) {
    std::set<std::string> needed;
    // The claims come first, since an import writes its description before it gives up its claim.
    for (const auto& claim : lease.list_live(Lease::k_claim)) {
        for (auto& sha256 : util::words(bucket.read(claim.key).value_or(""))) {
            needed.insert(std::move(sha256));
        }
    }
    for_each_described(bucket, [&](const Described& described) {
        if (described.damage) {
            throw damaged_description(bucket, described).about("gc cannot tell what is needed");
        }
        for (auto& body : bodies_of(described.snapshot)) {
            needed.insert(std::move(body.sha256));
        }
    });
    return needed;
}

std::uint64_t size_of_objects(const std::vector<Object>& objects) {
    std::uint64_t bytes = 0;
    for (const auto& object : objects) {
        bytes += object.size;
    }
    return bytes;
}

class Collection {
public:
    Collection(ReplicaParts& parts, std::chrono::seconds grace)
        : m_parts(parts), m_bucket(parts.bucket), m_grace(grace) {}

    Collected run() {
        for (const Catalogue catalogue(m_bucket); const auto& replaced : catalogue.replaced()) {
            m_bucket.remove(replaced.key);
        }
        mark();
        sweep();
        tidy();
        for (const auto& [sha256, objects] : m_unneeded) {
            m_collected.marked_bytes += size_of_objects(objects);
        }
        return m_collected;
    }

private:
    bool is_due(http::Time marked) const {
        return m_grace.count() == 0 || marked + m_grace.count() < m_clock.now();
    }

    void mark() {
        for (auto& object : list_bodies(m_bucket, k_snapshot_folders)) {
            m_unneeded[name_in(object.key)].push_back(std::move(object));
        }
        const auto needed = find_needed(m_bucket, m_clock);
        std::erase_if(m_unneeded, [&](const auto& entry) { return needed.contains(entry.first); });

        const auto marks = list_marks(m_bucket);
        util::Strings changes;
        for (const auto& [sha256, objects] : m_unneeded) {
            if (!marks.contains(sha256)) {
                changes.push_back(sha256);
            }
        }
        for (const auto& [sha256, time] : marks) {
            if (!m_unneeded.contains(sha256)) {
                changes.push_back(sha256);
            }
        }
        for_each_at_once(changes, [&](const std::string& sha256) {
            marks.contains(sha256) ? m_bucket.remove(k_marks + sha256) : m_bucket.write(k_marks + sha256, "");
        });
    }

    util::Strings find_due() {
        util::Strings due;
        for (const auto& [sha256, time] : list_marks(m_bucket)) {
            if (is_due(time) && m_unneeded.contains(sha256)) {
                due.push_back(sha256);
            }
        }
        return due;
    }

    void sweep() {
        if (find_due().empty()) {
            return; // So that no import waits for nothing.
        }
        // An import that began before this lease shows in what is read after it. Any other waits.
        Lease lease(m_bucket, Lease::k_sweep, "");
        auto due = find_due();
        const auto needed = find_needed(m_bucket, lease);
        std::erase_if(m_unneeded, [&](const auto& entry) { return needed.contains(entry.first); });
        std::erase_if(due, [&](const auto& sha256) { return needed.contains(sha256); });
        for_each_at_once(due, [&](const std::string& sha256) {
            for (const auto& object : m_unneeded.at(sha256)) {
                remove_under(lease, object.key);
            }
            remove_under(lease, k_marks + sha256);
        });
        for (const auto& sha256 : due) {
            m_collected.freed_bytes += size_of_objects(m_unneeded.extract(sha256).mapped());
        }
    }

    void remove_under(Lease& lease, const std::string& key) {
        try {
            if (lease.is_held()) {
                m_bucket.remove(key, lease.lapse());
                return;
            }
        } catch (const util::Error&) {
            if (lease.is_held()) {
                throw;
            }
        }
        throw util::Error("gc has stopped, since it was out of touch with " + m_bucket.url() +
                              " for so long that an import may have begun",
                          "Run it again.");
    }

    /// Clears away what killed commands and daemons have left.
    void tidy() {
        // Whatever the grace, a younger upload may be under way, and a younger list in use.
        const auto begun_before =
            m_clock.now() - std::max<std::chrono::seconds>(m_grace, std::chrono::hours(24)).count();
        m_bucket.abort_puts(begun_before);
        m_clock.remove_expired(Lease::k_claim);
        m_clock.remove_expired(Lease::k_sweep);
        m_parts.miss_lists.merge_lists(begun_before);
        auto orphans = find_orphans(m_bucket, m_parts.cache);
        std::erase_if(orphans, [this](const Object& orphan) { return !is_due(orphan.modified); });
        for_each_at_once(orphans, [this](const Object& orphan) { m_bucket.remove(orphan.key); });
        m_collected.freed_bytes += size_of_objects(orphans);
    }

    ReplicaParts& m_parts;
    Bucket& m_bucket;
    std::chrono::seconds m_grace;
    /// It claims nothing, but tells the time by the bucket's clock.
    Lease m_clock{m_bucket, Lease::k_claim, ""};
    /// The objects of each SHA-256 that nothing needs.
    std::map<std::string, std::vector<Object>> m_unneeded;
    Collected m_collected;
};

} // namespace

Collected collect_garbage(const Replica& replica, std::chrono::seconds grace) {
    // Whatever lies under a prefix that mirror has never written to is someone else's.
    return replica.parts.bucket.is_in_use() ? Collection(replica.parts, grace).run() : Collected();
}

} // namespace mirror::bucket
