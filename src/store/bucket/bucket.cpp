#include "bucket.hpp"

#include "mirror/store/formats.hpp"

#include <fmt/core.h>

namespace mirror::bucket {
namespace {

constexpr const char* k_format_key = "format";

util::FileSlice slice_of_text(std::string text) {
    return util::FileSlice::in_memory(std::make_shared<const std::string>(std::move(text)));
}

/// Leaves alone what the caller's own sink or content has thrown.
util::Error as_unavailable(const util::Error& error) {
    const bool is_own =
        error.kind() == util::Error::Kind::local || error.cause() == util::Error::Cause::damaged;
    return is_own ? error
                  : util::Error(error.what(), error.remedy(), error.kind(), util::Error::Cause::unavailable);
}

void require_known_format(const std::string& url, const std::string& text) {
    const auto words = util::words(text);
    const auto format = util::parse_number(words.empty() ? "" : words.back());
    if (!format) {
        throw util::Error(
            fmt::format("{} is not mirror's: its object \"{}\" names no format", url, k_format_key),
            "Choose a prefix that nothing else uses.");
    }
    if (*format > store::k_bucket_format) {
        throw util::Error(
            fmt::format("the bucket {} is in a newer format, {}, and this mirror reads format {}", url,
                        *format, store::k_bucket_format),
            "Use a newer mirror.");
    }
}

} // namespace

void Bucket::probe() {
    constexpr util::ByteRange k_start = {0, 100};
    try {
        const bool was_in_use = m_has_format;
        std::string text;
        const bool is_found = m_storage->get(
            k_format_key, k_start, [&](std::string_view bytes) { text += bytes; }, m_stop.get_token());
        if (is_found) {
            require_known_format(m_url, text);
            m_has_format = true;
        } else if (was_in_use) {
            throw util::Error(
                fmt::format("the bucket {} was in use, and has lost its object \"{}\"", m_url, k_format_key),
                "Restore or mount it. If it was emptied on purpose, import into it, or stop the daemon "
                "and delete buckets/ in its store.",
                util::Error::Kind::transient);
        }
        m_is_up = true;
    } catch (const util::Error& error) {
        if (util::is_shortage(error)) {
            throw;
        }
        const std::scoped_lock lock(m_mutex);
        m_outage.emplace(error.what(), error.remedy(), error.kind(), util::Error::Cause::unavailable);
        m_is_up = false;
        throw m_outage->unshared();
    }
}

std::optional<util::Error> Bucket::outage() const {
    const std::scoped_lock lock(m_mutex);
    return m_is_up ? std::nullopt : std::optional(m_outage.value().unshared());
}

template <typename Call>
auto Bucket::checked(const Call& call) {
    if (const auto error = outage()) {
        throw util::Error(*error);
    }
    try {
        return call();
    } catch (const util::Error& error) {
        throw as_unavailable(error);
    }
}

bool Bucket::get(const std::string& key, util::ByteRange range, const util::Sink& sink,
                 const std::stop_token& stop) {
    const util::Sink counting = [&](std::string_view bytes) {
        m_bytes_read += bytes.size();
        sink(bytes);
    };
    return checked([&] { return m_storage->get(key, range, counting, stop); });
}

void Bucket::put(const std::string& key, const util::FileSlice& content) {
    checked([&] {
        if (!m_has_format) {
            m_storage->put(k_format_key,
                           slice_of_text(fmt::format("mirror bucket {}\n", store::k_bucket_format)),
                           m_stop.get_token());
            m_has_format = true;
        }
        m_storage->put(key, content, m_stop.get_token());
    });
}

std::optional<Object> Bucket::stat(const std::string& key) {
    return checked([&] { return m_storage->stat(key, m_stop.get_token()); });
}

std::vector<Object> Bucket::list(const std::string& folder) {
    return checked([&] { return m_storage->list(folder, m_stop.get_token()); });
}

void Bucket::remove(const std::string& key, const std::stop_token& stop) {
    checked([&] { m_storage->remove(key, stop); });
}

void Bucket::abort_puts(http::Time before) {
    checked([&] { m_storage->abort_puts(before); });
}

std::optional<std::string> Bucket::read(const std::string& key) {
    std::string text;
    const bool is_found = get(
        key, store::Storage::k_whole, [&](std::string_view bytes) { text += bytes; }, m_stop.get_token());
    return is_found ? std::optional(std::move(text)) : std::nullopt;
}

void Bucket::write(const std::string& key, std::string text) {
    put(key, slice_of_text(std::move(text)));
}

} // namespace mirror::bucket
