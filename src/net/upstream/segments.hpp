#pragma once

#include "mirror/net/http/event.hpp"
#include "mirror/net/upstream/download.hpp"
#include "mirror/util/chunks.hpp"

#include <set>

namespace mirror::upstream {

/// Fetches the gaps in a file over several connections, a segment at a time and roughly in order. All of them
/// run on the caller's thread.
class Segments : util::Immovable {
public:
    /// A smaller file is not worth a second connection.
    static constexpr std::uint64_t k_smallest_file = 16ULL << 20U;

    struct Hooks {
        /// Gets each response before its body. It throws to refuse one.
        std::function<void(const Fetched&)> on_response;
        std::function<void(std::uint64_t offset, std::string_view bytes)> on_bytes;
        /// Called now and then while the download goes on.
        std::function<void()> on_tick;
    };

    /// `first` is the head of the response that began the download, with the whole file's size.
    Segments(const Download& download, http::Response first, const std::vector<util::ByteRange>& gaps,
             Hooks hooks);

    /// `open` may be a response that goes from the first gap to the end of the file. Returns false if the
    /// server no longer gives ranges of this file, and throws if the gaps stay for another reason.
    http::Task<bool> run(std::unique_ptr<Response> open, std::size_t connections);

    std::vector<util::ByteRange> gaps() const;
    /// Where the first gap starts, or the file ends.
    std::uint64_t whole_prefix();

private:
    struct Segment {
        util::ByteRange rest;
        /// The number of the connection that has asked for it, if any.
        std::optional<std::size_t> owner{};
    };

    http::Task<> keep_fetching(std::size_t connection, std::unique_ptr<Response> open);
    Segment* next_for(std::size_t connection);
    http::Task<> follow(Response& open, std::size_t connection);
    http::Task<bool> fetch_segment(Segment& segment, std::size_t connection);
    /// Takes as much of `bytes` as the segment has room for.
    void fill(Segment& segment, std::string_view& bytes);

    const Download& m_download;
    http::Response m_first;
    Hooks m_hooks;
    std::vector<Segment> m_segments;
    /// Those before it are whole.
    std::size_t m_first_open = 0;
    std::size_t m_running = 0;
    /// The connections that wait for the head of a response.
    std::set<std::size_t> m_asking;
    /// Those that have had one.
    std::set<std::size_t> m_answered;
    http::Event m_ended;
    bool m_is_cancelled = false;
    bool m_has_ranges = false;
    bool m_is_refused = false;
    /// The failure is one that other connections would meet too, or that spoils what they fetch.
    bool m_is_stopped = false;
    std::exception_ptr m_failure;
};

} // namespace mirror::upstream
