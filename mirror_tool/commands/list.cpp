#include "mirror/store/bucket/cache.hpp"
#include "mirror/store/store.hpp"
#include "mirror_tool/bucket_option.hpp"
#include "mirror_tool/command.hpp"
#include "mirror_tool/output.hpp"
#include "mirror_tool/snapshot_report.hpp"

#include <fmt/core.h>

namespace mirror::tool {
namespace {

class List : public Command {
public:
    void declare(Syntax& syntax) override {
        m_bucket.declare(syntax);
        syntax.examples = {"mirror list --store /srv/mirror", "mirror list --bucket s3://lab/mirror"};
    }

    int run(const Invocation& invocation) override {
        Location location(invocation, m_bucket);
        auto& store = location.synced_store();
        tolerate_cache_damage(store);
        util::json::array snapshots;
        util::json::array salvaged;
        std::vector<util::Strings> rows;
        for (const auto& slot : store.index.slots()) {
            const auto snapshot = store::is_bundle_slot(slot) ? std::nullopt : store.index.find(slot);
            if (snapshot && store::is_salvage_slot(slot)) {
                salvaged.emplace_back(snapshot->name);
                print_message(fmt::format(
                    "what was salvaged of {0} is kept until that is imported, or until `mirror remove {1}`",
                    snapshot->name, slot));
            } else if (snapshot) {
                snapshots.push_back(overview_json(*snapshot));
                rows.push_back({snapshot->name, snapshot->created.substr(0, 10), describe_contents(*snapshot),
                                snapshot->description});
            }
        }
        const auto cache =
            location.replica ? bucket::cache_usage(*location.replica) : store.cache.eviction.usage();
        if (cache.bytes > 0) {
            rows.push_back(
                {"(the cache)", "",
                 fmt::format("{}, {}", util::count_of(cache.repositories, "repository", "repositories"),
                             util::count_of(cache.entries, "response")),
                 util::human_size(cache.bytes)});
        }
        if (invocation.json) {
            print_json({{"store", location.name()},
                        {"snapshots", snapshots},
                        {"salvaged", salvaged},
                        {"cache",
                         {{"repositories", cache.repositories},
                          {"responses", cache.entries},
                          {"bytes", cache.bytes}}}});
        } else if (rows.empty()) {
            print_message(fmt::format("{} has no snapshots; add one with `mirror import`", location.name()));
        } else {
            print_table(rows);
        }
        return k_exit_done;
    }

private:
    BucketOption m_bucket;
};

} // namespace

std::unique_ptr<Command> make_list() {
    return std::make_unique<List>();
}

} // namespace mirror::tool
