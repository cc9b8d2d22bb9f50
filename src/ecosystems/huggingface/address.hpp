#pragma once

#include "mirror/util/text.hpp"
#include "mirror/util/url.hpp"

// The URLs of the hub's API. Any host may have that API, at its root.
namespace mirror::ecosystems::huggingface {

constexpr const char* k_name = "huggingface";
constexpr const char* k_public_host = "huggingface.co";
constexpr const char* k_default_revision = "main";

/// A model, a data set or a space.
struct Repository {
    /// The repository whose page is at the start of `segments`, which it removes. Its id ends before any of
    /// the `actions`.
    static std::optional<Repository> take(const util::Url& url, util::Strings& segments,
                                          const util::Strings& actions);

    util::Url page() const;
    /// `rest` is escaped, and may have a query.
    util::Url api(std::string_view rest) const;
    util::Url info_url(const std::string& revision) const;
    util::Url tree_url(const std::string& commit) const;
    util::Url file_url(const std::string& commit, const std::string& path) const;

    // A repository has three kinds of package. An info's version is the revision that was asked for, and the
    // others' is a commit.
    std::string info_package() const;
    std::string tree_package(const std::string& commit) const { return info_package() + '@' + commit; }
    std::string file_package(const std::string& path) const { return info_package() + ':' + path; }

    bool is_model() const { return type == "models"; }

    /// Only the scheme, the host and the port count.
    util::Url site;
    /// "models", "datasets" or "spaces".
    std::string type;
    /// OWNER/NAME, or only NAME for the oldest.
    std::string id;
};

struct Address {
    enum class Action { info, tree, paths_info, refs, auth_check, file };

    static std::optional<Address> parse(const util::Url& url);

    Repository repository;
    Action action;
    std::string revision = k_default_revision;
    /// Of the file, or of the folder to list.
    std::string path{};
};

/// As HubApi::other_names.
std::vector<util::Url> names_of_url(const util::Url& url);

/// True for a revision or a path that can be stored and shown, and that leads nowhere else in a URL.
bool is_plain_path(std::string_view text);

/// Removes a revision from the start of `segments`. One such as refs/pr/1 may come with bare slashes.
std::string take_revision(util::Strings& segments);

/// False if a tree's query has a cursor, or anything else that could choose a later page.
bool is_first_page(std::string_view query);

/// True if a parameter of the query says so, in either case.
bool is_set(const util::Url& url, std::string_view parameter);

} // namespace mirror::ecosystems::huggingface
