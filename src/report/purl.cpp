#include "mirror/report/purl.hpp"

#include "mirror/address/forge.hpp"
#include "mirror/ecosystems/table.hpp"
#include "mirror/ecosystems/url_path.hpp"
#include "mirror/util/utf8.hpp"

#include <fmt/core.h>

namespace mirror::report {
namespace {

using Found = std::optional<Purl>;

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

} // namespace

Purl purl_of(const model::File& file) {
    const auto url = util::Url::parse(file.urls.at(0)).value();
    for (const auto& found : {ecosystems::purl_of(file), as_github_archive(url)}) {
        if (found && !found->name.empty()) {
            return *found;
        }
    }
    const auto name = util::replace_all(ecosystems::UrlPath(url).from_end(0), "/", "-");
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
