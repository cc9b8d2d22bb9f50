#include "mirror/report/purl.hpp"

#include "mirror/address/forge.hpp"
#include "mirror/util/utf8.hpp"

#include <fmt/core.h>

namespace mirror::report {
namespace {

using Found = std::optional<Purl>;

/// A URL's path, unescaped.
struct Path {
    explicit Path(const util::Url& url) {
        for (const auto segment : util::split(url.path, '/')) {
            if (!segment.empty()) {
                segments.push_back(util::percent_decode(segment));
            }
        }
    }

    /// Counts from the file's name, which is 0. Empty beyond the start.
    std::string_view from_end(std::size_t steps) const {
        return steps < segments.size() ? segments[segments.size() - 1 - steps] : std::string_view();
    }

    util::Strings segments;
};

bool is_version(std::string_view text) {
    return !text.empty() && util::is_digit(text[0]);
}

util::Halves cut_at_last(std::string_view text, char separator) {
    const auto at = text.rfind(separator);
    return at == std::string_view::npos ? util::Halves{text, {}, false}
                                        : util::Halves{text.substr(0, at), text.substr(at + 1), true};
}

/// VENDOR/pool/.../NAME_VERSION_ARCH.deb
Found as_deb(const Path& path, const std::string& host) {
    const auto stem = cut_at_last(path.from_end(0), '.');
    const auto parts = util::split(stem.before, '_');
    if ((stem.after != "deb" && stem.after != "udeb" && stem.after != "ddeb") || parts.size() != 3 ||
        !is_version(parts[1])) {
        return std::nullopt;
    }
    // The type needs a vendor. Anyone else's repository is known only by its site.
    auto vendor = host;
    for (std::size_t i = 1; i < path.segments.size(); ++i) {
        const auto archive = util::cut(path.segments[i - 1], "-").before;
        if (path.segments[i] == "pool" && (archive == "debian" || archive == "ubuntu")) {
            vendor = archive;
        }
    }
    return Purl{
        "deb", vendor, util::to_lower(parts[0]), std::string(parts[1]), {{"arch", std::string(parts[2])}}};
}

/// CHANNEL/SUBDIR/NAME-VERSION-BUILD.conda
Found as_conda(const Path& path) {
    auto stem = path.from_end(0);
    const std::string type = util::consume_suffix(stem, ".conda")     ? "conda"
                             : util::consume_suffix(stem, ".tar.bz2") ? "tar.bz2"
                                                                      : "";
    const std::string subdir(path.from_end(1));
    const auto system = util::cut(subdir, "-");
    const auto build = cut_at_last(stem, '-');
    const auto version = cut_at_last(build.before, '-');
    if (type.empty() || !version.found ||
        (subdir != "noarch" && !(system.found && util::has({"linux", "osx", "win"}, system.before)))) {
        return std::nullopt;
    }
    return Purl{"conda",
                {},
                std::string(version.before),
                std::string(version.after),
                {{"build", std::string(build.after)},
                 {"channel", std::string(path.from_end(2))},
                 {"subdir", subdir},
                 {"type", type}}};
}

/// Nothing marks where a repository's own path ends and the group begins, so this goes by custom.
std::string maven_group(util::Strings folders) {
    const auto among = [&](const util::Strings& names) {
        return std::find_first_of(folders.begin(), folders.end(), names.begin(), names.end());
    };
    auto start = among({"org", "com", "io", "net", "edu", "dev", "androidx", "javax", "jakarta"});
    if (const auto root = among({"maven2", "m2"}); root < start) {
        start = root + 1;
    } else if (const auto hosted = among({"repository", "repositories", "artifactory", "groups"});
               start - hosted > 1) {
        start = hosted + 2;
    } else if (start == folders.end()) {
        const auto named = among({"maven", "repo", "releases", "snapshots"});
        start = named == folders.end() ? folders.begin() : named + 1;
    }
    return util::join({start, folders.end()}, ".");
}

/// GROUP.../ARTIFACT/VERSION/ARTIFACT-VERSION[-CLASSIFIER].TYPE
Found as_maven(const Path& path) {
    const auto type = cut_at_last(path.from_end(0), '.');
    const std::string name(path.from_end(2));
    const std::string version(path.from_end(1));
    auto classifier = type.before;
    if (path.segments.size() < 4 || !util::has({"jar", "pom", "war", "ear", "aar", "module"}, type.after) ||
        !util::consume_prefix(classifier, fmt::format("{}-{}", name, version)) ||
        !(classifier.empty() || util::consume_prefix(classifier, "-"))) {
        return std::nullopt;
    }
    const auto group = maven_group({path.segments.begin(), path.segments.end() - 3});
    if (group.empty()) {
        return std::nullopt;
    }
    return Purl{"maven",
                group,
                name,
                version,
                {{"classifier", std::string(classifier)},
                 {"type", std::string(type.after == "jar" ? "" : type.after)}}};
}

/// [@SCOPE/]NAME/-/NAME-VERSION.tgz
Found as_npm(const Path& path) {
    const auto whole = util::cut(path.from_end(2), "/"); // Some clients escape the slash after a scope.
    const std::string name(whole.found ? whole.after : whole.before);
    const auto scope = whole.found ? whole.before : path.from_end(3);
    auto version = path.from_end(0);
    if (path.from_end(1) != "-" || !util::consume_prefix(version, name + '-') ||
        !util::consume_suffix(version, ".tgz") || !is_version(version)) {
        return std::nullopt;
    }
    return Purl{"npm", std::string(scope.starts_with('@') ? scope : ""), name, std::string(version)};
}

/// crates/NAME/VERSION/download, or NAME-VERSION.crate
Found as_cargo(const Path& path) {
    if (path.from_end(0) == "download" && path.from_end(3) == "crates" && is_version(path.from_end(1))) {
        return Purl{"cargo", {}, std::string(path.from_end(2)), std::string(path.from_end(1))};
    }
    auto stem = path.from_end(0);
    const auto name = cut_at_last(util::cut(stem, ".").before, '-'); // A crate's name has no dot.
    if (!util::consume_suffix(stem, ".crate") || !name.found || !is_version(name.after)) {
        return std::nullopt;
    }
    return Purl{"cargo", {}, std::string(name.before), std::string(stem.substr(name.before.size() + 1))};
}

/// OWNER/MODEL/resolve/REVISION/FILE. The type is not for data sets, and takes no version but a commit.
Found as_huggingface(const Path& path, const model::File& file) {
    auto parts = path.segments;
    if (parts.size() > 5 && parts[0] == "api" && parts[1] == "resolve-cache" && parts[2] == "models") {
        parts = {parts[3], parts[4], "resolve", parts[5],
                 parts.back()}; // Where the hub redirects small files.
    }
    if (parts.size() < 5 || parts[2] != "resolve" || parts[0] == "datasets" || parts[0] == "spaces") {
        return std::nullopt;
    }
    auto commit = util::to_lower(parts[3]);
    for (const auto& [name, value] : file.headers) {
        if (util::equal_ignoring_case(name, "X-Repo-Commit")) {
            commit = util::to_lower(value);
        }
    }
    return Purl{"huggingface", parts[0], parts[1], git::is_object_id(commit) ? commit : ""};
}

Found as_github(const address::RepositoryUrl& repository, const std::string& version) {
    const auto key = repository.key();
    const auto parts = util::split(key, '/');
    if (parts.size() != 3 || parts[0] != "github.com") {
        return std::nullopt;
    }
    return Purl{"github", std::string(parts[1]), std::string(parts[2]), version};
}

Found as_github_archive(const util::Url& url) {
    const auto archive = address::ForgeArchive::parse(url);
    if (!archive) {
        return std::nullopt;
    }
    std::string_view ref = archive->ref;
    util::consume_prefix(ref, git::k_tag_prefix);
    util::consume_prefix(ref, git::k_branch_prefix);
    return as_github(archive->repository, std::string(ref));
}

Found as_pypi(const model::File& file) {
    const auto name = file.python ? pypi::Filename::parse(file.python->filename) : std::nullopt;
    if (!name) {
        return std::nullopt;
    }
    return Purl{
        "pypi", {}, name->project, util::to_lower(name->version), {{"file_name", file.python->filename}}};
}

std::string encoded(std::string_view text) {
    return util::replace_all(util::percent_encode(util::as_valid_utf8(text)), "%3A", ":");
}

} // namespace

std::string Purl::str() const {
    auto text = fmt::format("pkg:{}/{}{}{}{}{}", type, encoded(group), group.empty() ? "" : "/",
                            encoded(name), version.empty() ? "" : "@", encoded(version));
    for (char separator = '?'; const auto& [key, value] : qualifiers) {
        if (!value.empty()) {
            text += fmt::format("{}{}={}", separator, key, encoded(value));
            separator = '&';
        }
    }
    return text;
}

Purl purl_of(const model::File& file) {
    const auto url = util::Url::parse(file.urls.at(0)).value();
    const Path path(url);
    for (const auto& found : {as_conda(path), as_pypi(file), as_github_archive(url), as_deb(path, url.host),
                              as_maven(path), as_npm(path), as_cargo(path), as_huggingface(path, file)}) {
        if (found && !found->name.empty()) {
            return *found;
        }
    }
    const auto name = util::replace_all(path.from_end(0), "/", "-");
    return {"generic",
            {},
            name.empty() ? url.host : name,
            {},
            {{"checksum", "sha256:" + file.sha256}, {"download_url", url.str()}}};
}

Purl purl_of(const model::Repository& repository, const std::string& commit) {
    const auto url = address::RepositoryUrl::parse(repository.urls.at(0)).value();
    const auto name = url.name();
    return as_github(url, commit)
        .value_or(Purl{"generic",
                       {},
                       name.empty() ? "repository" : name,
                       commit,
                       {{"vcs_url", fmt::format("git+{}@{}", with_scheme(url.str()), commit)}}});
}

std::string with_scheme(const std::string& repository) {
    const auto scp = util::cut(repository, ":");
    const auto url = util::Url::parse(
        util::contains(repository, "://") ? repository : fmt::format("ssh://{}/{}", scp.before, scp.after));
    return url ? url->str() : repository;
}

} // namespace mirror::report
