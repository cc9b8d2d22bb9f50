#include "mirror/git/protocol.hpp"

#include "mirror/git/contents.hpp"

#include <fmt/core.h>

#include <set>
#include <utility>

namespace mirror::git {
namespace {

constexpr std::size_t k_length_size = 4;
/// What --unshallow asks for.
constexpr std::uint64_t k_infinite_depth = 0x7fffffff;

/// In v2 it is a line, and in v0 one of the capabilities that follow a want.
bool says_deepen_relative(std::string_view line) {
    constexpr std::string_view k_word = "deepen-relative";
    return line.starts_with("want ") ? util::contains(line, k_word) && util::has(util::words(line), k_word)
                                     : util::trim(line) == k_word;
}

/// With its length. Nothing if `body` does not start with a packet.
std::optional<std::string_view> take_packet(std::string_view& body) {
    const auto declared = util::parse_number(body.substr(0, k_length_size), 16);
    // Lengths 0 to 2 mark a flush, a delimiter and the end of a response.
    const auto length = std::max<std::uint64_t>(declared.value_or(0), k_length_size);
    if (!declared || *declared == 3 || length > body.size()) {
        return std::nullopt;
    }
    const auto packet = body.substr(0, length);
    body.remove_prefix(length);
    return packet;
}

bool names_the_client(std::string_view capability) {
    return capability.starts_with("agent=") || capability.starts_with("session-id=");
}

std::string without_client_names(std::string_view want) {
    const bool has_ending = util::consume_suffix(want, "\n");
    util::Strings words;
    for (const auto word : util::split(want, ' ')) {
        // Git takes what follows a tab or a line break for another capability.
        if (words.size() < 2 || !names_the_client(word) ||
            word.find_first_of("\t\r\n") != std::string_view::npos) {
            words.emplace_back(word);
        }
    }
    return util::join(words, " ") + (has_ending ? "\n" : "");
}

} // namespace

std::string advertisement_opening() {
    return pkt_line("# service=git-upload-pack\n") + k_flush;
}

std::string normalized_request(std::string_view body) {
    std::string text;
    // Capabilities end at the first flush or delimiter. In v2 each is a line, and in v0 they follow a want.
    while (const auto packet = take_packet(body)) {
        auto line = packet->substr(k_length_size);
        if (line.empty()) {
            text += *packet;
            break;
        }
        if (line.starts_with("want ")) {
            text += pkt_line(without_client_names(line));
        } else if (!names_the_client(line)) {
            text += *packet;
        }
    }
    return text.append(body);
}

std::string pkt_line(std::string_view payload) {
    return fmt::format("{:04x}{}", payload.size() + k_length_size, payload);
}

std::string error_packet(std::string_view message) {
    constexpr std::size_t k_longest = 990; // Old git reads this into 1000 bytes.
    return pkt_line(fmt::format("ERR {}\n", message.substr(0, k_longest)));
}

std::optional<UploadRequest> UploadRequest::parse(std::string_view body) {
    UploadRequest request;
    std::set<std::string> wants;
    bool is_relative = false;
    while (!body.empty()) {
        const auto packet = take_packet(body);
        if (!packet) {
            return std::nullopt;
        }
        auto line = packet->substr(k_length_size);
        request.filtered |= line.starts_with("filter ");
        request.knows_of_shallow |= line.starts_with("shallow ") || line.starts_with("deepen");
        request.lists_refs |= line.starts_with("command=ls-refs");
        is_relative |= says_deepen_relative(line);
        if (util::consume_prefix(line, "deepen ")) {
            request.depth = util::parse_number(util::trim(line));
        } else if (util::consume_prefix(line, "ref-prefix ")) {
            request.ref_prefixes.emplace_back(util::trim(line));
        } else if (util::consume_prefix(line, "want ")) {
            auto id = util::to_lower(line.substr(0, line.find_first_of(" \n")));
            if (!is_object_id(id)) {
                return std::nullopt;
            }
            wants.insert(std::move(id));
        }
    }
    if (is_relative || request.depth == 0U || request.depth >= k_infinite_depth) {
        request.depth.reset();
    }
    request.wants.assign(wants.begin(), wants.end());
    return request;
}

} // namespace mirror::git
