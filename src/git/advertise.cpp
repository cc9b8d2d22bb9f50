#include "mirror/git/advertise.hpp"

#include "mirror/git/program.hpp"
#include "mirror/git/protocol.hpp"

#include <fmt/core.h>

namespace mirror::git {
namespace {

/// Empty if HEAD is detached.
std::string head_target(const Listing& listing) {
    const auto branch = listing.refs.find(std::string(k_branch_prefix) + listing.default_branch);
    return branch != listing.refs.end() && branch->second == listing.head ? branch->first : "";
}

/// Those of the upload-pack that will get the client's next request.
std::string capabilities(const Listing& listing) {
    const auto target = head_target(listing);
    return fmt::format(
        "multi_ack thin-pack side-band side-band-64k ofs-delta shallow no-progress include-tag "
        "multi_ack_detailed no-done allow-tip-sha1-in-want allow-reachable-sha1-in-want{}{}{}",
        version_at_least(2, 11) ? " deepen-since deepen-not deepen-relative" : "",
        version_at_least(2, 17) ? " filter" : "", target.empty() ? "" : " symref=HEAD:" + target);
}

} // namespace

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
    auto refs = listing.refs;
    if (!listing.head.empty()) {
        refs["HEAD"] = listing.head;
    }
    std::erase_if(refs, [&](const auto& ref) {
        return !prefixes.empty() && std::none_of(prefixes.begin(), prefixes.end(), [&](const auto& prefix) {
            return ref.first.starts_with(prefix);
        });
    });
    return refs;
}

std::string list_refs(const Listing& listing, const util::Strings& prefixes) {
    std::string text;
    for (const auto& [name, id] : refs_matching(listing, prefixes)) {
        const auto target = name == "HEAD" ? head_target(listing) : "";
        text +=
            pkt_line(fmt::format("{} {}{}{}\n", id, name, target.empty() ? "" : " symref-target:" + target,
                                 listing.peeled.contains(name) ? " peeled:" + listing.peeled.at(name) : ""));
    }
    return text + k_flush;
}

} // namespace mirror::git
