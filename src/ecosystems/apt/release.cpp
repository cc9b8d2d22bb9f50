#include "release.hpp"

#include "mirror/ecosystems/url_path.hpp"
#include "mirror/util/text.hpp"

#include <fmt/core.h>

#include <set>

namespace mirror::ecosystems::apt {
namespace {

bool is_release_file(const util::Url& url) {
    return url.path.ends_with("/InRelease") || url.path.ends_with("/Release");
}

/// Removes from `names` each package that the release lists, in those of its indexes that are held.
void remove_listed(const Release& release, HeldFiles& held, std::set<std::string>& names) {
    const auto remove = util::by_record("\n", [&](std::string_view line) {
        if (util::consume_prefix(line, "Filename: ")) {
            names.erase(std::string(util::trim(line.substr(line.rfind('/') + 1))));
        }
    });
    for (const auto& list : release.package_lists()) {
        for (const auto& index : release.forms_of(list)) {
            // Of several snapshots' files at one URL, the last is served.
            if (const auto files = held.at(index.urls.front());
                !files.empty() && files.back().sha256 == index.sha256 &&
                held.try_reading(files.back(), [&](const auto& copy) { copy(remove); })) {
                break;
            }
        }
    }
}

} // namespace

Release::Release(util::Url url, std::string_view text) : m_url(std::move(url)) {
    std::string_view field;
    for (const auto line : util::split(text, '\n')) {
        if (!line.starts_with(' ')) {
            field = util::trim(line);
            m_is_by_hash |= util::equal_ignoring_case(field, "Acquire-By-Hash: yes");
        } else if (const auto words = util::words(line); field == "SHA256:" && words.size() == 3) {
            m_digests[words[2]] = util::to_lower(words[0]);
        }
        // Apt asks by the strongest hash that there is.
        if (const auto words = field == "SHA512:" ? util::words(line) : util::Strings(); words.size() == 3) {
            m_sha512s[words[2]] = util::to_lower(words[0]);
        }
    }
}

std::vector<Release::Index> Release::forms_of(const std::string& name) const {
    const auto beside = [&](const std::string& path) {
        auto url = m_url;
        url.path = path_before(url.path, "/") + path;
        return url;
    };
    std::vector<Index> forms;
    for (const auto* extension : {".xz", ".bz2", ".gz", ".zst", ""}) {
        const auto path = name + extension;
        if (!m_digests.empty() && !m_digests.contains(path)) {
            continue;
        }
        auto& index = forms.emplace_back(Index{{beside(path)}, m_digests.empty() ? "" : m_digests.at(path)});
        if (m_is_by_hash && !m_digests.empty()) {
            const auto digest =
                m_sha512s.contains(path) ? "SHA512/" + m_sha512s.at(path) : "SHA256/" + index.sha256;
            index.urls.insert(index.urls.begin(),
                              beside(fmt::format("{}by-hash/{}", path_before(path, "/"), digest)));
        }
    }
    return forms;
}

util::Strings Release::package_lists() const {
    std::set<std::string> names;
    for (const auto& [path, digest] : m_digests) {
        if (const auto halves = util::cut(path, "Packages");
            halves.found && !util::contains(halves.after, "/")) {
            names.insert(std::string(halves.before) + "Packages");
        }
    }
    return {names.begin(), names.end()};
}

util::Strings unlisted(const util::Url& replaced, const model::Snapshot& snapshot, HeldFiles& held) {
    if (!is_release_file(replaced)) {
        return {};
    }
    // The suites of a repository share its packages.
    auto root = replaced;
    root.path = path_before(root.path, util::contains(root.path, "/dists/") ? "/dists/" : "/");
    root.path = util::replace_all(root.path, "/./", "/");
    std::set<std::string> names;
    for (const auto& file : snapshot.files) {
        if (file.is_content() && file.urls.at(0).starts_with(root.str()) && file.urls[0].ends_with(".deb")) {
            names.insert(util::Url::parse(file.urls[0]).value().filename());
        }
    }
    std::map<std::string, HeldFile> releases;
    for (auto& file : names.empty() ? std::vector<HeldFile>() : held.under(root)) {
        if (is_release_file(util::Url::parse(file.url).value())) {
            releases.insert_or_assign(file.url, file);
        }
    }
    for (const auto& release : releases) {
        held.try_reading_text(release.second, [&](std::string_view text) {
            remove_listed(Release(util::Url::parse(release.first).value(), text), held, names);
        });
    }
    return {names.begin(), names.end()};
}

} // namespace mirror::ecosystems::apt
