#include "segments.hpp"

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/this_coro.hpp>

namespace mirror::upstream {

Segments::Segments(const Download& download, http::Response first, const std::vector<util::ByteRange>& gaps,
                   Hooks hooks)
    : m_download(download), m_first(std::move(first)), m_hooks(std::move(hooks)) {
    // Each segment costs a request, which hubs count. The hashing waits for the first that is unfinished.
    const auto size = std::clamp<std::uint64_t>(m_first.body_size.value() / 16, 4ULL << 20U, 256ULL << 20U);
    for (const auto& gap : gaps) {
        for (auto offset = gap.offset; offset < gap.end(); offset += size) {
            m_segments.push_back({{offset, std::min(size, gap.end() - offset)}});
        }
    }
}

std::vector<util::ByteRange> Segments::gaps() const {
    std::vector<util::ByteRange> gaps;
    for (const auto& segment : m_segments) {
        if (segment.rest.length > 0) {
            util::append_range(gaps, segment.rest);
        }
    }
    return gaps;
}

std::uint64_t Segments::whole_prefix() {
    while (m_first_open < m_segments.size() && m_segments[m_first_open].rest.length == 0) {
        ++m_first_open;
    }
    return m_first_open < m_segments.size() ? m_segments[m_first_open].rest.offset
                                            : m_first.body_size.value();
}

http::Task<bool> Segments::run(std::unique_ptr<Response> open, std::size_t connections) {
    constexpr std::chrono::milliseconds k_tick{100};
    const auto executor = co_await http::asio::this_coro::executor;
    if (open) {
        m_segments.at(0).owner = 0;
        m_answered.insert(0);
    }
    std::vector<http::asio::cancellation_signal> signals(connections);
    const auto on_end = [this](const std::exception_ptr&) {
        --m_running;
        m_ended.notify();
    };
    for (m_running = 0; m_running < connections; ++m_running) {
        http::asio::co_spawn(executor, keep_fetching(m_running, std::exchange(open, nullptr)),
                             http::asio::bind_cancellation_slot(signals[m_running].slot(), on_end));
    }
    for (auto seen = m_ended.count(); m_running > 0; seen = m_ended.count()) {
        co_await m_ended.wait(seen, k_tick);
        m_hooks.on_tick();
        // A server that takes one connection at a time would leave the others waiting.
        if (m_ended.count() == seen && !m_is_stopped && gaps().empty()) {
            m_is_cancelled = true;
            for (const auto connection : m_asking) {
                signals[connection].emit(http::asio::cancellation_type::terminal);
            }
        }
    }
    if (m_is_stopped || (!gaps().empty() && !m_is_refused)) {
        std::rethrow_exception(m_failure);
    }
    co_return gaps().empty();
}

/// A connection that fails leaves its segment to the others, since a server may allow only a few.
http::Task<> Segments::keep_fetching(std::size_t connection, std::unique_ptr<Response> open) {
    const auto stop = [this] {
        m_failure = std::current_exception();
        m_is_stopped = true;
    };
    try {
        if (open) {
            co_await follow(*open, connection);
            open.reset();
        }
        for (bool more = true; more && !m_is_stopped;) {
            auto* next = next_for(connection);
            if (next == nullptr) {
                break;
            }
            more = co_await fetch_segment(*next, connection);
        }
    } catch (const Download::Overrun&) {
        stop();
    } catch (const util::Error& error) {
        if (error.kind() == util::Error::Kind::local) {
            stop();
        } else if (!m_is_stopped) {
            m_failure = std::current_exception();
        }
    } catch (const std::exception&) {
        if (!m_is_cancelled) {
            stop();
        }
    }
    m_asking.erase(connection);
    for (auto& segment : m_segments) {
        if (segment.owner == connection) {
            segment.owner.reset();
        }
    }
}

/// A free one, or else that of a connection which the server has not answered yet, and may never.
Segments::Segment* Segments::next_for(std::size_t connection) {
    Segment* waiting = nullptr;
    for (auto& segment : m_segments) {
        if (segment.rest.length > 0 && !segment.owner) {
            return &segment;
        }
        if (segment.rest.length > 0 && m_answered.contains(connection) &&
            !m_answered.contains(*segment.owner)) {
            waiting = &segment;
        }
    }
    return waiting;
}

/// Goes on from one segment to the next until another connection is known to work.
http::Task<> Segments::follow(Response& open, std::size_t connection) {
    std::string_view bytes;
    for (auto& segment : m_segments) {
        if (segment.owner != connection && m_has_ranges) {
            co_return;
        }
        segment.owner = connection;
        while (segment.rest.length > 0 && !m_is_stopped) {
            if (bytes.empty()) {
                bytes = co_await open.read();
            }
            if (bytes.empty()) {
                throw Failure(502, "the server sent only part of the file");
            }
            fill(segment, bytes);
        }
    }
}

http::Task<bool> Segments::fetch_segment(Segment& segment, std::size_t connection) {
    segment.owner = connection;
    m_asking.insert(connection);
    const auto resumed = co_await m_download.resume(m_first, segment.rest.offset, segment.rest.end());
    m_asking.erase(connection);
    m_answered.insert(connection);
    m_hooks.on_response(resumed.fetched);
    if (!resumed.total) {
        m_is_refused = true;
        co_return false;
    }
    m_has_ranges = true;
    while (segment.owner == connection && !m_is_stopped) {
        auto bytes = co_await resumed.fetched.response->read();
        if (bytes.empty()) {
            break;
        }
        fill(segment, bytes);
    }
    if (segment.owner == connection) {
        segment.owner.reset();
    }
    co_return true;
}

void Segments::fill(Segment& segment, std::string_view& bytes) {
    const auto piece = bytes.substr(0, segment.rest.length);
    m_hooks.on_bytes(segment.rest.offset, piece);
    segment.rest = {segment.rest.offset + piece.size(), segment.rest.length - piece.size()};
    bytes.remove_prefix(piece.size());
}

} // namespace mirror::upstream
