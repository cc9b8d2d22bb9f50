#pragma once

#include "mirror/model/miss.hpp"
#include "mirror/net/http/range.hpp"
#include "mirror/net/http/writer.hpp"
#include "mirror/serve/access_record.hpp"
#include "mirror/serve/route.hpp"
#include "mirror/store/content.hpp"

#include <variant>

namespace mirror::serve {

/// A body that is still arriving.
class StreamedBody {
public:
    virtual ~StreamedBody() = default;

    /// Nothing if it is not known.
    virtual std::optional<std::uint64_t> length() const = 0;
    virtual http::Task<> send(http::Writer& writer) = 0;
};

/// Where in the store a reply came from.
struct Stored {
    store::Stamp stamp;
    /// Empty unless it is from the cache.
    std::string cache_entry;
    /// It stays usable for as long as a recent reply is kept, and not just for this second.
    bool is_lasting = true;
};

struct Reply {
    Outcome outcome = Outcome::error;
    http::Response response;
    std::variant<std::string, util::FileSlice, std::unique_ptr<StreamedBody>> body;
    std::vector<model::Miss> misses{};
    /// The parameters of Cache-Status (RFC 9211); empty for what the outcome implies.
    std::string cache_status{};
    /// For the access log.
    std::string problem{};
    /// Set if nothing but the request, the store and the clock went into it.
    std::optional<Stored> made_from{};
    /// It shares the download that another request began.
    bool is_collapsed = false;
    /// A page that is polled, and so would flood the log.
    bool is_polled = false;
};

/// A request with all that answering it takes.
struct Query {
    const http::Request& request;
    Route route;
    std::string body;
};

Reply text_reply(Outcome outcome, int status, std::string text,
                 std::string_view type = "text/plain; charset=utf-8");

/// Adds the headers that every reply has, and fits those of a mirrored site to the route.
void finish_headers(Reply& reply, const std::optional<Route>& route);

/// Applies the request's conditions and range to a response whose body has `size` bytes, and says which of
/// them to send. See http::Representation for `dates_are_ordered`.
http::Portion narrow(http::Response& response, const http::Request& request, std::uint64_t size,
                     bool dates_are_ordered = true);

bool is_reading(const http::Request& request);
/// For any other method.
Reply read_only_reply();

/// 404 Not In Mirror, with the cause and the remedy wherever some client shows them.
Reply miss_reply(const Query& query, model::Miss miss);
std::string miss_message(const model::Miss& miss);

} // namespace mirror::serve
