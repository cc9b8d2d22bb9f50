#include "mirror/address/secrets.hpp"
#include "mirror/store/bucket/cache.hpp"
#include "mirror/store/store.hpp"
#include "mirror_tool/bucket_option.hpp"
#include "mirror_tool/cache_matches.hpp"
#include "mirror_tool/command.hpp"
#include "mirror_tool/output.hpp"
#include "mirror_tool/snapshot_report.hpp"

#include <fmt/core.h>

namespace mirror::tool {
namespace {

util::json::object cached_json(const store::CachedItem& item) {
    util::json::object object = {
        {"url", item.url()}, {"kind", item.repository ? "repository" : "file"}, {"size", item.size}};
    if (item.response) {
        object["status"] = item.response->status;
        object["sha256"] = item.response->sha256;
    } else {
        object["withdrawn"] = item.is_withdrawn;
    }
    return object;
}

std::string cached_line(const store::CachedItem& item) {
    const auto kind = item.response
                          ? (item.response->is_content() ? "file" : std::to_string(item.response->status))
                          : std::string(item.is_withdrawn ? "withdrawn" : "git");
    return fmt::format("{:>10}  {:<4}  {}", util::human_size(item.size), kind, item.url());
}

/// Prints each item as it is found, since a cache may have millions.
void list_cache(Location& location, const std::string& glob, bool json) {
    const auto opening = fmt::format("{{\n  \"store\": {},\n  \"entries\": [",
                                     util::compact_json(util::json::value(location.name())));
    CacheMatches matches;
    bool has_begun = false;
    const auto print = [&](const store::CachedItem& item) {
        if (!matches.add(item)) {
            return;
        }
        if (json) {
            print_json_text(fmt::format("{}\n    {}", std::exchange(has_begun, true) ? "," : opening,
                                        util::compact_json(cached_json(item))));
        } else {
            print_line(cached_line(item));
        }
    };
    if (location.replica) {
        bucket::for_each_match(*location.replica, glob, print);
    } else {
        store::CacheBrowser(location.home.cache).for_each_match(glob, print);
    }
    if (json) {
        print_json_text(
            fmt::format("{}],\n  \"unlisted\": {}\n}}\n", has_begun ? "\n  " : opening, matches.unlisted));
    }
    if (matches.is_empty()) {
        print_message(util::describe(no_cache_match(glob)));
    } else if (!json) {
        print_message(matches.describe());
    }
}

class List : public Command {
public:
    void declare(Syntax& syntax) override {
        syntax.add("GLOB", "", m_glob, "With --cache, only the URLs that match; * also matches /");
        syntax.arguments.back().take = [this](const std::string& glob) {
            if (!m_lists_cache) {
                throw usage_error(
                    fmt::format(R"(`mirror list` does not expect "{}")", address::redact_text(glob)),
                    "To search the cache, write `mirror list --cache GLOB`.");
            }
            m_glob = glob;
        };
        syntax.add_flag("--cache", m_lists_cache, "List the files and repositories in the cache");
        m_bucket.declare(syntax);
        syntax.unexpected_remedy = "Give one glob, in quotes so that the shell leaves it alone.";
        syntax.examples = {"mirror list --store /srv/mirror", "mirror list --bucket s3://lab/mirror",
                           "mirror list --cache '*torch*.whl'"};
    }

    int run(const Invocation& invocation) override {
        Location location(invocation, m_bucket);
        if (m_lists_cache) {
            list_cache(location, m_glob, invocation.json);
            return k_exit_done;
        }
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
    bool m_lists_cache = false;
    std::string m_glob = "*";
    BucketOption m_bucket;
};

} // namespace

std::unique_ptr<Command> make_list() {
    return std::make_unique<List>();
}

} // namespace mirror::tool
