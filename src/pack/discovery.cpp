#include "discovery.hpp"

#include "checkout_tree.hpp"
#include "mirror/address/file_key.hpp"
#include "mirror/scan/scan.hpp"

#include <fmt/core.h>

namespace mirror::pack {
namespace {

/// Gathers what scans find, each URL, ref and list of requirements once, and leaves to the manifest what it
/// names.
class Gathering {
public:
    explicit Gathering(const model::Manifest& named) {
        for (const auto& entry : named.git) {
            m_seen.insert(identity_of(entry));
            m_seen.insert(entry.urls[0].key() + ' '); // A plain clone is the manifest's to decide.
        }
        for (const auto& entry : named.files) {
            claim(entry, std::nullopt);
        }
    }

    void add(const model::Manifest& more, const Checkout& source) {
        const auto keep = [&](auto& entries, const auto& entry) -> auto& {
            entries.emplace_back(entry).where = fmt::format("{} of {}", entry.where, source.urls[0].str());
            entries.back().anonymous = source.entry->anonymous;
            return entries.back();
        };
        for (const auto& entry : more.git) {
            if (m_seen.insert(identity_of(entry)).second) {
                keep(found.git, entry).shallow = source.entry->shallow;
            }
        }
        for (auto entry : more.files) {
            const auto earlier = take_out_claimed(entry);
            if (earlier && found.files[*earlier].anonymous == source.entry->anonymous) {
                auto& first = found.files[*earlier];
                first.urls.insert(first.urls.end(), entry.urls.begin(), entry.urls.end());
                first.pins.merge(entry.pins);
                claim(first, earlier);
            } else if (!entry.urls.empty()) {
                const auto position = found.files.size();
                claim(keep(found.files, entry), position);
            }
        }
        for (const auto& entry : more.packages) {
            if (m_seen.insert(entry.spec->to_toml()).second) {
                keep(found.packages, entry);
            }
        }
    }

    model::Manifest found;

private:
    static std::string identity_of(const model::GitEntry& entry) {
        return entry.urls[0].key() + ' ' + util::join(entry.refs, " ");
    }

    void claim(const model::FileEntry& entry, std::optional<std::size_t> position) {
        for (const auto& url : entry.urls) {
            m_claims.emplace("http " + address::file_key(url), position);
            if (url.is_https() || !entry.pins.empty()) {
                m_claims.emplace("https " + address::file_key(url), position);
            }
        }
    }

    /// Removes the URLs that are answered already. Returns the position of a found entry that had one of
    /// them.
    std::optional<std::size_t> take_out_claimed(model::FileEntry& entry) const {
        std::optional<std::size_t> earlier;
        std::erase_if(entry.urls, [&](const util::Url& url) {
            const auto claim = m_claims.find(url.scheme + ' ' + address::file_key(url));
            const bool is_claimed = claim != m_claims.end();
            if (is_claimed && !earlier) {
                earlier = claim->second;
            }
            return is_claimed;
        });
        return earlier;
    }

    std::set<std::string> m_seen;
    /// The entry that answers each URL: one of `found`, or nothing for the manifest's own.
    std::map<std::string, std::optional<std::size_t>> m_claims;
};

/// `top` and its submodules.
std::vector<const Checkout*> parts_of(const Checkout& top, const std::vector<Checkout>& checkouts) {
    std::vector<const Checkout*> parts;
    for (const auto& checkout : checkouts) {
        if (checkout.entry == top.entry && checkout.root == top.root) {
            parts.push_back(&checkout);
        }
    }
    return parts;
}

} // namespace

model::Manifest discover_downloads(Context& context, const std::vector<Checkout>& checkouts,
                                   const model::Manifest& named) {
    Gathering gathering(named);
    std::set<std::string> warnings;
    // What a trusted entry's scan finds as well is fetched on its terms.
    auto ordered = checkouts;
    std::stable_partition(ordered.begin(), ordered.end(),
                          [](const auto& one) { return !one.entry->anonymous; });
    for (const auto& top : ordered) {
        if (!top.path.empty() || (!top.entry->scan && !context.options.scan)) {
            continue;
        }
        const auto name = top.urls[0].str();
        const util::Activity activity(context.progress, "scan of " + name);
        const auto tree = tree_of(parts_of(top, checkouts));
        const auto globs = top.entry->scan.value_or(util::Strings());
        for (const auto& glob : globs) {
            const auto matches = [&](const std::string& path) { return util::matches_path({glob}, path); };
            if (std::none_of(tree.paths.begin(), tree.paths.end(), matches) &&
                warnings.insert(name + glob).second) {
                context.progress.warn(
                    fmt::format("{}: nothing in {} matches \"{}\", so nothing is scanned there",
                                top.entry->where, name, glob));
            }
        }
        const auto report = scan::scan_tree(tree, globs);
        for (const auto& item : report.unresolved) {
            if (warnings.insert(name + item.what).second) {
                context.progress.warn(fmt::format("{} of {}: {}", item.where, name, item.what));
            }
        }
        gathering.add(report.found, top);
    }
    return std::move(gathering.found);
}

} // namespace mirror::pack
