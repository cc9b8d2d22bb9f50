#include "remote_failure.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/git/program.hpp"

namespace mirror::git {
namespace {

using Kind = util::Error::Kind;
using Cause = util::Error::Cause;

/// Git's messages in lower case, without the URLs and ref names that they quote, which may hold any word.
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

/// Whether git got one of these HTTP statuses. Ids and counts may hold the same digits, so only the whole
/// word after `lead` counts.
bool reports_status(std::string_view errors, std::initializer_list<std::string_view> statuses,
                    std::string_view lead = "returned error: ") {
    const auto rest = util::cut(errors, lead).after;
    return std::ranges::count(statuses, rest.substr(0, rest.find(' '))) > 0;
}

} // namespace

util::Error remote_failure(const util::Outcome& outcome) {
    const auto reason = address::redact_text(failure_reason(outcome));
    const auto errors = without_names(outcome.errors);
    const auto mentions = [&](std::initializer_list<std::string_view> phrases) {
        return util::contains_any(errors, phrases);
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
        return util::Error(reason, "If your network inspects TLS, set SSL_CERT_FILE to its CA certificate.",
                           Kind::permanent, Cause::untrusted_certificate);
    }
    constexpr std::string_view k_tunnel_lead = "tunnel failed, response ";
    const bool permanent =
        reports_status(errors, {"400", "401", "403", "404", "407", "410"}) ||
        reports_status(errors, {"403", "407"}, k_tunnel_lead) ||
        mentions({"not found", "not our ref", "unadvertised object", "remote ref", "permission denied",
                  "a git repository", "host key verification", "could not resolve", "not allowed",
                  "not exported", "does not support", "cannot run", "unable to look up"});
    auto cause = mentions({"not found"}) ? Cause::not_found : Cause::other;
    if (reports_status(errors, {"407"}) || reports_status(errors, {"407"}, k_tunnel_lead) ||
        mentions({"proxy"})) {
        cause = Cause::proxy_login_required;
    } else if (reports_status(errors, {"403", "429", "503"})) {
        cause = Cause::turned_away;
    } else if (reports_status(errors, {"403"}, k_tunnel_lead)) {
        cause = Cause::tunnel_refused;
    }
    return util::Error(reason, {}, permanent ? Kind::permanent : Kind::transient, cause);
}

bool would_any_request_fail(const util::Outcome& outcome) {
    const auto failure = remote_failure(outcome);
    const auto errors = without_names(outcome.errors);
    return failure.kind() == Kind::local || failure.cause() == Cause::login_required ||
           failure.cause() == Cause::proxy_login_required ||
           failure.cause() == Cause::untrusted_certificate ||
           reports_status(errors, {"401", "429", "502", "503", "504"}) ||
           util::contains_any(errors, {"early eof", "disconnect while reading sideband", "timed out",
                                       "too slow", "failed to connect", "could not resolve"});
}

void require_remote_success(const util::Outcome& outcome) {
    if (outcome.status != 0) {
        throw remote_failure(outcome);
    }
}

} // namespace mirror::git
