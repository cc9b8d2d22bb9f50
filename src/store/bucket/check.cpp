#include "mirror/store/bucket/check.hpp"

#include "mirror/store/bucket/cache.hpp"
#include "parts.hpp"

#include <fmt/core.h>

namespace mirror::bucket {
namespace {

using store::Damage;

/// Checks bodies. It remembers each result, since snapshots share content.
class BodyInspector {
public:
    BodyInspector(Bucket& bucket, const Folders& folders, store::Check depth)
        : m_bucket(bucket), m_depth(depth) {
        for (auto& object : list_bodies(bucket, folders)) {
            m_listed[object.key] = std::move(object);
        }
    }

    void inspect(std::vector<Body> bodies) {
        std::erase_if(bodies, [this](const Body& body) {
            return body.size == 0 || !m_problems.try_emplace(body.name).second;
        });
        for_each_body(bodies, [this](const Body& body) {
            m_problems.at(body.name) = store::damage_found_by([&] { require_sound(body); });
        });
    }

    /// Of the first of these that was found damaged.
    std::optional<std::string> problem_of(const std::vector<Body>& bodies) const {
        for (const auto& body : bodies) {
            if (const auto found = m_problems.find(body.name); found != m_problems.end() && found->second) {
                return found->second;
            }
        }
        return std::nullopt;
    }

    /// The size of what was listed and never inspected.
    std::uint64_t leftover_bytes() const {
        std::uint64_t bytes = 0;
        for (const auto& [key, object] : m_listed) {
            bytes += m_problems.contains(name_in(key)) ? 0 : object.size;
        }
        return bytes;
    }

private:
    /// What is missing from the listing may have come since.
    std::optional<Object> find(const std::string& key) const {
        return m_listed.contains(key) ? m_listed.at(key) : m_bucket.stat(key);
    }

    void require_sound(const Body& body) const {
        require_size(body, find(body.key()));
        if (m_depth == store::Check::digest || (body.has_chunk_digests() && !find(body.digests_key()))) {
            verify(m_bucket, body);
        }
    }

    Bucket& m_bucket;
    store::Check m_depth;
    std::map<std::string, Object> m_listed;
    /// By name.
    std::map<std::string, std::optional<std::string>> m_problems;
};

void check_described(Bucket& bucket, const Described& described, BodyInspector& inspector,
                     store::CheckReport& report) {
    const auto& snapshot = described.snapshot;
    const auto& key = described.key;
    if (described.damage) {
        report.damage.push_back({Damage::Part::description,
                                 fmt::format("{}/{}", bucket.url(), key),
                                 snapshot.name,
                                 *described.damage,
                                 damaged_description(bucket, described).remedy(),
                                 {},
                                 key});
        return;
    }
    inspector.inspect(bodies_of(snapshot));
    const auto add = [&](Damage::Part part, const util::Strings& urls, const std::vector<Body>& bodies) {
        if (const auto problem = inspector.problem_of(bodies)) {
            report.damage.push_back(
                {part, urls.at(0), snapshot.name, *problem,
                 fmt::format("`mirror import --bucket {}` of a whole bundle of {} mends it.",
                             util::shell_quote(bucket.url()), snapshot.name),
                 util::Strings(urls.begin() + 1, urls.end()), key});
        }
    };
    for (const auto& file : snapshot.files) {
        add(Damage::Part::file, file.urls, {Body::of_snapshot(file.sha256, file.size)});
    }
    for (const auto& repository : snapshot.repositories) {
        std::vector<Body> bodies;
        for (const auto& pack : repository.bucket_packs) {
            util::append(bodies, bodies_of(pack, false));
        }
        add(Damage::Part::repository, repository.urls, bodies);
    }
    ++report.snapshots;
    report.files += snapshot.files.size();
    report.repositories += snapshot.repositories.size();
}

void check_records(Bucket& bucket, store::Check depth, store::CheckReport& report) {
    const auto objects = Record::list(bucket);
    BodyInspector inspector(bucket, k_cache_folders, depth);
    std::vector<std::optional<Record>> records(objects.size());
    util::Jobs(k_requests_at_once).for_each(records.size(), [&](std::size_t i) {
        records[i] = Record::read(bucket, objects[i].key);
    });
    std::vector<Body> bodies;
    for (const auto& record : records) {
        util::append(bodies, record.value_or(Record()).bodies());
    }
    inspector.inspect(std::move(bodies));
    for (std::size_t i = 0; i < records.size(); ++i) {
        const auto record = records[i].value_or(Record());
        const auto& key = objects[i].key;
        const auto problem =
            record.subject.empty() ? "its record is damaged" : inspector.problem_of(record.bodies());
        // A daemon may have evicted or replaced it meanwhile.
        if (const auto now = problem ? bucket.stat(key) : std::nullopt;
            now && now->version == objects[i].version) {
            auto& damage = report.damage.emplace_back(Damage{
                Record::is_repository_key(key) ? Damage::Part::cached_repository : Damage::Part::cache_entry,
                record.repository ? record.repository->urls.at(0) : record.subject, Damage::k_cache, *problem,
                fmt::format(
                    "`mirror check --repair --bucket {}` drops it from the cache, to be fetched again.",
                    util::shell_quote(bucket.url()))});
            damage.url = damage.url.empty() ? fmt::format("{}/{}", bucket.url(), key) : damage.url;
            damage.key = key;
        }
    }
    report.leftover_bytes += inspector.leftover_bytes();
}

} // namespace

store::CheckReport check(const Replica& replica, store::Check depth) {
    auto& bucket = replica.parts.bucket;
    if (!bucket.is_in_use()) {
        replica.parts.on_warning(
            util::Error("mirror has never written to " + bucket.url(), "Check its name and prefix."));
    }
    store::CheckReport report;
    BodyInspector inspector(bucket, k_snapshot_folders, depth);
    for_each_described(
        bucket, [&](const Described& described) { check_described(bucket, described, inspector, report); });
    // A snapshot may have been removed meanwhile, and its content collected.
    const Catalogue now(bucket);
    std::erase_if(report.damage, [&](const Damage& damage) { return !now.is_current(damage.slot); });
    report.leftover_bytes = inspector.leftover_bytes();
    check_records(bucket, depth, report);
    report.cache = cache_usage(replica);
    return report;
}

store::CheckReport repair(const Replica& replica, const store::RepairEvents& events) {
    auto report = check(replica, store::Check::digest);
    std::erase_if(report.damage, [&](const Damage& damage) {
        if (damage.key.empty()) {
            return false;
        }
        purge(replica.parts.bucket, damage.key);
        events.on_repair({damage.url, damage.snapshot, "dropped it from the cache"});
        return true;
    });
    report.cache = cache_usage(replica);
    return report;
}

} // namespace mirror::bucket
