#include "mirror/net/http/endpoint.hpp"

#include "mirror/util/text.hpp"

#include <fmt/core.h>

namespace mirror::http {

std::optional<Endpoint> parse_endpoint(std::string_view text) {
    const auto colon = text.rfind(':');
    const auto port = util::parse_number(text.substr(colon + 1));
    auto host = text.substr(0, colon);
    if (util::consume_prefix(host, "[")) {
        util::consume_suffix(host, "]");
    }
    boost::system::error_code error;
    const auto address = asio::ip::make_address(host == "localhost" ? "127.0.0.1" : host, error);
    if (error || colon == std::string_view::npos || !port || *port > UINT16_MAX) {
        return std::nullopt;
    }
    return Endpoint(address, static_cast<std::uint16_t>(*port));
}

std::string to_string(const Endpoint& endpoint) {
    const auto address = endpoint.address().to_string();
    return endpoint.address().is_v6() ? fmt::format("[{}]:{}", address, endpoint.port())
                                      : fmt::format("{}:{}", address, endpoint.port());
}

} // namespace mirror::http
