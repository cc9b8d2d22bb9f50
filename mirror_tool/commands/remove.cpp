#include "mirror/address/repository_url.hpp"
#include "mirror/address/secrets.hpp"
#include "mirror/net/policy/storage.hpp"
#include "mirror/store/removal.hpp"
#include "mirror/util/json.hpp"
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

std::optional<std::string> repository_key_of(store::Cache& cache, const std::string& text) {
    const auto url = address::RepositoryUrl::parse(text);
    return url && cache.repositories.find(url->key()) ? std::optional(url->key()) : std::nullopt;
}

void require_cached(store::Cache& cache, const std::string& url) {
    if (cache.entries.of_url(file_key_of(url)).empty() && !repository_key_of(cache, url)) {
        throw util::Error(
            fmt::format("the cache does not hold {}", address::redact_text(url)),
            "Give the URL as the access log has it. What a snapshot holds goes only with that snapshot.");
    }
}

void remove_cached(store::Store& store, const std::string& url) {
    store::remove_cached_file(store, file_key_of(url), warn_of);
    if (const auto key = repository_key_of(store.cache, url);
        key && !store::remove_cached_repository(store, *key, warn_of)) {
        throw util::Error(fmt::format("{} is being read or refreshed", address::redact_text(url)),
                          "Try again in a moment.");
    }
}

class Remove : public Command {
public:
    void declare(Syntax& syntax) override {
        syntax.details = "A snapshot's space stays taken until `mirror gc`, unless the disk is full.";
        syntax.add("WHAT", "", m_names, "Snapshots, or the URLs of files and repositories in the cache",
                   Syntax::Presence::required);
        syntax.complete_with(Argument::Completion::snapshots);
        syntax.examples = {"mirror remove jittor-1.3.1 && mirror gc",
                           "mirror remove https://files.example/broken.tar.gz"};
    }

    int run(const Invocation& invocation) override {
        free_space_in_store(invocation, [&](store::Store& store) { remove_from(store, invocation.json); });
        return k_exit_done;
    }

private:
    void remove_from(store::Store& store, bool json) const {
        util::Strings snapshots;
        util::Strings urls;
        for (const auto& name : m_names) {
            // No snapshot's name has a colon.
            (util::contains(name, ":") && !store::is_salvage_slot(name) ? urls : snapshots).push_back(name);
        }
        for (const auto& url : urls) {
            require_cached(store.cache, url);
        }
        std::string space = "`mirror gc` frees the space.";
        if (!store::remove_snapshots(store, snapshots)) {
            space = fmt::format("The disk was full, so {} was freed at once.",
                                util::human_size(collect_and_warn(store, store::Downloads::keep).bytes));
        }
        if (!snapshots.empty() && !json) {
            print_line(fmt::format("Removed {}. {}", util::join(snapshots, ", "), space));
        }
        util::Strings removed;
        for (const auto& url : urls) {
            remove_cached(store, url);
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
};

} // namespace

std::unique_ptr<Command> make_remove() {
    return std::make_unique<Remove>();
}

} // namespace mirror::tool
