#include "mirror/address/repository_url.hpp"
#include "mirror/address/secrets.hpp"
#include "mirror/net/policy/storage.hpp"
#include "mirror/store/store.hpp"
#include "mirror/util/json.hpp"
#include "mirror_tool/command.hpp"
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

void remove_cached(store::Cache& cache, const std::string& url) {
    cache.entries.remove_url(file_key_of(url));
    if (const auto key = repository_key_of(cache, url); key && !cache.repositories.remove(*key)) {
        throw util::Error(fmt::format("{} is being read or refreshed", address::redact_text(url)),
                          "Try again in a moment.");
    }
}

class Remove : public Command {
public:
    void declare(Syntax& syntax) override {
        syntax.details = "A snapshot's space stays taken until `mirror gc`.";
        syntax.add("WHAT", "", m_names, "Snapshots, or the URLs of files and repositories in the cache",
                   Syntax::Presence::required);
        syntax.complete_with(Argument::Completion::snapshots);
        syntax.examples = {"mirror remove jittor-1.3.1 && mirror gc",
                           "mirror remove https://files.example/broken.tar.gz"};
    }

    int run(const Invocation& invocation) override {
        auto store = invocation.open_store();
        util::Strings snapshots;
        util::Strings urls;
        for (const auto& name : m_names) {
            (util::contains(name, ":") ? urls : snapshots).push_back(name); // No snapshot's name has a colon.
        }
        for (const auto& url : urls) {
            require_cached(store.cache, url);
        }
        store.index.transact([&] {
            for (const auto& name : snapshots) {
                store.index.require(name);
            }
            for (const auto& name : snapshots) {
                store.index.remove(name);
            }
            return true;
        });
        if (!snapshots.empty() && !invocation.json) {
            print_line(fmt::format("Removed {}. `mirror gc` frees the space.", util::join(snapshots, ", ")));
        }
        util::Strings removed;
        for (const auto& url : urls) {
            remove_cached(store.cache, url);
            removed.push_back(address::redact_text(url));
            if (!invocation.json) {
                print_line(fmt::format("Removed {} from the cache.", removed.back()));
            }
        }
        if (invocation.json) {
            print_json({{"snapshots", util::to_json(snapshots)}, {"urls", util::to_json(removed)}});
        }
        return k_exit_done;
    }

private:
    util::Strings m_names;
};

} // namespace

std::unique_ptr<Command> make_remove() {
    return std::make_unique<Remove>();
}

} // namespace mirror::tool
