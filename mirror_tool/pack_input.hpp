#pragma once

#include "mirror/pack/pack.hpp"
#include "parser.hpp"

namespace mirror::tool {

/// The targets of a pack, and the flags that select from them.
class PackInput {
public:
    /// `command` is the one that advice names for a mistaken target.
    explicit PackInput(std::string command = "mirror pack") : m_command(std::move(command)) {}

    void declare_targets(Syntax& syntax);
    /// --platform and --target.
    void declare_machine(Syntax& syntax);
    /// Those two, and all the others.
    void declare_selection(Syntax& syntax);

    /// Checks the flags, and completes `options`. Call it before `load`.
    void apply_flags();
    model::Manifest load() { return load(m_targets); }
    model::Manifest load(const util::Strings& targets);

    pack::PackOptions options;

private:
    std::optional<model::Manifest> read_project(const util::Path& target);

    std::string m_command;
    util::Strings m_targets;
    std::optional<std::string> m_profile;
};

} // namespace mirror::tool
