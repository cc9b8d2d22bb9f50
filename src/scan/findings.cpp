#include "findings.hpp"

#include "mirror/address/internal.hpp"
#include "mirror/address/secrets.hpp"
#include "mirror/util/network.hpp"
#include "mirror/util/utf8.hpp"

#include <fmt/core.h>

namespace mirror::scan {
namespace {

/// True where something else will fill the text in, such as configure_file or a rule's own code.
bool is_template(std::string_view text) {
    const auto at_signs = util::cut(util::cut(text, "@").after, "@");
    return text.find_first_of("{}$<>*`\\ \t\n") != std::string_view::npos || util::contains(text, "%s") ||
           util::contains(text, "%(") || (at_signs.found && util::is_word(at_signs.before, "_"));
}

bool is_this_machine(const std::string& written) {
    const auto host = address::in_plain_notation(written.substr(0, written.find_last_not_of('.') + 1));
    const auto ranges = {"127.0.0.0/8", "0.0.0.0/8", "169.254.0.0/16", "::1", "fe80::/10"};
    return host == "localhost" || host.ends_with(".localhost") ||
           std::ranges::any_of(
               ranges, [&](const char* range) { return util::Network::parse(range)->contains(host); });
}

/// True for a path such as <HOME>/a.zip, where a project looks for a copy before it downloads.
bool starts_with_local_folder(std::string_view text) {
    const auto name = shown(leading_hole(text));
    return std::ranges::any_of(util::Strings{"HOME>", "USERPROFILE>", "PWD>", "TMPDIR>", "_BINARY_DIR>",
                                             "_SOURCE_DIR>", "_LIST_DIR>"},
                               [&](const auto& ending) { return name.ends_with(ending); });
}

/// A manifest is TOML, so it cannot hold control characters or invalid UTF-8.
bool fits_a_manifest(const std::string& text) {
    return util::printable(text) == text && util::as_valid_utf8(text) == text;
}

/// A branch or a tag as a manifest names it; empty for the default branch.
std::string short_name(std::string_view ref) {
    for (const auto* prefix : {"refs/tags/", "refs/heads/", "tags/", "origin/"}) {
        util::consume_prefix(ref, prefix);
    }
    return ref == "HEAD" ? "" : std::string(ref);
}

/// The values of a map, in the order of their sites.
template <typename Map>
auto in_order(const Map& found) {
    auto values = mapped(found, [](const auto& one) { return &one.second; });
    std::ranges::stable_sort(values, [](const auto* a, const auto* b) { return a->site < b->site; });
    return values;
}

} // namespace

ScopedPush<std::vector<Guard>> Findings::assume(const std::vector<Guard>& ways) {
    constexpr std::size_t k_max_ways = 64;
    auto all = cross_product(m_ways.back(), ways);
    if (all.size() > k_max_ways) {
        all = {is_certain(all) ? Guard() : Guard{Assumption::that("one of many ways")}};
    }
    return {m_ways, std::move(all)};
}

ScopedPush<std::vector<Guard>> Findings::assume_maybe_unless(bool is_sure) {
    return assume({is_sure ? Guard() : Guard{Assumption::that("it is run")}});
}

void Findings::note_ways(std::vector<Guard>& ways) const {
    constexpr std::size_t k_max_ways = 256;
    for (const auto& way : m_ways.back()) {
        if (m_is_build && ways.size() < k_max_ways && std::ranges::find(ways, way) == ways.end()) {
            ways.push_back(way);
        }
    }
}

model::Entry Findings::entry_at(const Site& site, const std::vector<Guard>& ways) const {
    model::Entry entry;
    entry.where = m_sources.describe(site);
    entry.optional = !m_is_build || !is_certain(ways);
    return entry;
}

Download Findings::download_of(const File& file) const {
    model::FileEntry entry = {entry_at(file.site, file.ways), file.entry.urls, {}, {}};
    for (const auto& [algorithm, digests] : file.digests) {
        if (digests.size() == 1) {
            entry.pins[algorithm] = *digests.begin();
        }
    }
    return entry;
}

Download Findings::download_of(const Repository& repository) const {
    auto entry = repository.entry;
    static_cast<model::Entry&>(entry) = entry_at(repository.site, repository.ways);
    return entry;
}

std::vector<Download> Findings::added_since(std::size_t count) const {
    std::vector<Download> added;
    for (auto& sited : downloads(count)) {
        added.push_back(std::move(sited.second));
    }
    return added;
}

std::vector<std::pair<Site, Download>> Findings::downloads(std::size_t since) const {
    std::vector<std::pair<Site, Download>> all;
    std::set<decltype(m_added)::value_type> seen;
    for (const auto& added : tail(m_added, since)) {
        if (seen.insert(added).second) {
            std::visit([&](const auto* one) { all.emplace_back(one->site, download_of(*one)); }, added);
        }
    }
    return all;
}

Site Findings::reported_site(const Site& site, std::string_view unknown) const {
    const auto caller = std::ranges::find_if(m_callers, [&](const Caller& one) {
        return util::contains(one.arguments, "://") ||
               (!unknown.empty() && util::contains(one.arguments, unknown));
    });
    return caller == m_callers.end() ? site : caller->site;
}

void Findings::add_unresolved(const Site& site, const std::string& text) {
    if (!starts_with_parameter(text) && is_reached()) {
        m_unresolved.emplace(reported_site(site, leading_hole(text)), text);
    }
}

void Findings::note_resolved(const Site& site, const std::string& text) {
    m_resolved.push_back(text);
    m_resolved_at[site].insert(text);
    for (const auto& caller : m_callers) {
        m_resolved_at[caller.site].insert(text);
    }
}

bool Findings::is_optional_override(const Site& site, const std::string& text) const {
    const auto others = m_resolved_at.find(site);
    if (others == m_resolved_at.end() || has_overflow(text)) {
        return false;
    }
    // Another server may keep the same file in any folder.
    const auto host =
        util::cut(util::contains(text, "://") ? util::cut(text, "://").after : text, "/").before;
    const auto pattern = is_known(host) ? text : hole("a folder") + last_segment(text);
    return std::ranges::any_of(others->second, [&](const auto& url) { return could_be(pattern, url); });
}

bool Findings::accept(const Site& site, const std::string& url) {
    const bool is_remote = util::contains(url, "://") ? !url.starts_with("file://") : url.starts_with("git@");
    if (!is_remote && (!starts_with_hole(url) || starts_with_local_folder(url))) {
        return false;
    }
    if (!is_known(url) || is_template(url)) {
        add_unresolved(site, url);
        return false;
    }
    const auto repository = address::RepositoryUrl::parse(url); // Its key has the host of git@HOST:PATH too.
    const auto parsed = util::Url::parse(repository ? "https://" + repository->key() : url);
    if (parsed && is_this_machine(parsed->host)) {
        add_problem(site, url + " is on the machine that builds, so it is left out");
        return false;
    }
    return true;
}

void Findings::add_file(const Site& site, const util::Strings& urls, const util::Digests& pins) {
    std::vector<util::Url> usable;
    const bool has_url = std::ranges::any_of(urls, looks_like_url);
    for (const auto& text : is_wanted(site) ? urls : util::Strings()) {
        if ((has_url && is_unset(text)) || !accept(site, text)) {
            continue;
        }
        if (const auto url = util::Url::parse_servable(text)) {
            note_resolved(site, text);
            usable.push_back(*url);
        } else {
            add_problem(site, text + " is not an http or https URL");
        }
    }
    if (std::ranges::all_of(usable, &util::Url::is_ftp)) {
        for (const auto& url : usable) {
            add_problem(site, url.str() +
                                  " is an ftp URL; give it a [[file]] with an http or https copy under "
                                  "\"mirrors\", or a \"path\"");
        }
        return;
    }
    auto& file = m_files.emplace(usable[0].str(), File{reported_site(site), {}}).first->second;
    note_ways(file.ways);
    if (is_reached()) {
        m_added.emplace_back(&file);
    }
    file.source = file.source.empty() ? site.path : file.source;
    auto& known = file.entry.urls;
    for (const auto& url : usable) {
        if (std::ranges::none_of(known, [&](const auto& own) { return own.str() == url.str(); })) {
            known.push_back(url);
        }
    }
    for (const auto& [algorithm, digest] : pins) {
        if (!algorithm.empty() && algorithm_of(digest) == algorithm) {
            file.digests[algorithm].insert(util::to_lower(digest));
        } else {
            file.has_unknown_pin |= !digest.empty() && !starts_with_parameter(digest);
        }
    }
}

void Findings::add_repository(const Site& site, const std::string& url, const std::string& ref,
                              bool submodules) {
    if (!is_wanted(site) || !is_reached() || !accept(site, url)) {
        return;
    }
    const auto whole = fmt::format("{} at {}", url, ref);
    const auto parsed = address::RepositoryUrl::parse(url);
    if (!is_known(ref) || is_template(ref) || ref.starts_with('@')) {
        add_unresolved(site, whole);
    } else if (!parsed) {
        add_problem(site, url + " is not a repository's network URL");
    } else if (!fits_a_manifest(ref)) {
        add_problem(site, "the ref of " + url + " is not plain UTF-8 text");
    } else {
        note_resolved(site, whole);
        const auto name = short_name(ref);
        model::GitEntry entry;
        entry.urls = {*parsed};
        entry.refs = name.empty() ? util::Strings() : util::Strings{name};
        entry.submodules = false;
        auto& first =
            m_repositories.try_emplace({parsed->key(), name}, Repository{reported_site(site), entry})
                .first->second;
        first.entry.submodules |= submodules;
        note_ways(first.ways);
        m_added.emplace_back(&first);
    }
}

void Findings::add_again(const Site& site, const Download& download) {
    if (const auto* file = std::get_if<model::FileEntry>(&download)) {
        add_file(site, {file->urls[0].str()});
    } else {
        const auto& git = std::get<model::GitEntry>(download);
        add_repository(site, git.urls[0].str(), util::join(git.refs, ""), git.submodules);
    }
}

void Findings::add_packages(const Site& site, ecosystems::pypi::PipEntry entry) {
    if (std::erase_if(entry.requirements, std::not_fn(fits_a_manifest)) +
            std::erase_if(entry.constraints, std::not_fn(fits_a_manifest)) >
        0) {
        add_problem(site, "a requirement that is not plain UTF-8 text is left out");
    }
    if (entry.requirements.empty() || !is_wanted(site) || !is_reached()) {
        return;
    }
    const auto [position, is_new] =
        m_package_positions.try_emplace({site, entry.group, entry.to_toml()}, m_packages.size());
    if (is_new) {
        m_packages.push_back({site, entry.group, std::make_shared<ecosystems::pypi::PipSpec>(entry)});
    }
    note_ways(m_packages[position->second].ways);
}

void Findings::add_lock(const std::string& path, const std::string& group) {
    if (!fits_a_manifest(path)) {
        add_problem({path, 1}, "its path is not plain UTF-8 text, so it is left out");
    } else if (covers(path)) {
        m_locks.push_back({entry_at({path, 1}, ways()), path});
        m_locks.back().group = group;
    }
}

void Findings::add_problem(const Site& site, const std::string& what) {
    if (is_wanted(site) && is_reached()) {
        m_problems.emplace(reported_site(site), what);
    }
}

Report Findings::report() const {
    auto problems = m_problems;
    std::set<Site> reported;
    for (const auto& [site, text] : m_unresolved) {
        if (!is_optional_override(site, text) && reported.insert(site).second) {
            problems.emplace(site, "cannot resolve " + shown(text));
        }
    }

    Report report;
    for (const auto* file : in_order(m_files)) {
        if (m_is_build && file->ways.empty()) {
            continue;
        }
        report.found.files.push_back(std::get<model::FileEntry>(download_of(*file)));
        const auto url = file->entry.urls[0].str();
        for (const auto& [algorithm, digests] : file->digests) {
            if (digests.size() > 1) {
                problems.emplace(file->site,
                                 fmt::format("{} has {} different {} checksums, so it is left unpinned", url,
                                             digests.size(), algorithm));
            }
        }
        if (file->digests.empty() && file->has_unknown_pin) {
            problems.emplace(file->site,
                             fmt::format("cannot resolve the checksum of {}, so it is left unpinned", url));
        }
    }
    for (const auto* repository : in_order(m_repositories)) {
        report.found.git.push_back(std::get<model::GitEntry>(download_of(*repository)));
    }
    // The first entry for a repository decides what a plain clone of it gets.
    std::stable_partition(report.found.git.begin(), report.found.git.end(),
                          [](const auto& entry) { return entry.refs.empty(); });
    for (const auto& packages : m_packages) {
        report.found.packages.push_back({entry_at(packages.site, packages.ways), packages.spec});
        report.found.packages.back().group = packages.group;
    }
    report.locks = m_locks;
    for (const auto& [site, what] : problems) {
        report.unresolved.push_back({m_sources.describe(site), address::redact_text(what)});
    }
    return report;
}

} // namespace mirror::scan
