#pragma once

#include "mirror/git/remote.hpp"
#include "mirror/util/text.hpp"

namespace mirror::git {

/// What follows a repository's URL to ask for its refs.
constexpr const char* k_discovery_suffix = "/info/refs?service=git-upload-pack";
constexpr const char* k_advertisement_type = "application/x-git-upload-pack-advertisement";
constexpr const char* k_result_type = "application/x-git-upload-pack-result";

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

// Builds upload-pack's ref advertisements for a repository whose objects have not been fetched yet.

/// The answer to info/refs in protocol v0.
std::string advertise_refs(const Listing& listing);

/// The answer to info/refs in protocol v2.
std::string advertise_commands();

/// The refs that an ls-refs with these prefixes asks for. HEAD counts as one.
Refs refs_matching(const Listing& listing, const util::Strings& prefixes);

/// The answer to that ls-refs.
std::string list_refs(const Listing& listing, const util::Strings& prefixes);

/// The branches and tags that a `git fetch` over protocol v2 asks for by name, and fails without. A clone
/// names none: it lists them all and then chooses.
util::Strings named_refs(const UploadRequest& request);

/// True for the short or full name of a ref that is safe to show, and to write in a manifest.
bool is_plain_ref(const std::string& name);

} // namespace mirror::git
