#include "remote_output.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/git/program.hpp"

#include <cstdlib>

namespace mirror::git {
namespace {

using Kind = util::Error::Kind;
using Cause = util::Error::Cause;

/// Git's own words, without the URLs and ref names that it quotes, which may hold any word.
std::string without_names(std::string_view errors) {
    util::Strings kept;
    for (const auto line : util::split(errors, '\n')) {
        const bool reports_ref = util::contains(line, " -> ");
        for (const auto& word : reports_ref ? util::Strings() : util::words(line)) {
            if (!util::contains(word, "/") && !word.starts_with('\'')) {
                kept.push_back(util::to_lower(word));
            }
        }
    }
    return util::join(kept, " ");
}

} // namespace

util::Error remote_failure(const util::Outcome& outcome) {
    const auto reason = address::redact_text(failure_reason(outcome));
    const auto errors = without_names(outcome.errors);
    const auto mentions = [&](std::initializer_list<std::string_view> phrases) {
        return std::any_of(phrases.begin(), phrases.end(),
                           [&](auto phrase) { return util::contains(errors, phrase); });
    };
    if (mentions({"no space left", "out of diskspace", "quota exceeded"})) {
        return util::Error(reason, "Free some space, or choose another disk with --store.", Kind::local);
    }
    if (util::contains(reason, "Input/output error") && !util::contains(reason, "remote")) {
        return util::Error(reason, "Check the store's disk, and then try again.", Kind::local);
    }
    if (mentions({"could not read username", "could not read password", "authentication failed"})) {
        return util::Error("the server asks for a password, so the repository is private or deleted", {},
                           Kind::permanent, Cause::login_required);
    }
    if (mentions({"certificate"})) {
        return util::Error(reason, "If your network inspects TLS, set SSL_CERT_FILE to its CA certificate.");
    }
    const bool permanent = mentions({"not found",         "error: 400",          "error: 401",
                                     "error: 403",        "error: 404",          "error: 407",
                                     "error: 410",        "response 403",        "response 407",
                                     "not our ref",       "unadvertised object", "remote ref",
                                     "permission denied", "a git repository",    "host key verification",
                                     "could not resolve", "not allowed",         "not exported",
                                     "does not support",  "cannot run",          "unable to look up"});
    return util::Error(reason, {}, permanent ? Kind::permanent : Kind::transient,
                       mentions({"not found"}) ? Cause::not_found : Cause::other);
}

std::optional<std::uint64_t> received_bytes(std::string_view line) {
    const auto amount = util::words(util::cut(line, "), ").after);
    if (!line.starts_with("Receiving objects") || amount.size() < 2) {
        return std::nullopt;
    }
    const auto power = std::string_view("bKMG").find(amount[1][0]);
    const auto unit = power == std::string_view::npos ? 0 : 1ULL << (10 * power);
    return static_cast<std::uint64_t>(std::strtod(amount[0].c_str(), nullptr) * static_cast<double>(unit));
}

void add_to_listing(Listing& listing, std::string_view line, const util::Strings& other_refs) {
    auto halves = util::cut(line, "\t");
    auto& name = halves.after;
    if (name == "HEAD" && util::consume_prefix(halves.before, "ref: ") && is_ref_name(halves.before)) {
        util::consume_prefix(halves.before, k_branch_prefix);
        listing.default_branch = halves.before;
        return;
    }
    if (halves.before.size() == 64 && util::is_hex(halves.before)) {
        throw util::Error("the repository uses SHA-256 object ids, which mirror does not support",
                          "Pack an archive of it as a [[file]].");
    }
    const bool peeled = util::consume_suffix(name, "^{}");
    const bool wanted = name.starts_with(k_branch_prefix) || name.starts_with(k_tag_prefix) ||
                        std::any_of(other_refs.begin(), other_refs.end(), [&](const auto& glob) {
                            return util::matches_glob(glob, std::string(name));
                        });
    if (is_object_id(halves.before) && name == "HEAD") {
        listing.head = halves.before;
    } else if (is_object_id(halves.before) && wanted && is_ref_name(name)) {
        (peeled ? listing.peeled : listing.refs)[std::string(name)] = halves.before;
    }
}

std::string guess_default_branch(const Listing& listing) {
    std::string guess;
    for (const auto& ref : listing.refs) {
        if (std::string_view name = ref.first; ref.second == listing.head &&
                                               util::consume_prefix(name, k_branch_prefix) &&
                                               (guess.empty() || name == "master")) {
            guess = name;
        }
    }
    return guess.empty() ? "master" : guess;
}

} // namespace mirror::git
