#pragma once

#include "file_getter.hpp"

#include <set>

namespace mirror::pack {

/// The steps in which warming a cache differs from a pack. Safe to use from several threads.
class Warmer {
public:
    /// As `get_file`, but it keeps no bytes.
    model::File fetch_file(Context& context, const WantedFile& wanted, std::uint64_t expected);
    /// Takes the answer for an index page that the pack has read.
    void note_page(Context& context, const util::Url& url, const http::Response& response);

    /// Has the daemon copy a repository, without any objects coming here. A shallow fetch would not. Returns
    /// why the daemon lacks any of these ids; empty if it has them.
    std::string have_copied(Context& context, const address::RepositoryUrl& url, model::Access access,
                            const util::Strings& ids);
    /// Notes whether the daemon can serve all of this by itself.
    void check_repository(Context& context, const model::Repository& repository, model::Access access);

    /// Call it when all else has ended.
    std::map<std::string, std::string> take_not_kept() { return std::move(m_not_kept); }

private:
    model::File fetch_from(Context& context, const WantedFile& wanted, const util::Url& source,
                           util::Activity& activity);
    void fetch_index_page(Context& context, const WantedFile& wanted);
    void warn_if_stale(Context& context, const util::Url& url, const http::Response& response);
    /// An empty `reason` says that it is kept.
    void note(const std::string& url, std::string reason);

    std::mutex m_mutex;
    std::set<std::string> m_pages;
    std::set<std::string> m_failing_hosts;
    std::map<std::string, std::string> m_not_kept;
};

} // namespace mirror::pack
