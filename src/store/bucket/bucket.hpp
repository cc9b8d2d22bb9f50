#pragma once

#include "mirror/store/storage/storage.hpp"
#include "mirror/util/jobs.hpp"

#include <atomic>
#include <mutex>

namespace mirror::bucket {

using store::Object;

/// How many requests for small objects to make at once.
constexpr std::size_t k_requests_at_once = 16;

/// A storage that mirror keeps snapshots and a cache in, as docs/formats.md specifies. Its functions are the
/// Storage's, but a failure of the storage has the cause `unavailable`. Safe to use from several threads.
class Bucket {
public:
    Bucket(std::string url, std::unique_ptr<store::Storage> storage)
        : m_url(std::move(url)), m_storage(std::move(storage)) {}

    const std::string& url() const { return m_url; }

    /// Throws unless the bucket answers, and is in a format that this program reads. If it throws, so does
    /// every other call, at once, until it has passed again.
    void probe();
    bool is_up() const { return m_is_up; }
    std::optional<util::Error> outage() const;
    /// False if nothing had been written to the bucket at the last probe.
    bool is_in_use() const { return m_has_format; }
    /// From now on, it is an outage if the bucket looks unused, as an unmounted share does.
    void expect_in_use() { m_has_format = true; }
    /// Ends every `get`, now and later.
    void stop_streams() { m_stop_streams.request_stop(); }
    /// The same for every call.
    void stop() {
        stop_streams();
        m_stop.request_stop();
    }

    bool get(const std::string& key, util::ByteRange range, const util::Sink& sink) {
        return get(key, range, sink, m_stop_streams.get_token());
    }
    void put(const std::string& key, const util::FileSlice& content);
    std::optional<Object> stat(const std::string& key);
    std::vector<Object> list(const std::string& folder);
    void remove(const std::string& key) { remove(key, m_stop.get_token()); }
    void remove(const std::string& key, const std::stop_token& stop);
    void abort_puts(http::Time before);

    /// These two are for small objects.
    std::optional<std::string> read(const std::string& key);
    void write(const std::string& key, std::string text);

    std::uint64_t bytes_read() const { return m_bytes_read; }

private:
    template <typename Call>
    auto checked(const Call& call);
    bool get(const std::string& key, util::ByteRange range, const util::Sink& sink,
             const std::stop_token& stop);

    std::string m_url;
    std::unique_ptr<store::Storage> m_storage;
    std::stop_source m_stop;
    std::stop_source m_stop_streams;
    std::atomic<bool> m_is_up = true;
    std::atomic<bool> m_has_format = false;
    std::atomic<std::uint64_t> m_bytes_read = 0;
    mutable std::mutex m_mutex;
    std::optional<util::Error> m_outage;
};

/// What follows the last slash.
inline std::string name_in(const std::string& key) {
    return key.substr(key.rfind('/') + 1);
}

/// Calls `work` for each item, several at a time.
template <typename Items, typename Work>
void for_each_at_once(Items& items, const Work& work) {
    util::Jobs(k_requests_at_once).for_each(items.size(), [&](std::size_t i) { work(items[i]); });
}

} // namespace mirror::bucket
