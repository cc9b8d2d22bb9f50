#pragma once

#include "mirror/net/http/blocking.hpp"
#include "mirror/net/s3/attempts.hpp"
#include "mirror/net/s3/keys.hpp"
#include "mirror/net/s3/location.hpp"
#include "mirror/net/s3/refusal.hpp"
#include "mirror/net/upstream/client.hpp"

namespace mirror::s3 {

struct Call {
    std::string method;
    /// Under the prefix; empty for the bucket itself.
    std::string key{};
    Query query{};
    http::Headers headers{};
    std::optional<std::string> body{};
    /// A body that is streamed. An Error from reading it is never retried.
    std::optional<util::FileSlice> content{};
    /// The name of the document that a success has, if it has one.
    std::string result{};
    /// The codes of the errors that are returned rather than thrown.
    util::Strings expected{};
    /// For a request that the server may work on for minutes.
    bool is_slow = false;
};

/// Fills the buffer from the start of `content`, or throws.
void read_exactly(const util::FileSlice& content, std::span<char> buffer);

/// Signs and sends the requests to one bucket. Safe to use from several threads.
class BucketClient : util::Immovable {
public:
    using BodyReader = std::function<http::Task<>(upstream::Response&)>;

    /// With no `client`, it uses the network.
    BucketClient(Location location, const util::Environment& environment, bool is_patient,
                 std::shared_ptr<upstream::Client> client = {});

    /// Sends the call until it succeeds, or it is time to give up.
    Answer ask(const Call& call, const std::stop_token& stop);
    /// Sends it once. The body of a success goes to any `reader`.
    Answer attempt(const Call& call, Attempts& attempts, const BodyReader& reader = {});
    Pace pace_of(std::string_view method) const;

    const Location& location() const { return m_location; }
    /// "s3://NAME/PREFIX at ENDPOINT".
    const std::string& name() const { return m_name; }

private:
    upstream::Request prepare(const Call& call, const Keys& keys, const Attempts& attempts) const;
    Answer exchange(const upstream::Request& request, const Attempts& attempts, const BodyReader& reader);
    util::Error unreachable(const util::Error& cause) const;

    Location m_location;
    Settings m_settings;
    KeySource m_keys;
    bool m_is_patient;
    std::string m_name;
    std::shared_ptr<upstream::Client> m_client;
    http::BlockingRunner m_runner;
};

} // namespace mirror::s3
