#include "mirror/report/follow_up.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/ecosystems/table.hpp"
#include "mirror/git/protocol.hpp"
#include "mirror/model/manifest_toml.hpp"

#include <fmt/core.h>

namespace mirror::report {
namespace {

using model::Miss;

/// The misses that one entry answers.
template <typename Entry>
struct MissGroup {
    Entry entry;
    std::int64_t count = 0;
    const Miss* latest = nullptr;

    Entry& add(const Miss& miss) {
        count += miss.count;
        latest = latest == nullptr || latest->last_seen <= miss.last_seen ? &miss : latest;
        return entry;
    }
};

template <typename Entry>
std::vector<Entry> entries_of(const std::map<std::string, MissGroup<Entry>>& all) {
    std::vector<Entry> entries;
    entries.reserve(all.size());
    for (const auto& [key, group] : all) {
        auto& entry = entries.emplace_back(group.entry);
        entry.optional = true;
        entry.where = fmt::format("Missed {}, last by {} at {}",
                                  util::count_of(static_cast<std::size_t>(group.count), "time"),
                                  group.latest->client, group.latest->last_seen);
    }
    return entries;
}

/// Turns misses into manifest entries. Each `add` returns why the miss cannot be packed, or an empty string.
class ManifestBuilder {
public:
    std::string_view add(const Miss& miss) {
        if (miss.url.size() >= Miss::k_longest_text || miss.detail.size() >= Miss::k_longest_text) {
            return "it was too long to be kept whole";
        }
        const auto url = util::Url::parse_servable(miss.url);
        if (!url) {
            return "it is not an http or https URL";
        }
        if (url->is_ftp()) {
            return R"(an ftp URL needs a [[file]] with an http or https copy under "mirrors", or a "path")";
        }
        if (miss.kind == Miss::k_package) {
            return add_package(miss);
        }
        // Upstream's answer to the masked URL would later be served for the real one.
        if (address::redacted(*url) != url->str()) {
            return "it needs a secret, which is masked";
        }
        if (const auto repository = miss.repository()) {
            return add_repository(miss, *repository);
        }
        if (miss.kind != Miss::k_file) {
            return "it is not a file, a repository or a package";
        }
        m_files[url->str()].add(miss).urls = {*url};
        for (const auto& next : ecosystems::companions(*url)) {
            if (auto& group = m_files[next.str()]; group.latest == nullptr) {
                group.add(miss).urls = {next};
            }
        }
        return {};
    }

    model::Manifest finish() const {
        model::Manifest result;
        result.git = entries_of(m_git);
        result.files = entries_of(m_files);
        result.packages = entries_of(m_packages);
        result.make_anonymous();
        return result;
    }

private:
    std::string_view add_repository(const Miss& miss, const address::RepositoryUrl& url) {
        const bool is_named = (miss.kind == Miss::k_commit && git::is_object_id(miss.detail)) ||
                              (miss.kind == Miss::k_ref && git::is_plain_ref(miss.detail));
        if (!is_named && miss.kind != Miss::k_repository && miss.kind != Miss::k_file) {
            return "it names no commit, branch or tag";
        }
        auto& entry = m_git[url.key()].add(miss);
        if (entry.urls.empty() || url.str().starts_with("https:")) {
            entry.urls = {url};
        }
        if (is_named) {
            util::add_once(entry.refs, miss.detail);
        } else if (miss.kind == Miss::k_file) { // An LFS object cannot be fetched by URL.
            entry.lfs = true;
        } else { // A clone does not say which branch or tag it wants.
            util::add_once(entry.refs, "*");
        }
        // The later import decides what a plain clone gets, and a follow-up must not change that.
        if (git::is_object_id(miss.head)) {
            entry.head = miss.head;
        } else if (entry.head.empty()) {
            entry.head = "HEAD";
        }
        if (entry.refs.empty()) {
            entry.refs = {entry.head};
        }
        return {};
    }

    std::string_view add_package(const Miss& miss) {
        const auto* ecosystem = ecosystems::find(miss.ecosystem);
        model::PackageEntry entry;
        entry.spec =
            ecosystem != nullptr && ecosystem->follow_up != nullptr ? ecosystem->follow_up(miss) : nullptr;
        if (!entry.spec) {
            return "it is not the name of a package";
        }
        if (util::has(model::known_platforms(), miss.platform)) {
            entry.platforms = {miss.platform};
        }
        const auto key = util::join({miss.ecosystem, entry.spec->to_toml(), miss.platform}, " ");
        m_packages[key].add(miss) = std::move(entry);
        return {};
    }

    std::map<std::string, MissGroup<model::GitEntry>> m_git;
    std::map<std::string, MissGroup<model::FileEntry>> m_files;
    std::map<std::string, MissGroup<model::PackageEntry>> m_packages;
};

} // namespace

FollowUp follow_up(const std::vector<Miss>& misses, const std::string& name) {
    constexpr std::size_t k_longest_shown = 300;
    FollowUp result;
    ManifestBuilder builder;
    std::string remarks;
    for (const auto& miss : misses) {
        if (const auto why = builder.add(miss); !why.empty()) {
            ++result.left_out;
            remarks += model::as_comment(
                fmt::format("Left out, as {}: {}", why, miss.describe().substr(0, k_longest_shown)));
        }
    }
    auto manifest = builder.finish();
    manifest.name = name;
    manifest.description = "What clients asked for, and the mirror did not hold";
    result.entries = manifest.git.size() + manifest.files.size() + manifest.packages.size();
    result.toml = fmt::format("# Any client can add to this list. Read it before you pack it.\n{}{}{}",
                              model::to_toml(manifest), remarks.empty() ? "" : "\n", remarks);
    return result;
}

std::string follow_up_name() {
    // The date is not enough: there may be two in a day, and some machines have no clock.
    return fmt::format("misses-{}-{}", util::timestamp().substr(0, 10), util::random_hex(4));
}

bool is_follow_up_name(const std::string& name) {
    return util::matches_glob("misses-*-*-*-????????", name);
}

} // namespace mirror::report
