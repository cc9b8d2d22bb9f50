#pragma once

#include "mirror/http/message.hpp"
#include "mirror/proxy/route.hpp"
#include "mirror/store/misses.hpp"
#include "mirror/util/process.hpp"

#include <variant>

namespace mirror::proxy {

/// How a request ended.
enum class Outcome {
    hit,
    miss,
    probe,   ///< Not held, but the client asks as a matter of routine and does without.
    page,    ///< One of the daemon's own pages.
    refused, ///< The client's fault.
    error,   ///< The daemon's or the store's.
};

std::string_view to_string(Outcome outcome);

struct FileBody {
    util::File file;
    std::uint64_t offset;
    std::uint64_t length;
};

/// What a running program writes.
struct ProgramBody {
    ProgramBody(const util::Command& command, std::string_view input);

    std::string prefix;
    /// What the program needs, kept for as long as it runs.
    std::shared_ptr<const void> resources;
    util::File errors = util::File::in_memory();
    std::optional<util::Process> process;
    /// Closed before the process is ended, so that it cannot be stuck writing.
    util::File output;
};

struct Reply {
    Outcome outcome = Outcome::error;
    http::Response response;
    std::variant<std::string, FileBody, std::unique_ptr<ProgramBody>> body;
    std::vector<store::Miss> misses{};
};

/// A request with all that answering it takes.
struct Query {
    const http::Request& request;
    Route route;
    std::string body;
};

Reply text_reply(Outcome outcome, int status, std::string text,
                 std::string_view type = "text/plain; charset=utf-8");

bool is_reading(const http::Request& request);
/// For any other method.
Reply read_only_reply();

/// 404 Not In Mirror, with the cause and the remedy wherever some client shows them.
Reply miss_reply(const Query& query, store::Miss miss);
std::string miss_message(const store::Miss& miss);

} // namespace mirror::proxy
