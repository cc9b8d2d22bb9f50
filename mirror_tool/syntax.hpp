#pragma once

#include "mirror/util/text.hpp"

#include <functional>

namespace mirror::tool {

/// One flag, or one positional argument.
struct Argument {
    /// What a shell offers as its value, beside `choices`.
    enum class Offer { nothing, files, folders, snapshots };

    /// "--output", or "BUNDLE" for a positional one.
    std::string name;
    /// "-o", if it has a short form.
    std::string letter{};
    /// What its value is called. Empty for a flag that takes none, and for a positional argument.
    std::string value{};
    std::string help{};
    bool is_required = false;
    bool is_repeatable = false;
    Offer offer = Offer::nothing;
    util::Strings choices{};

    /// One of these two is set. `take` is called with each value, and may throw a usage Error.
    bool* is_set = nullptr;
    std::function<void(const std::string&)> take{};

    bool is_positional() const { return !name.starts_with('-'); }
};

/// A command's arguments and examples. The parser, --help, the man page and the completions all read this.
class Syntax {
public:
    enum class Presence { optional, required };

    /// A name that starts with a hyphen is an option, and `value` names its value; any other is positional.
    /// A shell offers files for FILE, BUNDLE and their kin, folders for DIR, and the words of "this|that".
    void add(const std::string& name, const std::string& value, std::string& target, const std::string& help,
             Presence presence = Presence::optional);
    /// Tells an empty value, as from an unset variable, from none.
    void add(const std::string& name, const std::string& value, std::optional<std::string>& target,
             const std::string& help);
    /// May be given several times.
    void add(const std::string& name, const std::string& value, util::Strings& target,
             const std::string& help, Presence presence = Presence::optional);
    void add_count(const std::string& name, std::size_t& target, const std::string& help);
    /// What `target` holds is the default.
    void add_choice(const std::string& name, std::string& target, const util::Strings& choices,
                    const std::string& help);
    void add_flag(const std::string& name, bool& target, const std::string& help);
    void add_json_flag(bool& target);
    /// Each is a line of shell of at most 78 columns, less any "  # comment" at its end.
    void add_examples(const util::Strings& examples);
    /// A paragraph to follow the command's summary.
    void add_details(const std::string& text);
    /// What to tell one who gives a positional argument that the command does not take.
    void add_stray_remedy(const std::string& text) { m_stray_remedy = text; }

    /// These say what a shell offers for the argument that was added last.
    void offer(Argument::Offer what);
    void offer(const util::Strings& choices);

    const std::vector<Argument>& arguments() const { return m_arguments; }
    const util::Strings& examples() const { return m_examples; }
    const std::string& details() const { return m_details; }
    const std::string& stray_remedy() const { return m_stray_remedy; }

private:
    Argument& append(const std::string& name, const std::string& value, const std::string& help,
                     Presence presence = Presence::optional);

    std::vector<Argument> m_arguments;
    util::Strings m_examples;
    std::string m_details;
    std::string m_stray_remedy;
};

} // namespace mirror::tool
