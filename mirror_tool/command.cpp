#include "command.hpp"

#include "mirror/store/layout.hpp"
#include "mirror/util/error.hpp"
#include "output.hpp"

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include <array>

namespace mirror::tool {
namespace {

struct Listed {
    const char* name;
    const char* summary;
    std::unique_ptr<Command> (*make)();
};

constexpr std::array k_commands = std::to_array<Listed>({
    {"pack", "Fetch all that a manifest names, and write it as one bundle", make_pack},
    {"record", "Run a command, and write all that it downloads as one bundle", make_record},
    {"run", "Run a command with its downloads answered from bundles or the store", make_run},
    {"import", "Add bundles to the store", make_import},
    {"serve", "Answer HTTP, HTTPS and git from the store, as a proxy", make_serve},
    {"env", "Print the settings that point a shell at a daemon", make_env},
    {"scan", "Find what a source tree will download, and write it as a manifest", make_scan},
    {"manifests", "List the built-in manifests, or print one", make_manifests},
    {"inspect", "Show what a bundle holds", make_inspect},
    {"verify", "Check every byte of a bundle", make_verify},
    {"export", "Write a snapshot in the store, or the cache, as a bundle", make_export},
    {"inventory", "Write what the store holds, for --since to leave out", make_inventory},
    {"keygen", "Make a pair of keys for signing bundles", make_keygen},
    {"list", "List the snapshots in the store", make_list},
    {"get", "Copy one file out of the store", make_get},
    {"misses", "List what was asked for and is not in the store", make_misses},
    {"remove", "Remove a snapshot, or a URL from the cache", make_remove},
    {"gc", "Free the space that no snapshot needs", make_gc},
    {"check", "Look for damage in the store", make_check},
    {"ca", "Print the fingerprint of the store's certificate authority", make_ca},
});

CLI::Option* finish(CLI::Option* option, const std::string& value, Syntax::Presence presence) {
    return option->type_name(value)->required(presence == Syntax::Presence::required);
}

void add_store_option(CLI::App& app, Invocation& invocation) {
    Syntax(app).add("--store", "DIR", invocation.store_option,
                    "The store [MIRROR_STORE, or ~/.local/share/mirror]");
}

util::Error usage_error(const CLI::App& app, const CLI::ParseError& error) {
    const auto chosen = app.get_subcommands();
    if (!chosen.empty()) {
        return util::Error(error.what(), fmt::format("See `mirror {} --help`.", chosen[0]->get_name()),
                           util::Error::Kind::usage);
    }
    util::Strings names;
    for (const auto& command : k_commands) {
        names.emplace_back(command.name);
    }
    const auto strays = app.remaining();
    const auto message = strays.empty() || strays[0].starts_with('-')
                             ? error.what()
                             : fmt::format(R"(unknown command "{}"; did you mean "{}"?)", strays[0],
                                           util::nearest(strays[0], names));
    return util::Error(message, "See `mirror --help`.", util::Error::Kind::usage);
}

} // namespace

void Syntax::add(const std::string& name, const std::string& value, std::string& target,
                 const std::string& help, Presence presence) {
    finish(m_app.add_option(name, target, help), value, presence);
}

void Syntax::add(const std::string& name, const std::string& value, util::Strings& target,
                 const std::string& help, Presence presence) {
    // An option takes one value each time, or it would swallow the positional arguments after it.
    finish(m_app.add_option(name, target, help), value, presence)->allow_extra_args(!name.starts_with('-'));
}

void Syntax::add(const std::string& name, const std::string& value, std::optional<std::string>& target,
                 const std::string& help) {
    m_app
        .add_option_function<std::string>(
            name, [&target](const std::string& text) { target = text; }, help)
        ->type_name(value);
}

void Syntax::add_count(const std::string& name, std::size_t& target, const std::string& help) {
    m_app.add_option(name, target, fmt::format("{} [{}]", help, target))
        ->type_name("N")
        ->check(CLI::Range(1, 256).description(""));
}

void Syntax::add_choice(const std::string& name, std::string& target, const util::Strings& choices,
                        const std::string& help) {
    m_app.add_option(name, target, fmt::format("{} [{}]", help, target))
        ->type_name(util::join(choices, "|"))
        ->check(CLI::IsMember(choices).description(""));
}

void Syntax::add_flag(const std::string& name, bool& target, const std::string& help) {
    m_app.add_flag(name, target, help);
}

void Syntax::add_json_flag(bool& target) {
    add_flag("--json", target, "Print one JSON object");
}

void Syntax::add_examples(const util::Strings& examples) {
    m_app.footer("Examples:\n  " + util::join(examples, "\n  "));
}

util::Path Invocation::store_root() const {
    return store_option.empty() ? store::Layout::default_root(util::Environment::current())
                                : util::Path(store_option);
}

int run_command_line(util::Strings words) {
    Invocation invocation;
    CLI::App app("Packs all that an install downloads, and serves it at the original URLs with no network.",
                 "mirror");
    app.set_version_flag("--version", "mirror " MIRROR_VERSION);
    app.require_subcommand(1);
    add_store_option(app, invocation);
    Syntax(app).add_examples({"mirror pack jittor-1.3.1", "mirror run jittor-1.3.1.mirror -- ./install.sh",
                              "mirror import jittor-1.3.1.mirror && mirror serve"});

    std::map<std::string, std::unique_ptr<Command>> commands;
    for (const auto& listed : k_commands) {
        auto* subcommand = app.add_subcommand(listed.name, listed.summary);
        Syntax syntax(*subcommand);
        commands.emplace(listed.name, listed.make()).first->second->declare(syntax);
        add_store_option(*subcommand, invocation);
    }

    // A program's own words must never be read as ours.
    const auto dashes = std::find(words.begin(), words.end(), "--");
    const auto named =
        std::find_if(words.begin(), dashes, [&](const auto& word) { return commands.contains(word); });
    const bool runs_a_program = named != dashes && commands.at(*named)->runs_a_program();
    if (runs_a_program && dashes != words.end()) {
        invocation.program.assign(dashes + 1, words.end());
        words.erase(dashes, words.end());
    }
    std::reverse(words.begin(), words.end()); // As CLI11 takes them.

    try {
        try {
            app.parse(words);
        } catch (const CLI::Success& request) {
            return app.exit(request);
        } catch (const CLI::ParseError& error) {
            throw usage_error(app, error);
        }
        return commands.at(app.get_subcommands().at(0)->get_name())->run(invocation);
    } catch (const std::exception& error) {
        print_message("error: " + util::describe(error));
        const auto* own = dynamic_cast<const util::Error*>(&error);
        if (own != nullptr && own->kind() == util::Error::Kind::usage) {
            return k_exit_usage;
        }
        return runs_a_program ? k_exit_own_failure : k_exit_failed;
    }
}

} // namespace mirror::tool
