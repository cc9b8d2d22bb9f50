#include "mirror/address/repository_url.hpp"
#include "mirror/address/secrets.hpp"
#include "mirror/net/policy/freshness.hpp"
#include "mirror/net/policy/storage.hpp"
#include "mirror/store/bucket/cache.hpp"
#include "mirror/store/bucket/snapshots.hpp"
#include "mirror/store/removal.hpp"
#include "mirror/util/jobs.hpp"
#include "mirror/util/json.hpp"
#include "mirror_tool/bucket_option.hpp"
#include "mirror_tool/cache_matches.hpp"
#include "mirror_tool/command.hpp"
#include "mirror_tool/freeing.hpp"
#include "mirror_tool/output.hpp"

#include <fmt/core.h>

namespace mirror::tool {
namespace {

std::string file_key_of(const std::string& text) {
    const auto url = util::Url::parse_http(text);
    return url ? policy::cache_key(*url) : "";
}

/// Empty if it cannot name a repository.
std::string repository_key_of(const std::string& text) {
    const auto url = address::RepositoryUrl::parse(text);
    return url ? url->key() : "";
}

util::Error not_cached(const std::string& url) {
    return util::Error(
        fmt::format("the cache does not hold {}", address::redact_text(url)),
        "Give the URL as the access log has it. What a snapshot holds goes only with that snapshot.");
}

void remove_cached(store::Store& store, const std::string& url) {
    store::remove_cached_files(store, {file_key_of(url)}, warn_of);
    const auto key = repository_key_of(url);
    const bool is_repository = store.cache.repositories.find(key).has_value();
    if (is_repository && !store::remove_cached_repository(store, key, warn_of)) {
        throw util::Error(fmt::format("{} is being read or refreshed", address::redact_text(url)),
                          "Try again in a moment.");
    }
}

/// A repository that is in use is tried again for a while, once all else has gone.
void remove_matches(store::Store& store, const std::string& glob, const store::VisitCached& on_removed) {
    constexpr std::size_t k_batch_size = 500;
    constexpr int k_attempts = 50;
    constexpr std::chrono::milliseconds k_pause{100};
    std::vector<store::CachedItem> files;
    std::vector<store::CachedItem> busy;
    const auto remove_files = [&] {
        util::Strings keys;
        std::ranges::transform(files, std::back_inserter(keys), &store::CachedItem::key);
        store::remove_cached_files(store, keys, warn_of);
        std::ranges::for_each(std::exchange(files, {}), on_removed);
    };
    const auto remove = [&](const store::CachedItem& item) {
        if (item.response) {
            files.push_back(item);
        } else if (store::remove_cached_repository(store, item.key, warn_of)) {
            on_removed(item);
        } else {
            busy.push_back(item);
        }
        if (files.size() == k_batch_size) {
            remove_files();
        }
    };
    store::remove_cached_files(store, {}, warn_of); // Refuses a read-only store.
    store::CacheBrowser(store.cache).for_each_match(glob, remove);
    remove_files();
    for (int attempt = 0; attempt < k_attempts && !busy.empty(); ++attempt) {
        util::sleep_for(k_pause, {});
        std::ranges::for_each(std::exchange(busy, {}), remove);
    }
    if (!busy.empty()) {
        util::Strings urls;
        std::ranges::transform(busy, std::back_inserter(urls), &store::CachedItem::url);
        throw util::Error("these are being read or refreshed, and were not removed:" +
                              util::list_briefly(urls),
                          "Try again in a moment.");
    }
}

/// How to remove things from a store, or from a bucket.
struct Remover {
    std::function<bool(const std::string& url)> is_cached;
    std::function<void(const std::string& url)> remove_cached;
    std::function<void(const std::string& glob, const store::VisitCached& on_removed)> remove_matches;
    /// Returns what to say about their space.
    std::function<std::string(const util::Strings& names)> remove_snapshots;
};

Remover remover_for(store::Store& store) {
    return {[&](const std::string& url) {
                return !store.cache.entries.of_url(file_key_of(url)).empty() ||
                       store.cache.repositories.find(repository_key_of(url));
            },
            [&](const std::string& url) { remove_cached(store, url); },
            [&](const std::string& glob, const store::VisitCached& on_removed) {
                remove_matches(store, glob, on_removed);
            },
            [&](const util::Strings& names) {
                return store::remove_snapshots(store, names)
                           ? "`mirror gc` frees the space."
                           : fmt::format(
                                 "The disk was full, so {} was freed at once.",
                                 util::human_size(collect_and_warn(store, store::Downloads::keep).bytes));
            }};
}

Remover remover_for(const bucket::Replica& replica) {
    return {[&](const std::string& url) {
                return bucket::is_cached(replica, file_key_of(url), repository_key_of(url));
            },
            [&](const std::string& url) {
                bucket::remove_cached(replica, file_key_of(url), repository_key_of(url));
            },
            [&](const std::string& glob, const store::VisitCached& on_removed) {
                bucket::remove_matches(replica, glob, on_removed);
            },
            [&](const util::Strings& names) {
                bucket::remove_snapshots(replica, names);
                return "`mirror gc` on the bucket frees the space.";
            }};
}

class Remove : public Command {
public:
    void declare(Syntax& syntax) override {
        syntax.details = "A snapshot's space stays taken until `mirror gc`, unless the disk is full.";
        syntax.add("WHAT", "", m_names, "Snapshots, or the URLs of files and repositories in the cache");
        syntax.complete_with(Argument::Completion::snapshots);
        syntax.add("--match", "GLOB", m_glob, "Remove all in the cache that matches; * also matches /");
        m_bucket.declare(syntax);
        syntax.examples = {"mirror remove jittor-1.3.1 && mirror gc",
                           "mirror remove https://files.example/broken.tar.gz",
                           "mirror remove --match 'files.example/nightly/*'"};
    }

    int run(const Invocation& invocation) override {
        if (m_names.empty() && !m_glob) {
            throw usage_error("`mirror remove` needs WHAT",
                              "Name snapshots or cached URLs, or give --match GLOB.");
        }
        if (!m_names.empty() && m_glob) {
            throw usage_error("--match takes one glob, and no other names",
                              "Put the glob in quotes, so that the shell leaves it alone.");
        }
        if (m_bucket.url().empty()) {
            free_space_in_store(invocation,
                                [&](store::Store& store) { remove(remover_for(store), invocation.json); });
        } else {
            remove(remover_for(*Location(invocation, m_bucket).replica), invocation.json);
        }
        return k_exit_done;
    }

private:
    void remove(const Remover& remover, bool json) const {
        m_glob ? remove_by_glob(remover, json) : remove_by_name(remover, json);
    }

    void remove_by_glob(const Remover& remover, bool json) const {
        CacheMatches matches;
        util::json::array urls;
        util::Strings targets;
        remover.remove_matches(*m_glob, [&](const store::CachedItem& item) {
            if (!matches.add(item)) {
                return;
            }
            const auto own = util::Url::parse(item.key);
            if (const auto target = item.response && own
                                        ? policy::redirect_target(item.response->head(), *own)
                                        : std::nullopt) {
                targets.push_back(address::redacted(*target));
            }
            if (json) {
                urls.emplace_back(item.url());
            } else {
                print_line(fmt::format("Removed {} from the cache.", item.url()));
            }
        });
        if (matches.is_empty()) {
            throw no_cache_match(*m_glob);
        }
        std::erase_if(targets, std::not_fn(remover.is_cached));
        if (!targets.empty()) {
            print_warning("some of them redirected to these, which are still cached:" +
                          util::list_briefly(targets));
        }
        if (json) {
            print_json({{"snapshots", util::json::array()},
                        {"urls", std::move(urls)},
                        {"unlisted", matches.unlisted},
                        {"bytes", matches.bytes}});
        } else {
            print_line(fmt::format("Removed {}.", matches.describe()));
        }
    }

    void remove_by_name(const Remover& remover, bool json) const {
        util::Strings snapshots;
        util::Strings urls;
        for (const auto& name : m_names) {
            // No snapshot's name has a colon.
            (util::contains(name, ":") && !store::is_salvage_slot(name) ? urls : snapshots).push_back(name);
        }
        for (const auto& url : urls) {
            if (!remover.is_cached(url)) {
                throw not_cached(url);
            }
        }
        const auto space = remover.remove_snapshots(snapshots);
        if (!snapshots.empty() && !json) {
            print_line(fmt::format("Removed {}. {}", util::join(snapshots, ", "), space));
        }
        util::Strings removed;
        for (const auto& url : urls) {
            remover.remove_cached(url);
            removed.push_back(address::redact_text(url));
            if (!json) {
                print_line(fmt::format("Removed {} from the cache.", removed.back()));
            }
        }
        if (json) {
            print_json({{"snapshots", util::to_json(snapshots)}, {"urls", util::to_json(removed)}});
        }
    }

    util::Strings m_names;
    std::optional<std::string> m_glob;
    BucketOption m_bucket;
};

} // namespace

std::unique_ptr<Command> make_remove() {
    return std::make_unique<Remove>();
}

} // namespace mirror::tool
