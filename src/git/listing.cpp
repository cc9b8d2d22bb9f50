#include "mirror/git/listing.hpp"

#include "packets.hpp"

#include <span>

namespace mirror::git {
namespace {

/// The lines of an answer to info/refs. In protocol v2, a server may leave out the opening.
std::optional<PacketLines> advertised_lines(std::string_view body) {
    auto lines = take_lines(body);
    if (lines && lines->size() == 1 && lines->front() == "# service=git-upload-pack") {
        lines = take_lines(body);
    } else if (lines && (lines->empty() || lines->front() != "version 2")) {
        return std::nullopt;
    }
    return body.empty() ? std::move(lines) : std::nullopt;
}

} // namespace

void Listing::add(std::string_view id, std::string_view name, const util::Strings& other_refs) {
    const bool is_peeled = util::consume_suffix(name, "^{}");
    const bool wanted = name.starts_with(k_branch_prefix) || name.starts_with(k_tag_prefix) ||
                        std::ranges::any_of(other_refs, [&](const auto& glob) {
                            return util::matches_glob(glob, std::string(name));
                        });
    if (is_object_id(id) && name == "HEAD") {
        head = id;
    } else if (is_object_id(id) && wanted && is_ref_name(name)) {
        auto& kept = is_peeled ? peeled : refs;
        kept.insert_or_assign(kept.end(), std::string(name), id); // Servers list in order.
    }
}

void Listing::set_head_target(std::string_view name) {
    if (is_ref_name(name)) {
        util::consume_prefix(name, k_branch_prefix);
        default_branch = name;
    }
}

void Listing::finish() {
    if (!default_branch.empty()) {
        return;
    }
    for (const auto& [full_name, id] : refs) {
        std::string_view name = full_name;
        const bool is_branch = util::consume_prefix(name, k_branch_prefix);
        if (is_branch && id == head && (default_branch.empty() || name == "master")) {
            default_branch = name;
        }
    }
    if (default_branch.empty()) {
        default_branch = "master";
    }
}

bool offers_ls_refs(std::string_view advertisement) {
    if (const auto lines = advertised_lines(advertisement);
        lines && !lines->empty() && lines->front() == "version 2") {
        const auto is_ls_refs = [](auto line) { return util::cut(line, "=").before == "ls-refs"; };
        const auto is_other_hash = [](auto line) {
            return line.starts_with("object-format=") && line != "object-format=sha1";
        };
        return std::ranges::any_of(*lines, is_ls_refs) && std::ranges::none_of(*lines, is_other_hash);
    }
    return false;
}

std::optional<Listing> parse_advertisement(std::string_view advertisement) {
    const auto lines = advertised_lines(advertisement);
    if (!lines) {
        return std::nullopt;
    }
    Listing listing;
    for (const auto line : *lines) {
        const auto halves = util::cut(line, {"\0", 1});
        const auto ref = util::cut(halves.before, " ");
        if (!is_object_id(ref.before)) { // Such as an error, a shallow boundary or another version.
            return std::nullopt;
        }
        listing.add(ref.before, ref.after);
        for (auto capability : util::split(halves.after, ' ')) {
            if (util::consume_prefix(capability, "symref=HEAD:")) {
                listing.set_head_target(capability);
            }
        }
    }
    listing.finish();
    return listing;
}

std::string ls_refs_request() {
    return pkt_line("command=ls-refs\n") + k_delimiter + pkt_line("peel\n") + pkt_line("symrefs\n") + k_flush;
}

std::optional<Listing> parse_ls_refs(std::string_view answer) {
    const auto lines = take_lines(answer);
    if (!lines || !answer.empty()) {
        return std::nullopt;
    }
    Listing listing;
    for (const auto line : *lines) {
        auto words = util::split(line, ' '); // The id, the name, and any attributes.
        if (words.size() < 2 || !is_object_id(words[0])) {
            return std::nullopt;
        }
        listing.add(words[0], words[1]);
        for (auto attribute : std::span(words).subspan(2)) {
            if (util::consume_prefix(attribute, "peeled:")) {
                listing.add(attribute, std::string(words[1]) + "^{}");
            } else if (words[1] == "HEAD" && util::consume_prefix(attribute, "symref-target:")) {
                listing.set_head_target(attribute);
            }
        }
    }
    listing.finish();
    return listing;
}

} // namespace mirror::git
