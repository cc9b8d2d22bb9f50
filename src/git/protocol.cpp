#include "mirror/git/protocol.hpp"

#include "mirror/git/contents.hpp"
#include "mirror/git/program.hpp"
#include "packets.hpp"

#include <fmt/core.h>

#include <set>
#include <utility>

namespace mirror::git {
namespace {

/// What --unshallow asks for.
constexpr std::uint64_t k_infinite_depth = 0x7fffffff;

/// In v2 it is a line, and in v0 one of the capabilities that follow a want.
bool says_deepen_relative(std::string_view line) {
    constexpr std::string_view k_word = "deepen-relative";
    return line.starts_with("want ") ? util::contains(line, k_word) && util::has(util::words(line), k_word)
                                     : util::trim(line) == k_word;
}

bool identifies_client(std::string_view capability) {
    return capability.starts_with("agent=") || capability.starts_with("session-id=");
}

std::string without_client_names(std::string_view want) {
    const bool has_ending = util::consume_suffix(want, "\n");
    util::Strings words;
    for (const auto word : util::split(want, ' ')) {
        // Git takes what follows a tab or a line break for another capability.
        if (words.size() < 2 || !identifies_client(word) ||
            word.find_first_of("\t\r\n") != std::string_view::npos) {
            words.emplace_back(word);
        }
    }
    return util::join(words, " ") + (has_ending ? "\n" : "");
}

/// Empty if HEAD is detached.
std::string head_target(const Listing& listing) {
    const auto branch = listing.refs.find(std::string(k_branch_prefix) + listing.default_branch);
    return branch != listing.refs.end() && branch->second == listing.head ? branch->first : "";
}

/// The capabilities of the upload-pack that will answer the client's next request.
std::string capabilities(const Listing& listing) {
    const auto target = head_target(listing);
    return fmt::format(
        "multi_ack thin-pack side-band side-band-64k ofs-delta shallow no-progress include-tag "
        "multi_ack_detailed no-done allow-tip-sha1-in-want allow-reachable-sha1-in-want{}{}{}",
        version_at_least(2, 11) ? " deepen-since deepen-not deepen-relative" : "",
        version_at_least(2, 17) ? " filter" : "", target.empty() ? "" : " symref=HEAD:" + target);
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
        } else if (!identifies_client(line)) {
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
    util::Strings wants;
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
            wants.push_back(std::move(id));
        }
    }
    if (is_relative || request.depth == 0U || request.depth >= k_infinite_depth) {
        request.depth.reset();
    }
    request.wants = sorted_ids({wants.begin(), wants.end()});
    return request;
}

util::Strings named_refs(const UploadRequest& request) {
    constexpr std::size_t k_most = 100;
    constexpr std::size_t k_shortest_abbreviation = 7;
    const std::set<std::string_view> prefixes(request.ref_prefixes.begin(), request.ref_prefixes.end());
    util::Strings names;
    for (std::string_view prefix : request.ref_prefixes) {
        // Git sends a prefix for each place where a name might be. Only the last, refs/remotes/NAME/HEAD,
        // cannot come from a glob.
        if (names.size() == k_most || !util::consume_prefix(prefix, "refs/remotes/") ||
            !util::consume_suffix(prefix, "/HEAD")) {
            continue;
        }
        const std::string name(prefix);
        // Scripts try a short commit id first, which no server takes, and then fetch everything.
        const bool is_commit = util::is_hex(name) && name.size() >= k_shortest_abbreviation;
        if (name != "HEAD" && !is_commit && is_plain_ref(name) && prefixes.contains(name)) {
            util::add_once(names, name);
        }
    }
    return names;
}

bool is_plain_ref(const std::string& name) {
    return !name.starts_with('-') && is_ref_name("refs/" + name) && util::printable(name) == name;
}

std::string advertise_refs(const Listing& listing) {
    auto text = advertisement_opening();
    auto ending = '\0' + capabilities(listing) + '\n';
    for (const auto& [name, id] : refs_matching(listing, {})) {
        text += pkt_line(fmt::format("{} {}{}", id, name, ending));
        ending = "\n";
        if (const auto peeled = listing.peeled.find(name); peeled != listing.peeled.end()) {
            text += pkt_line(fmt::format("{} {}^{{}}\n", peeled->second, name));
        }
    }
    return text + k_flush;
}

std::string advertise_commands() {
    return pkt_line("version 2\n") + pkt_line("ls-refs\n") +
           pkt_line(version_at_least(2, 19) ? "fetch=shallow filter\n" : "fetch=shallow\n") + k_flush;
}

Refs refs_matching(const Listing& listing, const util::Strings& prefixes) {
    Refs refs;
    const auto add_if_asked = [&](const std::string& name, const std::string& id) {
        const auto matches = [&](const auto& prefix) { return name.starts_with(prefix); };
        if (prefixes.empty() || std::ranges::any_of(prefixes, matches)) {
            refs.emplace_hint(refs.end(), name, id);
        }
    };
    if (!listing.head.empty()) {
        add_if_asked("HEAD", listing.head);
    }
    for (const auto& [name, id] : listing.refs) {
        add_if_asked(name, id);
    }
    return refs;
}

std::string list_refs(const Listing& listing, const util::Strings& prefixes) {
    std::string text;
    for (const auto& [name, id] : refs_matching(listing, prefixes)) {
        const auto target = name == "HEAD" ? head_target(listing) : "";
        const auto peeled = listing.peeled.find(name);
        text +=
            pkt_line(fmt::format("{} {}{}{}\n", id, name, target.empty() ? "" : " symref-target:" + target,
                                 peeled != listing.peeled.end() ? " peeled:" + peeled->second : ""));
    }
    return text + k_flush;
}

} // namespace mirror::git
