#include "mirror/git/protocol.hpp"

#include "mirror/git/contents.hpp"

#include <fmt/core.h>

#include <set>
#include <span>
#include <utility>

namespace mirror::git {
namespace {

constexpr std::size_t k_length_size = 4;
/// What --unshallow asks for.
constexpr std::uint64_t k_infinite_depth = 0x7fffffff;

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

/// In v2 it is a line, and in v0 one of the capabilities that follow a want.
bool says_deepen_relative(std::string_view line) {
    constexpr std::string_view k_word = "deepen-relative";
    return line.starts_with("want ") ? util::contains(line, k_word) && util::has(util::words(line), k_word)
                                     : util::trim(line) == k_word;
}

} // namespace

std::string advertisement_opening() {
    return pkt_line("# service=git-upload-pack\n") + "0000";
}

std::string normalized_request(std::string_view body) {
    std::string text;
    std::set<std::string> unordered;
    const auto end_run = [&] {
        for (const auto& line : std::exchange(unordered, {})) {
            text += pkt_line(line);
        }
    };
    while (const auto packet = take_packet(body)) {
        auto line = packet->substr(k_length_size);
        util::consume_suffix(line, "\n");
        // In v0, the capabilities follow the first want.
        if (const auto words = line.starts_with("want ") ? util::words(line) : util::Strings();
            words.size() > 2) {
            unordered.insert("want " + words[1]);
            for (const auto& capability : std::span(words).subspan(2)) {
                unordered.insert(names_the_client(capability) ? "with" : "with " + capability);
            }
        } else if (line.empty() || line.starts_with("have ") || line.starts_with("deepen") ||
                   line.starts_with("filter ") || line == "done") {
            end_run();
            text += *packet;
        } else if (!names_the_client(line)) {
            unordered.emplace(line);
        }
    }
    end_run();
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
