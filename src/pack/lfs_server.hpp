#pragma once

#include "file_getter.hpp"
#include "mirror/git/tree.hpp"
#include "mirror/util/json.hpp"

#include <list>
#include <set>

namespace mirror::pack {

/// Asks one LFS server where its objects are. Servers limit the rate of batches, so each batch also asks for
/// the objects that come next. Several threads may call `locate`.
class LfsServer {
public:
    LfsServer(Context& context, util::Url endpoint, model::Access access);

    /// Announces an object that will be wanted after those announced so far.
    void expect(const git::LfsPointer& pointer);
    /// One attempt to get a link that has not expired. A second call means that the first link was refused.
    FileLocation locate(const git::LfsPointer& pointer);

private:
    using Clock = std::chrono::system_clock;

    /// The most that GitHub takes, and git-lfs's own default.
    static constexpr std::size_t k_largest_batch = 100;

    struct Answer {
        /// The object's part of the batch.
        util::json::object object;
        util::Url base;
        bool credentials;
        Clock::time_point expires;
        std::size_t batch;
    };

    bool has_fresh_answer(const std::string& oid) const;
    void ask_for(const git::LfsPointer& first);
    upstream::Document send(const util::json::array& objects);

    Context& m_context;
    util::Url m_url;
    model::Access m_access;
    std::mutex m_mutex;
    std::size_t m_batch_size = k_largest_batch;
    /// Set once the server has asked for a long wait.
    std::optional<util::Error> m_refusal;
    std::size_t m_batches = 0;
    std::set<std::string> m_expected;
    /// The expected objects that have had no link yet, in order.
    std::list<git::LfsPointer> m_waiting;
    std::map<std::string, Answer> m_answers;
    /// The batch that each object's last link came from.
    std::map<std::string, std::size_t> m_given;
};

} // namespace mirror::pack
