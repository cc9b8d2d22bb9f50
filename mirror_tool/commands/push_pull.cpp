#include "mirror/store/bucket/cache.hpp"
#include "mirror/store/bucket/snapshots.hpp"
#include "mirror_tool/bucket_option.hpp"
#include "mirror_tool/output.hpp"
#include "mirror_tool/progress_display.hpp"
#include "mirror_tool/replacement.hpp"
#include "mirror_tool/snapshot_report.hpp"

#include <fmt/core.h>

namespace mirror::tool {
namespace {

/// Copies between a store and a bucket, in either direction.
class PushOrPull : public Command {
public:
    enum class Direction { push, pull };

    explicit PushOrPull(Direction direction) : m_is_push(direction == Direction::push) {}

    void declare(Syntax& syntax) override {
        syntax.details =
            "It deletes nothing, but replaces a snapshot of the same name. If it is stopped, run it again.";
        syntax.add("NAME", "", m_names, "Only these snapshots, and not the cache");
        syntax.complete_with(Argument::Completion::snapshots);
        m_bucket.declare(syntax, "The bucket, as s3://NAME/PREFIX [MIRROR_BUCKET]");
        if (m_is_push) {
            syntax.add_flag("--replace", m_replace,
                            "Let it change what another snapshot's pinned file or tag answers");
        }
        syntax.examples = {fmt::format("mirror {} --bucket s3://lab/mirror", verb()),
                           fmt::format("mirror {} --bucket s3://lab/mirror jittor-1.3.1", verb())};
    }

    int run(const Invocation& invocation) override {
        if (m_bucket.url().empty()) {
            throw usage_error(fmt::format("{} needs a bucket", verb()),
                              "Add --bucket s3://NAME/PREFIX, or set MIRROR_BUCKET.");
        }
        Location location(invocation, m_bucket);
        auto& source = m_is_push ? location.home : location.synced_store();
        const auto gc_lock = source.hold_content();
        ProgressDisplay progress;
        std::vector<model::Snapshot> copied;
        std::map<std::string, std::optional<model::Snapshot>> replaced;
        auto& destination = m_is_push ? location.synced_store() : location.home;
        for (const auto& name : names_in(location, source)) {
            copied.push_back(m_is_push ? source.index.get(name) : location.snapshot(name));
            replaced[name] = store::find_replaced(destination, name);
        }
        store::warn_of_pinned(copy(location, copied, progress), progress);
        util::json::array snapshots;
        util::Strings lines;
        for (const auto& snapshot : copied) {
            report_replacement(replaced[snapshot.name], snapshot, report_stream(invocation.json));
            snapshots.push_back(overview_json(snapshot));
            lines.push_back(fmt::format("Copied {}: {}.", snapshot.name, describe_contents(snapshot)));
        }
        const auto copy_cache = m_is_push ? bucket::push_cache : bucket::pull_cache;
        const auto cache =
            m_names.empty() ? copy_cache(*location.replica, location.home, progress) : store::CacheUsage();
        if (cache.entries + cache.repositories > 0) {
            lines.push_back(fmt::format("Copied the cache: {}, {}.",
                                        util::count_of(cache.repositories, "repository", "repositories"),
                                        util::count_of(cache.entries, "response")));
        }
        if (lines.empty()) { // A backup of a mistyped prefix must not pass for done.
            throw util::Error(
                fmt::format("{} has nothing to copy", m_is_push ? source.root().string() : location.name()),
                m_is_push ? "Check --store." : "Check its name and prefix.");
        }
        if (invocation.json) {
            print_json({{"snapshots", snapshots},
                        {"cache", {{"repositories", cache.repositories}, {"responses", cache.entries}}}});
        } else {
            print_line(util::join(lines, "\n"));
        }
        return k_exit_done;
    }

private:
    const char* verb() const { return m_is_push ? "push" : "pull"; }

    /// In the order of their import, since the later one wins.
    util::Strings names_in(Location& location, store::Store& source) const {
        for (const auto& name : m_names) {
            m_is_push ? source.index.get(name) : location.snapshot(name); // It throws for an unknown name.
        }
        auto names = source.index.slots();
        std::erase_if(names, [this](const auto& name) {
            return !store::is_named(name) || (!m_names.empty() && !util::has(m_names, name));
        });
        return names;
    }

    std::vector<store::Clash> copy(Location& location, const std::vector<model::Snapshot>& snapshots,
                                   util::Progress& progress) const {
        const auto policy = m_replace ? store::OnPinnedClash::replace : store::OnPinnedClash::refuse;
        const auto& replica = *location.replica;
        std::vector<store::Addition> additions;
        additions.reserve(snapshots.size());
        for (const auto& snapshot : snapshots) {
            additions.push_back({snapshot.name, &snapshot});
        }
        if (!m_is_push) {
            return bucket::pull_snapshots(replica, additions, location.home, progress);
        }
        return bucket::add_snapshots(replica, location.home, additions, bucket::AddedBy::push, policy,
                                     progress);
    }

    bool m_is_push;
    util::Strings m_names;
    BucketOption m_bucket;
    bool m_replace = false;
};

} // namespace

std::unique_ptr<Command> make_push() {
    return std::make_unique<PushOrPull>(PushOrPull::Direction::push);
}

std::unique_ptr<Command> make_pull() {
    return std::make_unique<PushOrPull>(PushOrPull::Direction::pull);
}

} // namespace mirror::tool
