#pragma once

#include "mirror/net/upstream/blocking_client.hpp"
#include "segments.hpp"
#include "trailing_hasher.hpp"

namespace mirror::upstream {

/// A file that is being downloaded. The caller keeps the state that the next run needs to resume it.
class PartialFile {
public:
    PartialFile(const FileDownload& wanted, util::Retrier& retrier);

    /// True if an earlier run finished it, and pins will show whether it is still right.
    bool is_done() const;
    /// Gets the rest, or all of it where that cannot be had. Throws unless the file is then whole.
    http::Task<> attempt(const Download& download, const FetchOptions& options);
    Downloaded finish();

private:
    struct State {
        Downloaded result;
        std::optional<std::uint64_t> total;
        bool is_complete = false;
        /// Set while it comes in segments, when the file's size does not show what is missing.
        std::vector<util::ByteRange> gaps{};
    };

    bool matches_pins() const;
    void load_state();
    void save_state(const State& state) const;
    /// The head of the response that began the download, as far as resuming needs it.
    http::Response first_head() const;
    void note_response(const Fetched& fetched);
    http::Task<> receive(const Download& download, const FetchOptions& options);
    http::Task<bool> fill_gaps(const Download& download, const FetchOptions& options,
                               std::unique_ptr<Response> open);
    void save_synced(const State& state);
    void make_room();
    void truncate(std::uint64_t size);
    http::Task<Fetched> open(const Download& download, const FetchOptions& options);
    void start_over(const Fetched& fetched, const FetchOptions& options);
    void write(std::uint64_t offset, std::string_view bytes);

    const FileDownload& m_wanted;
    util::Retrier& m_retrier;
    util::File m_file;
    /// How many of its bytes are here.
    std::uint64_t m_size;
    std::uint64_t m_furthest = 0;
    std::optional<State> m_state;
    bool m_may_split;
    /// Only for a large file.
    std::optional<TrailingHasher> m_hasher;
};

} // namespace mirror::upstream
