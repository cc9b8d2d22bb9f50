#pragma once

#include "mirror/net/http/message.hpp"
#include "mirror/util/url.hpp"

#include <chrono>

namespace mirror::doctor {

/// One GET that is meant to find what listens at an address. Unlike upstream::Client, it follows no redirect
/// and sends no login.
struct ProbeRequest {
    util::Url server;
    std::string path;
    /// For all but the name lookup, which cannot be interrupted.
    std::chrono::seconds limit;
    /// If not empty, `server` is a proxy, and this host is asked through it over TLS.
    std::string site{};
    /// The one certificate, in DER, that the site is checked against.
    std::string authority{};
};

struct Probe {
    enum class End { answered, unknown_name, refused, unreachable, no_connection, silent, garbled };

    End end = End::answered;
    /// The error, unless it was answered.
    std::string reason{};
    http::Response response{};
    std::string body{};
    util::Error::Cause cause = util::Error::Cause::other;

    bool succeeded() const { return end == End::answered && response.status == 200; }
    bool connected() const { return end == End::answered || end == End::silent || end == End::garbled; }
};

/// A failure is a result here, and not an Error.
Probe send_probe(const ProbeRequest& question);

} // namespace mirror::doctor
