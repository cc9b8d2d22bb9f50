#pragma once

#include "mirror/git/view.hpp"

#include <list>
#include <mutex>

namespace mirror::serve {

/// Files that hold what git has answered, up to a limit, beyond which the least recently used go. An answer
/// belongs to one view, which never changes, so none can be out of date. Safe to use from several threads.
class PackCache {
public:
    using View = std::shared_ptr<const git::View>;

    void set_limit(std::uint64_t bytes);
    std::uint64_t limit();

    std::optional<util::File> find(const View& view, const std::string& key);
    /// Takes over the file.
    void put(const View& view, const std::string& key, const util::Path& file);

private:
    struct Answer {
        std::string key;
        std::weak_ptr<const git::View> view;
        util::Path file;
        std::uint64_t cost;
    };

    using Answers = std::list<Answer>;

    void discard(Answers::iterator answer);
    void shrink();

    std::mutex m_mutex;
    std::uint64_t m_limit = 0;
    std::uint64_t m_size = 0;
    /// The most recently used first.
    Answers m_answers;
    std::map<std::string, Answers::iterator> m_by_key;
};

} // namespace mirror::serve
