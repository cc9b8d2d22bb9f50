// The input is a request to upload-pack. It is tried as it is, and again with each line made a packet, since
// a mutation seldom keeps a length right.

#include "mirror/git/contents.hpp"
#include "mirror/git/full_clone.hpp"
#include "mirror/git/listing.hpp"
#include "mirror/git/protocol.hpp"
#include "targets.hpp"

#include <set>

namespace mirror::fuzz {
namespace {

using git::UploadRequest;

bool is_framed(std::string_view body) {
    while (body.size() >= 4 && util::is_hex(body.substr(0, 4))) {
        const auto length = std::stoul(std::string(body.substr(0, 4)), nullptr, 16);
        if (length == 3 || length > body.size()) {
            return false;
        }
        body.remove_prefix(length < 3 ? 4 : length);
    }
    return body.empty();
}

bool ask_the_same(const UploadRequest& left, const std::optional<UploadRequest>& right) {
    const auto prefixes = [](const UploadRequest& request) {
        return std::set(request.ref_prefixes.begin(), request.ref_prefixes.end());
    };
    return right && left.wants == right->wants && left.lists_refs == right->lists_refs &&
           prefixes(left) == prefixes(*right) && left.filtered == right->filtered &&
           left.knows_of_shallow == right->knows_of_shallow && left.depth == right->depth;
}

void check_listings(const std::string& body) {
    for (const auto& listing : {git::parse_advertisement(body), git::parse_ls_refs(body)}) {
        require(!listing || (is_framed(body) && body.ends_with(git::k_flush)), "a listing is whole");
        for (const auto& [name, id] : listing ? listing->refs : git::Refs()) {
            require(git::is_ref_name(name) && git::is_object_id(id), "a listed ref is safe to write");
        }
    }
}

void check_request(const std::string& body) {
    check_listings(body);
    const auto normal = git::normalized_request(body);
    const auto request = UploadRequest::parse(body);
    require(is_framed(normal) == is_framed(body), "a broken request cannot pass for a whole one");
    if (!request) {
        require(!is_framed(body) || util::contains(body, "want "),
                "only bad framing or a bad want is refused");
        return;
    }
    const auto& wants = request->wants;
    require(is_framed(body), "bad framing is refused");
    require(body.empty() || !UploadRequest::parse(body.substr(0, body.size() - 1)),
            "a cut packet is refused");
    require(std::all_of(wants.begin(), wants.end(), git::is_object_id) &&
                std::adjacent_find(wants.begin(), wants.end(), std::greater_equal()) == wants.end(),
            "wants are object ids, sorted and unique");
    require(!request->depth || (*request->depth > 0 && request->knows_of_shallow), "a depth is shallow");
    for (const bool is_v2 : {false, true}) {
        require(!git::FullClone::parse(body, is_v2) || (!request->filtered && !request->knows_of_shallow),
                "a full clone has no filter and no depth");
    }
    // So two requests that share an answer asked for the same.
    require(ask_the_same(*request, UploadRequest::parse(normal)), "normalising keeps what is asked for");
    require(git::normalized_request(normal) == normal, "normalising twice changes nothing");

    const auto named = git::pkt_line("agent=" + body.substr(0, 200)) + body;
    require(git::normalized_request(named) == normal && ask_the_same(*request, UploadRequest::parse(named)),
            "the client's name changes nothing");
    const std::string id(40, 'e');
    for (const auto& line : {"want " + id, "have " + id, "shallow " + id}) {
        require(util::contains(body, id) || git::normalized_request(body + git::pkt_line(line)) != normal,
                "one more object makes another request");
    }
}

} // namespace

void packets(std::string_view input) {
    check_request(std::string(input));
    std::string framed;
    for (const auto line : util::split(input, '\n')) {
        framed +=
            line == "0000" || line == "0001" ? std::string(line) : git::pkt_line(std::string(line) + '\n');
    }
    check_request(framed);

    const auto error = git::error_packet(input);
    require(is_framed(error) && error.size() < 1000 && error.substr(4, 4) == "ERR ",
            "an error is one packet that old git can hold");
}

} // namespace mirror::fuzz

MIRROR_FUZZER(packets)
