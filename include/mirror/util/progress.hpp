#pragma once

#include "mirror/util/handle.hpp"
#include "mirror/util/text.hpp"

#include <cstdint>
#include <string>

namespace mirror::util {

/// Receives progress reports from long operations. Several threads call it at once.
class Progress : Immovable {
public:
    using Id = std::size_t;

    virtual ~Progress() = default;

    /// Announces transfers that belong together, for an overall total. `bytes` is their size, as far as
    /// known.
    virtual void expect(std::size_t /*transfers*/, std::uint64_t /*bytes*/) {}

    /// `expected` is set for one of those transfers, to what it added to `bytes`.
    virtual Id begin(const std::string& label, std::optional<std::uint64_t> expected) = 0;
    /// `total` is 0 where it is not known.
    virtual void advance(Id id, std::uint64_t bytes, std::uint64_t total) = 0;
    /// An empty `result` leaves no trace of the activity.
    virtual void end(Id id, const std::string& result) = 0;
    virtual void warn(const std::string& message) = 0;

    /// Gives the first few warnings, and counts the rest.
    void warn_briefly(const Strings& messages) {
        constexpr std::size_t k_most_shown = 10;
        for (std::size_t i = 0; i < std::min(messages.size(), k_most_shown); ++i) {
            warn(messages[i]);
        }
        if (messages.size() > k_most_shown) {
            warn("and " + std::to_string(messages.size() - k_most_shown) + " more of that kind");
        }
    }
};

/// One piece of work, shown for as long as this lives.
class Activity : Immovable {
public:
    Activity(Progress& progress, const std::string& label, std::optional<std::uint64_t> expected = {})
        : m_progress(progress), m_id(progress.begin(label, expected)) {}
    ~Activity() { m_progress.end(m_id, m_result); }

    void advance(std::uint64_t bytes, std::uint64_t total) { m_progress.advance(m_id, bytes, total); }
    void set_result(std::string result) { m_result = std::move(result); }

private:
    Progress& m_progress;
    Progress::Id m_id;
    std::string m_result;
};

} // namespace mirror::util
