#pragma once

#include "mirror/util/text.hpp"

namespace mirror::git {

/// The packet that ends a list.
constexpr const char* k_flush = "0000";

std::string pkt_line(std::string_view payload);
/// A packet that makes every client stop and print `message`.
std::string error_packet(std::string_view message);

/// What precedes the refs in protocol v0 over HTTP.
std::string advertisement_opening();

/// An upload-pack request without its agent and session id, so that different clients can share an answer.
std::string normalized_request(std::string_view body);

/// The little that mirror reads of a request to upload-pack, in protocol v0 or v2.
struct UploadRequest {
    util::Strings wants; ///< Sorted and unique.
    /// True for an ls-refs. It asks for the refs that match `ref_prefixes`, or for all if there are none.
    bool lists_refs = false;
    util::Strings ref_prefixes;
    bool filtered = false;
    /// The client asks for a depth, or has a boundary of its own.
    bool knows_of_shallow = false;
    /// How many commits of history it asks for; nothing for all, or for a depth given in another way.
    std::optional<std::uint64_t> depth;

    /// Nothing if `body` is not a sequence of packets.
    static std::optional<UploadRequest> parse(std::string_view body);
};

} // namespace mirror::git
