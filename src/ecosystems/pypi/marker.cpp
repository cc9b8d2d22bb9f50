#include "mirror/ecosystems/pypi/requirement.hpp"
#include "mirror/ecosystems/pypi/version.hpp"

#include <fmt/core.h>

// Judges the environment markers of PEP 508. They have no "not", so a comparison that cannot be decided is
// true.

namespace mirror::ecosystems::pypi {
namespace {

using Variables = std::map<std::string, std::string, std::less<>>;

Variables variables_of(const Target& target, std::string_view patch) {
    const bool is_windows = target.platform.starts_with("windows");
    Variables variables = {
        {"os_name", is_windows ? "nt" : "posix"},
        {"sys_platform", is_windows ? "win32" : "linux"},
        {"platform_system", is_windows ? "Windows" : "Linux"},
        {"platform_machine", is_windows ? "AMD64" : std::string(util::cut(target.platform, "-").after)},
        {"platform_python_implementation", "CPython"},
        {"implementation_name", "cpython"},
    };
    if (!target.python.empty()) {
        variables["python_version"] = target.python;
        variables["python_full_version"] = variables["implementation_version"] =
            fmt::format("{}.{}", target.python, patch);
    }
    return variables;
}

bool compare_values(const std::string& left, const std::string& comparison, const std::string& right) {
    if (comparison.ends_with("in")) {
        return util::contains(right, left) == (comparison == "in");
    }
    if (const auto version = Version::parse(left); version && comparison != "===") {
        return version->satisfies(comparison + right);
    }
    if (comparison.starts_with('<') || comparison.starts_with('>')) {
        return left == right ? comparison.ends_with('=') : (left < right) == comparison.starts_with('<');
    }
    return (left == right) != (comparison == "!=");
}

class MarkerParser {
public:
    MarkerParser(std::string_view text, Variables variables, const std::optional<util::Strings>& extras)
        : m_whole(text), m_rest(text), m_variables(std::move(variables)), m_extras(extras) {}

    bool evaluate() {
        const bool result = any_of(0);
        require(util::trim(m_rest).empty());
        return result;
    }

private:
    struct Operand {
        std::string text;
        bool is_variable;
    };

    void require(bool is_valid) const {
        if (!is_valid) {
            throw util::Error(fmt::format("\"{}\" is not a valid environment marker", m_whole.substr(0, 200)),
                              "Write it as in: python_version < \"3.9\"");
        }
    }

    bool take(std::string_view token) {
        m_rest = util::trim(m_rest);
        return util::consume_prefix(m_rest, token);
    }

    bool any_of(int depth) {
        bool result = all_of(depth);
        while (take("or")) {
            result = all_of(depth) || result;
        }
        return result;
    }

    bool all_of(int depth) {
        bool result = term(depth);
        while (take("and")) {
            result = term(depth) && result;
        }
        return result;
    }

    bool term(int depth) {
        constexpr int k_deepest = 64;
        if (take("(")) {
            require(depth < k_deepest);
            const bool result = any_of(depth + 1);
            require(take(")"));
            return result;
        }
        const auto left = operand();
        const auto comparison = take_comparison();
        const auto right = operand();
        const auto& variable = left.is_variable ? left : right;
        if (variable.is_variable && variable.text == "extra" && m_extras) {
            const auto extra = normalize_project((left.is_variable ? right : left).text);
            return util::has(*m_extras, extra) != (comparison == "!=");
        }
        const auto first = value_of(left);
        const auto second = value_of(right);
        return !first || !second || compare_values(*first, comparison, *second);
    }

    std::string take_comparison() {
        if (take("not")) {
            require(take("in"));
            return "not in";
        }
        for (const auto* token : {"in", "===", "==", "!=", "<=", ">=", "~=", "<", ">"}) {
            if (take(token)) {
                return token;
            }
        }
        require(false);
        return {};
    }

    Operand operand() {
        for (const auto* quote : {"\"", "'"}) {
            if (take(quote)) {
                const auto halves = util::cut(m_rest, quote);
                require(halves.found);
                m_rest = halves.after;
                return {std::string(halves.before), false};
            }
        }
        const auto name = m_rest.substr(0, m_rest.find_first_not_of("abcdefghijklmnopqrstuvwxyz_."));
        require(!name.empty());
        m_rest.remove_prefix(name.size());
        return {util::replace_all(name, ".", "_"), true}; // As in the older "sys.platform".
    }

    std::optional<std::string> value_of(const Operand& operand) const {
        if (!operand.is_variable) {
            return operand.text;
        }
        const auto found = m_variables.find(operand.text);
        return found != m_variables.end() ? std::optional(found->second) : std::nullopt;
    }

    std::string_view m_whole;
    std::string_view m_rest;
    Variables m_variables;
    const std::optional<util::Strings>& m_extras;
};

} // namespace

bool may_apply(std::string_view marker, const Target& target, const std::optional<util::Strings>& extras) {
    // Only the minor version is known, so its first and its last release both count.
    return marker.empty() || MarkerParser(marker, variables_of(target, "0"), extras).evaluate() ||
           MarkerParser(marker, variables_of(target, "99"), extras).evaluate();
}

} // namespace mirror::ecosystems::pypi
