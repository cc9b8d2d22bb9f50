#include "server_option.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/net/upstream/blocking_client.hpp"
#include "mirror/util/error.hpp"
#include "mirror/util/text.hpp"

#include <fmt/core.h>

namespace mirror::tool {

util::Url parse_server(const std::string& text) {
    const auto server = util::Url::parse(util::contains(text, "://") ? text : "http://" + text);
    if (!server || server->scheme != "http") {
        throw util::Error(fmt::format("\"{}\" is not a daemon's address", address::redact_text(text)),
                          "Write it as http://HOST:3143.", util::Error::Kind::usage);
    }
    return *server;
}

std::string read_page(const util::Url& url, std::size_t limit) {
    return upstream::BlockingClient(util::Environment()).read({"GET", url}, {}, limit).text;
}

} // namespace mirror::tool
