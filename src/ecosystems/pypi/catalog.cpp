#include "catalog.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/ecosystems/pypi/simple_page.hpp"
#include "mirror/ecosystems/pypi/version.hpp"
#include "mirror/util/folder.hpp"

#include <fmt/core.h>

namespace mirror::ecosystems::pypi {
namespace {

util::Url page_on(util::Url index, const std::string& project) {
    index.path += (index.path.ends_with('/') ? "" : "/") + project + '/';
    return index;
}

/// A file in a local folder gets a URL under the index.
std::vector<PinnedFile> files_in_folder(const util::Path& folder, const util::Url& page) {
    std::vector<PinnedFile> files;
    for (const auto& path : fs::is_directory(folder) ? util::entries_of(folder) : std::vector<util::Path>()) {
        if (const std::string filename = path.filename(); Filename::parse(filename)) {
            auto url = page;
            url.path += util::percent_encode(filename);
            files.push_back(file_at({}, url, {}));
            files.back().path = path;
        }
    }
    return files;
}

std::string attribute_of(const PinnedFile& file, const char* key) {
    const auto& attributes = file.package.value().attributes;
    return attributes.contains(key) ? attributes.at(key) : "";
}

/// The hashes that a requirement allows.
class AllowedHashes {
public:
    AllowedHashes(const util::Strings& hashes, const std::string& where) {
        for (const auto& hash : hashes) {
            m_pins.push_back(parse_pin(hash, where));
        }
    }

    /// False if, for each hash, `digests` has another under that algorithm.
    bool may_match(const util::Digests& digests) const {
        return std::ranges::any_of(m_pins, [&](const util::Digests& pin) {
            const auto found = digests.find(pin.begin()->first);
            return found == digests.end() || found->second == pin.begin()->second;
        });
    }

    util::Error mismatch(util::Digests found) const {
        const auto& [algorithm, digest] = *m_pins.at(0).begin();
        return util::Error(fmt::format("{} mismatch: expected {}{}, got {}", algorithm, digest,
                                       m_pins.size() > 1 ? fmt::format(" or {} more", m_pins.size() - 1) : "",
                                       found[algorithm]),
                           "The file is not the one that was locked. If you trust it, lock again.");
    }

    void operator()(const util::FileSlice& content) const {
        util::Digests algorithms;
        for (const auto& pin : m_pins) {
            algorithms.insert(pin.begin(), pin.end());
        }
        if (const auto digests = util::digest_file(content, algorithms).whole; !may_match(digests)) {
            throw mismatch(digests);
        }
    }

private:
    std::vector<util::Digests> m_pins;
};

/// What pip would choose among: files that are not yanked if any fit, and of those the highest local version.
util::Strings usable_files(const std::vector<PinnedFile>& files, const Target& target) {
    using Rank = std::pair<bool, std::optional<Version>>;
    std::map<Rank, util::Strings, std::greater<>> ranked;
    for (const auto& file : files) {
        if (target.python.empty() || allows_python(attribute_of(file, k_requires_python), target.python)) {
            const Rank rank(attribute_of(file, k_yanked).empty(), Version::parse(file.package->version));
            ranked[rank].push_back(file.package->filename);
        }
    }
    for (const auto& [rank, filenames] : ranked) {
        if (!choose_files(filenames, target).empty()) {
            return filenames;
        }
    }
    return {};
}

} // namespace

PinnedFile file_at(const model::Entry& entry, const util::Url& url, util::Digests pins,
                   const std::string& filename) {
    PinnedFile file = {{entry, {url}, std::move(pins), {}}};
    if (const auto name = filename.empty() ? url.filename() : filename; Filename::parse(name)) {
        file.package = make_package(name);
    }
    return file;
}

void require_any_hash(PinnedFile& file, const util::Strings& hashes) {
    if (!hashes.empty()) {
        file.check = AllowedHashes(hashes, file.where);
    }
}

std::string source_of(util::Url index) {
    index.path += index.path.ends_with('/') ? "" : "/";
    index.query.clear();
    return address::masked(index).str();
}

util::Error no_fitting_file(const Target& target, const std::string& requires_python) {
    return util::Error(
        requires_python.empty()
            ? fmt::format("no wheel fits {}, and there is no source distribution", target.describe())
            : fmt::format("it needs Python {}, and is wanted for {}", requires_python, target.describe()),
        "Choose another version, or narrow the entry's python and platforms.", util::Error::Kind::permanent,
        util::Error::Cause::not_found);
}

Catalog::Files Catalog::read_page(const util::Url& url, const std::string& source, model::Access access) {
    const auto asked = m_context.rewritten(url, access);
    const bool is_rewritten = asked.str() != url.str();
    const auto accept = fmt::format("{}, {};q=0.2, text/html;q=0.1", k_json_page_type, k_html_page_type);
    std::vector<PinnedFile> files;
    try {
        const auto page = m_context.read_page(asked, accept, access);
        for (const auto& link : parse_page(page.text)) {
            const auto target = link.target_from(page.url);
            if (!target || !Filename::parse(link.filename)) {
                continue;
            }
            auto& file = files.emplace_back(
                file_at({}, is_rewritten ? link.target_from(url).value() : *target, link.digests));
            if (is_rewritten && target->authority() == page.url.authority()) {
                file.sources = {*target}; // It has been rewritten once already.
            }
            file.package = make_package(link.filename, link.attributes);
            file.package->source = source;
            file.credentials = page.credentials;
        }
    } catch (const util::Error& error) {
        throw error.about(address::redacted(asked), "Check the package's name, the index and your network.");
    }
    return std::make_shared<const std::vector<PinnedFile>>(std::move(files));
}

std::vector<PinnedFile> Catalog::files_of(const Scope& scope, const std::string& project) {
    const auto& places = scope.places;
    std::vector<PinnedFile> files;
    const auto take = [&](const std::vector<PinnedFile>& listed) {
        for (const auto& file : listed) {
            if (file.package->name == project) {
                static_cast<model::Entry&>(files.emplace_back(file)) = scope.entry;
            }
        }
    };
    auto indexes = places.has_index ? places.extra_indexes : std::vector<util::Url>();
    indexes.insert(indexes.begin(), places.has_index ? 1 : 0, places.index.value());
    std::optional<util::Error> failure;
    const auto try_taking = [&](const std::function<Files()>& read) {
        try {
            take(*read());
        } catch (const util::Error& error) {
            if (error.kind() != util::Error::Kind::permanent) { // Most indexes lack most projects.
                throw;
            }
            failure = failure.value_or(error);
        }
    };
    for (const auto& index : indexes) {
        try_taking([&] { return read_page(page_on(index, project), source_of(index), scope.entry.access); });
    }
    for (const auto& url : places.find_links) {
        try_taking([&] {
            const std::scoped_lock lock(m_mutex);
            auto& page = m_flat_pages[{url.str(), scope.entry.access}];
            return page = page ? page : read_page(url, {}, scope.entry.access);
        });
    }
    for (const auto& folder : places.folders) {
        take(files_in_folder(folder, page_on(*places.index, project)));
    }
    if (files.empty() && failure) {
        throw util::Error(*failure);
    }
    return files;
}

std::optional<std::string> Catalog::newest_unbuilt(const Scope& scope, const Requirement& need) {
    std::vector<PinnedFile> files;
    try {
        files = files_of(scope, need.project);
    } catch (const util::Error& error) {
        if (error.kind() != util::Error::Kind::permanent) {
            throw;
        }
    }
    std::erase_if(files, [&](const PinnedFile& file) {
        const auto version = Version::parse(file.package->version);
        return !version || !version->satisfies(need.specifiers) || util::contains(file.package->version, "-");
    });
    const auto& target = scope.targets.at(0);
    const auto usable = usable_files(files, target);
    const auto chosen = choose_files(usable, target);
    return chosen.empty() || is_wheel(chosen[0]) ? std::nullopt
                                                 : std::optional(Filename::parse(chosen[0]).value().version);
}

std::vector<std::pair<PinnedFile, Targets>> Catalog::pick(const Release& release) {
    auto files = files_of(release, release.project);
    std::erase_if(files, [&](const PinnedFile& file) {
        return !is_same_version(release.version, file.package->version, !release.is_exact) ||
               (release.is_source_only && is_wheel(file.package->filename)) ||
               (!release.filename.empty() && file.package->filename != release.filename);
    });
    if (files.empty()) {
        throw util::Error(
            fmt::format("{} lists no such version{}",
                        address::redacted(page_on(release.places.index.value(), release.project)),
                        release.is_source_only ? " as a source distribution" : ""),
            "Check the pin.");
    }
    const auto usable = [&](const Target& target) { return usable_files(files, target); };
    if (!release.hashes.empty()) {
        const AllowedHashes allowed(release.hashes, release.entry.where);
        const auto listed = choose_for_each(usable, release.targets, Picker::index);
        const auto all = files;
        std::erase_if(files, [&](const PinnedFile& file) { return !allowed.may_match(file.pins); });
        const bool has_any = !choose_for_each(usable, release.targets, Picker::index).empty();
        for (const auto& file : all) {
            if (!has_any && (listed.empty() ? files.empty() : listed.contains(file.package->filename))) {
                throw allowed.mismatch(file.pins).about(file.package->filename);
            }
        }
        std::ranges::for_each(files, [&](PinnedFile& file) { file.check = allowed; });
    }
    if (!release.filename.empty()) {
        return {{files.front(), release.targets}};
    }
    auto chosen = choose_for_each(usable, release.targets, Picker::index);
    for (const auto& target : release.targets) {
        if ((chosen.empty() || !target.is_guess) && usable(target).empty()) {
            const auto needed = attribute_of(files.front(), k_requires_python);
            throw no_fitting_file(
                target, target.python.empty() || allows_python(needed, target.python) ? "" : needed);
        }
    }
    std::vector<std::pair<PinnedFile, Targets>> picked;
    for (auto& file : files) {
        if (const auto found = chosen.find(file.package->filename); found != chosen.end()) {
            picked.emplace_back(std::move(file), found->second);
            chosen.erase(found); // Of two files with one name, the earlier place's wins.
        }
    }
    return picked;
}

} // namespace mirror::ecosystems::pypi
