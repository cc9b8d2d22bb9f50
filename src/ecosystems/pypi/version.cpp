#include "mirror/ecosystems/pypi/version.hpp"

namespace mirror::ecosystems::pypi {
namespace {

constexpr std::uint64_t k_last = UINT64_MAX;

std::optional<std::uint64_t> take_number(std::string_view& text) {
    const auto digits = text.substr(0, text.find_first_not_of("0123456789"));
    text.remove_prefix(digits.size());
    return util::parse_number(digits);
}

void skip_separator(std::string_view& text) {
    text.remove_prefix(text.find_first_of("-_.") == 0 ? 1 : 0);
}

/// Takes a suffix such as ".post1", if it has one of these words, and returns its number.
std::optional<std::uint64_t> take_suffix(std::string_view& text, std::initializer_list<const char*> words) {
    auto rest = text;
    skip_separator(rest);
    if (std::ranges::none_of(words, [&](const char* word) { return util::consume_prefix(rest, word); })) {
        return std::nullopt;
    }
    text = rest;
    skip_separator(rest);
    const auto number = take_number(rest);
    text = number ? rest : text;
    return number.value_or(0);
}

std::vector<std::uint64_t> take_release(std::string_view& text) {
    std::vector<std::uint64_t> release;
    for (auto rest = text; const auto number = take_number(rest);) {
        release.push_back(*number);
        text = rest;
        if (!util::consume_prefix(rest, ".")) {
            break;
        }
    }
    return release;
}

std::vector<std::uint64_t> take_suffixes(std::string_view& text) {
    std::uint64_t kind = 1;
    auto pre = take_suffix(text, {"alpha", "a"});
    if (!pre && (pre = take_suffix(text, {"beta", "b"}))) {
        kind = 2;
    } else if (!pre && (pre = take_suffix(text, {"preview", "pre", "rc", "c"}))) {
        kind = 3;
    }
    const bool is_bare_post = text.size() > 1 && text[0] == '-' && util::is_digit(text[1]);
    const auto post =
        take_suffix(text, is_bare_post ? std::initializer_list<const char*>{""}
                                       : std::initializer_list<const char*>{"post", "rev", "r"});
    const auto dev = take_suffix(text, {"dev"});
    if (!pre) { // 1.0.dev1 comes before 1.0a1.
        kind = dev && !post ? 0 : k_last;
    }
    return {kind, pre.value_or(0), post ? *post + 1 : 0, dev.value_or(k_last)};
}

} // namespace

std::optional<Version> Version::parse(std::string_view text) {
    const auto lower = util::to_lower(util::trim(text));
    auto [rest, local, has_local] = util::cut(lower, "+");
    util::consume_prefix(rest, "v");
    Version version;
    const auto epoch = util::cut(rest, "!");
    if (const auto number = epoch.found ? util::parse_number(epoch.before) : std::nullopt) {
        version.m_epoch = *number;
        rest = epoch.after;
    }
    version.m_release = take_release(rest);
    version.m_suffixes = take_suffixes(rest);
    if (version.m_release.empty() || !rest.empty() || (has_local && !util::is_word(local, "-_."))) {
        return std::nullopt;
    }
    while (!version.m_release.empty() && version.m_release.back() == 0) {
        version.m_release.pop_back();
    }
    std::string spaced(local);
    std::ranges::replace_if(spaced, std::not_fn(util::is_alnum), ' ');
    for (const auto& part : util::words(spaced)) {
        if (const auto number = util::parse_number(part)) {
            version.m_local.emplace_back(*number);
        } else {
            version.m_local.emplace_back(part);
        }
    }
    return version;
}

bool Version::starts_with(const Numbers& prefix) const {
    auto own = m_release;
    own.resize(prefix.size());
    return own == prefix;
}

bool Version::meets(std::string_view comparison, std::string_view operand) const {
    const bool is_prefix = util::consume_suffix(operand, ".*");
    const auto other = parse(operand);
    if (!other) {
        return true;
    }
    auto own = *this;
    if (other->m_local.empty()) {
        own.m_local.clear();
    }
    auto release = take_release(operand);
    if (comparison == "~=") {
        release.resize(std::max<std::size_t>(release.size(), 2) - 1);
        return own >= *other && starts_with(release);
    }
    if (comparison.starts_with('<') || comparison.starts_with('>')) {
        return own == *other ? comparison.ends_with('=') : (own < *other) == comparison.starts_with('<');
    }
    return (is_prefix ? starts_with(release) : own == *other) != (comparison == "!=");
}

bool Version::satisfies(std::string_view specifiers) const {
    return std::ranges::all_of(util::split(specifiers, ','), [&](std::string_view clause) {
        clause = util::trim(clause);
        const auto comparison = clause.substr(0, clause.find_first_not_of("<>=!~"));
        return meets(comparison, util::trim(clause.substr(comparison.size())));
    });
}

bool is_same_version(std::string_view wanted, std::string_view candidate, bool allows_local) {
    if (allows_local && !util::contains(wanted, "+")) {
        candidate = util::cut(candidate, "+").before;
    }
    const auto parsed = Version::parse(wanted);
    return parsed ? parsed == Version::parse(candidate) : util::equal_ignoring_case(wanted, candidate);
}

std::string poetry_specifiers(std::string_view constraint) {
    const auto text = util::replace_all(constraint, " ", "");
    if (text.empty() || text == "*" || util::contains(text, "|")) {
        return {};
    }
    if (text[0] != '^' && (text[0] != '~' || text.starts_with("~="))) {
        return (util::is_digit(text[0]) ? "==" : "") + text;
    }
    // A caret keeps all up to the first number that is not zero, and a tilde the first two.
    auto rest = std::string_view(text).substr(1);
    const auto numbers = take_release(rest);
    util::Strings kept;
    for (const auto number : numbers) {
        kept.push_back(std::to_string(number));
        if (text[0] == '^' ? number != 0 : kept.size() == 2) {
            break;
        }
    }
    return ">=" + text.substr(1) + ",==" + util::join(kept, ".") + ".*";
}

bool allows_python(std::string_view specifiers, const std::string& python) {
    // An allowed range starts or ends at a release that the specifiers name, or takes in an extreme one.
    util::Strings releases = {python + ".0", python + ".99"};
    for (const auto clause : util::split(specifiers, ',')) {
        if (const auto named = util::cut(clause, python + '.'); named.found) {
            releases.push_back(python + '.' + std::string(named.after));
        }
    }
    return std::ranges::any_of(releases, [&](const std::string& release) {
        const auto version = Version::parse(release);
        return version && version->satisfies(specifiers);
    });
}

} // namespace mirror::ecosystems::pypi
