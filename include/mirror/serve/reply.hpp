#pragma once

#include "mirror/model/miss.hpp"
#include "mirror/net/http/range.hpp"
#include "mirror/net/http/writer.hpp"
#include "mirror/serve/access_record.hpp"
#include "mirror/serve/route.hpp"
#include "mirror/store/cache_entry.hpp"
#include "mirror/store/content.hpp"

#include <variant>

namespace mirror::serve {

/// A body that is still arriving.
class StreamedBody {
public:
    virtual ~StreamedBody() = default;

    virtual std::optional<std::uint64_t> length() const = 0;
    virtual http::Task<> send(http::BodyWriter& writer) = 0;
};

/// Where in the store a reply came from.
struct Stored {
    store::Stamp stamp;
    /// Empty unless it is from the cache.
    std::string cache_entry;
    store::Revision revision{};
    /// When the reply's Age was 0, if it has one that grows.
    std::optional<http::Time> born{};
    /// From then on, upstream must be asked.
    http::Time expiry = std::numeric_limits<http::Time>::max();
    bool is_recorded = false;
    bool is_pinned = false;
    /// It is part of a model or an image, or was found by a hub's name for it.
    bool is_from_hub = false;
    /// It was found by such a name, and a snapshot also has it under the request's own URL.
    bool is_at_url = false;
    std::string sha256{};
};

/// The parameters of Cache-Status for a copy that upstream has not confirmed.
constexpr const char* k_stale_status = "hit; detail=stale";

struct Reply {
    /// The limit of `read_body`.
    static constexpr std::uint64_t k_largest_read = 64ULL << 20U;

    Outcome outcome = Outcome::error;
    http::Response response;
    std::variant<std::string, util::FileSlice, std::unique_ptr<StreamedBody>> body;
    std::vector<model::Miss> misses{};
    /// The parameters of Cache-Status (RFC 9211); empty for what the outcome implies.
    std::string cache_status{};
    /// For the access log.
    std::string problem{};
    /// Set if the reply depends only on the request, the store and the time, so a ReplyTable may keep it.
    std::optional<Stored> made_from{};
    /// The reply shares a download that another request started.
    bool is_collapsed = false;
    /// An ecosystem wrote the body, and upstream did not.
    bool is_generated = false;
    /// A page that is polled, and so would flood the log.
    bool is_polled = false;
    /// How upstream failed, where the reply is not its own. See `upstream_failure_of`.
    std::string upstream_failure{};
    /// A hit for which upstream was asked, and answered.
    bool is_confirmed = false;

    /// Nothing if it is not known yet.
    std::optional<std::uint64_t> body_size() const;
    http::Task<> send_body(http::BodyWriter& writer) const;
    /// Waits for a small body. Throws upstream::Failure if it breaks off or is too large.
    http::Task<std::string> read_body() const;
};

/// A request, with its route and, once loaded, its body.
struct Query {
    const http::Request& request;
    Route route;
    std::string body;
    /// The client's login for the daemon, as a URL has it. Only for the daemon's own routes.
    std::string login{};
};

Reply text_reply(Outcome outcome, int status, std::string text,
                 std::string_view type = "text/plain; charset=utf-8");

/// Adds Cache-Status. For replies under the daemon's own host, also adds a sandbox and rewrites redirects.
void finish_headers(Reply& reply, const std::optional<Route>& route);

/// Applies the request's conditions and range to a response whose body has `size` bytes, and says which of
/// them to send. See http::Representation for `dates_are_ordered`.
http::Portion narrow(http::Response& response, const http::Request& request, std::uint64_t size,
                     bool dates_are_ordered = true);

bool is_reading(const http::Request& request);
/// True for a POST that only reads from a hub.
bool is_posted_question(const Query& query);
/// The reply to a method other than GET or HEAD.
Reply read_only_reply();
/// 403, for a URL that the operator's rules refuse.
Reply denied_reply(const util::Url& url, const std::string& reason);

/// 404 Not In Mirror. The cause is in a header and in the body, since clients differ in what they show.
Reply miss_reply(const Query& query, model::Miss miss);
std::string miss_message(const model::Miss& miss);

} // namespace mirror::serve
