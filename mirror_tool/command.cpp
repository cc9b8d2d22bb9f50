#include "command.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/bundle/index.hpp"
#include "mirror/bundle/inventory.hpp"
#include "mirror/store/formats.hpp"
#include "mirror/util/error.hpp"
#include "mirror/util/text.hpp"
#include "output.hpp"

#include <fmt/core.h>

#include <array>

namespace mirror::tool {
namespace {

/// A row with only a name is the heading of the commands that follow it.
struct CommandRow {
    const char* name;
    const char* summary = nullptr;
    std::unique_ptr<Command> (*make)() = nullptr;
};

constexpr std::array k_commands = std::to_array<CommandRow>({
    {"Making a bundle"},
    {"pack", "Fetch what a project or a manifest needs, as one bundle", make_pack},
    {"record", "Run a command, and write all that it downloads as one bundle", make_record},
    {"scan", "Find what a source tree will download, and write a manifest", make_scan},
    {"profile", "Describe this machine, so that another can pack for it", make_profile},
    {"manifests", "List the built-in manifests, or print one", make_manifests},
    {"export", "Write a snapshot in the store, or the cache, as a bundle", make_export},
    {"keygen", "Make a pair of keys for signing bundles", make_keygen},

    {"Using a bundle"},
    {"run", "Run a command, answering its downloads from bundles or the store", make_run},
    {"import", "Add bundles to the store", make_import},
    {"inspect", "Show what a bundle holds", make_inspect},
    {"diff", "Show what differs between two bundles or snapshots", make_diff},
    {"verify", "Check every byte of a bundle", make_verify},
    {"get", "Copy one file out of the store", make_get},

    {"Serving a LAN"},
    {"serve", "Answer HTTP, HTTPS and git from the store, as a proxy", make_serve},
    {"env", "Print the settings that point a shell at a daemon", make_env},
    {"warm", "Have a caching daemon fetch what `pack` would", make_warm},
    {"ca", "Print the fingerprint of the store's certificate authority", make_ca},

    {"Keeping a store"},
    {"list", "List the snapshots in the store, or search the cache", make_list},
    {"misses", "List what was asked for and is not in the store", make_misses},
    {"inventory", "Write what the store holds, for --since to leave out", make_inventory},
    {"repack", "Pack each manifest in a folder into the store", make_repack},
    {"remove", "Remove a snapshot, or URLs from the cache", make_remove},
    {"gc", "Free the space that no snapshot needs", make_gc},
    {"check", "Look for damage in the store", make_check},
    {"push", "Copy the store's snapshots and cache into a bucket", make_push},
    {"pull", "Copy a bucket's snapshots and cache into the store", make_pull},

    {"Getting help"},
    {"doctor", "Find why downloads do not reach a daemon, and what to do", make_doctor},
    {"help", "Show the commands, or one command's flags and examples", make_help},
    {"man", "Print the manual page", make_man},
    {"completions", "Print the script that makes Tab complete mirror's commands", make_completions},
});

/// Other tools' names for our commands, to suggest the right one.
constexpr std::array k_synonyms = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"ls", "list"},
    {"rm", "remove"},
    {"delete", "remove"},
    {"prune", "gc"},
    {"clean", "gc"},
    {"fsck", "check"},
    {"load", "import"},
    {"unpack", "import"},
    {"save", "export"},
    {"show", "inspect"},
    {"info", "inspect"},
    {"exec", "run"},
    {"start", "serve"},
    {"version", "--version"},
});

void add_store_option(Syntax& syntax, Invocation& invocation) {
    syntax.add("--store", "DIR", invocation.store_option,
               "The store [MIRROR_STORE, or ~/.local/share/mirror]");
}

/// Removes and returns the words before the command's name.
util::Strings take_leading_flags(util::Strings& words) {
    std::size_t count = 0;
    while (count < words.size() && words[count].starts_with('-')) {
        count += words[count] == "--store" && count + 1 < words.size() ? 2U : 1U;
    }
    const auto end = words.begin() + static_cast<std::ptrdiff_t>(count);
    util::Strings flags(words.begin(), end);
    words.erase(words.begin(), end);
    return flags;
}

/// Removes and returns the words after "--", which must never be parsed as our flags.
util::Strings take_program(util::Strings& words) {
    const auto dashes = std::ranges::find(words, "--");
    util::Strings program(dashes == words.end() ? dashes : dashes + 1, words.end());
    words.erase(dashes, words.end());
    return program;
}

Request parse_or_advise(const std::string& command, const Syntax& syntax, const util::Strings& words,
                        const std::string& advice) {
    try {
        return parse_words(command, syntax, words);
    } catch (const util::Error& error) {
        throw usage_error(error.what(), error.remedy().empty() ? advice : error.remedy() + "\n  " + advice);
    }
}

std::string version_text() {
    return fmt::format(
        "mirror {}\nReads formats up to: bundle {}, inventory {}, store {}, cache {}, bucket {}\n",
        MIRROR_VERSION, bundle::k_format, bundle::k_inventory_format, store::k_index_format,
        store::k_cache_format, store::k_bucket_format);
}

/// Returns the command to run, or null after printing the help or the version.
const CommandInfo* choose_command(Catalog& catalog, util::Strings words) {
    const auto leading = take_leading_flags(words);
    const auto request = parse_or_advise("mirror", catalog.syntax, leading,
                                         "A command's flags go after its name. See `mirror --help`.");
    if (catalog.wants_version) {
        print_bytes(version_text());
        return nullptr;
    }
    if (words.empty() || (request == Request::help && !util::has(command_names(), words[0]))) {
        print_bytes(overview(catalog));
        if (request == Request::help) {
            return nullptr;
        }
        throw usage_error("name a command");
    }
    const auto& info = catalog.find(words[0]);
    words.erase(words.begin());
    std::string advice;
    if (info.syntax.runs_a_program) {
        // Without the dashes, the program's own words are the likely mistake.
        advice = util::has(words, "--") ? "" : "The command to run goes after two dashes.\n  ";
        catalog.invocation.program = take_program(words);
    }
    advice += fmt::format("Usage: {}\n  `mirror {} --help` has its flags and examples.",
                          util::join(synopsis(info), " "), info.name);
    if (request == Request::help ||
        parse_or_advise("mirror " + info.name, info.syntax, words, advice) == Request::help) {
        print_bytes(help_for(info));
        return nullptr;
    }
    return &info;
}

} // namespace

store::Store Invocation::open_store() const {
    return {store_root(), warn_of};
}

util::Path Invocation::store_root() const {
    return store_option.empty() ? store::default_root(util::Environment::current())
                                : util::Path(store_option);
}

void tolerate_cache_damage(store::Store& store) {
    store.cache.database.tolerate_damage(
        [](const util::Error& error) { warn_of(error.about("the cache is not used")); });
}

Catalog::Catalog() {
    add_store_option(syntax, invocation);
    syntax.add_flag("--version", wants_version, "Print the version, and the formats that it reads");
    syntax.details = "Packs all that an install downloads into one file, and serves it at the original URLs "
                     "on a machine with no network.";
    syntax.examples = {"mirror pack jittor-1.3.1                           # connected machine",
                       "mirror run jittor-1.3.1.mirror -- ./install.sh     # air-gapped machine",
                       "mirror import jittor-1.3.1.mirror && mirror serve  # or as a daemon"};
    std::string group;
    for (const auto& row : k_commands) {
        if (row.make == nullptr) {
            group = row.name;
            continue;
        }
        auto& info = commands.emplace_back(CommandInfo{row.name, row.summary, group, row.make()});
        info.command->declare(info.syntax);
        if (info.syntax.has_json_flag) {
            info.syntax.add_flag(
                "--json", invocation.json,
                info.syntax.runs_a_program
                    ? "Print one JSON object at the end, and send the command's output to standard error"
                    : "Print one JSON object");
        }
        add_store_option(info.syntax, invocation);
    }
}

const CommandInfo& Catalog::find(const std::string& name) const {
    for (const auto& info : commands) {
        if (info.name == name) {
            return info;
        }
    }
    auto suggestion = util::did_you_mean(name, command_names());
    for (const auto& [theirs, ours] : k_synonyms) {
        if (name == theirs) {
            suggestion = util::did_you_mean(ours, {std::string(ours)});
        }
    }
    throw usage_error(fmt::format(R"(unknown command "{}"{})", address::redact_text(name), suggestion),
                      "`mirror help` lists them.");
}

util::Strings command_names() {
    util::Strings names;
    for (const auto& row : k_commands) {
        if (row.make != nullptr) {
            names.emplace_back(row.name);
        }
    }
    return names;
}

int run_command_line(util::Strings words) {
    Catalog catalog;
    const CommandInfo* chosen = nullptr;
    try {
        chosen = choose_command(catalog, std::move(words));
        return chosen == nullptr ? k_exit_done : chosen->command->run(catalog.invocation);
    } catch (const std::exception& error) {
        print_error(util::describe(error));
        const auto* own = dynamic_cast<const util::Error*>(&error);
        if (own != nullptr && own->kind() == util::Error::Kind::usage) {
            return k_exit_usage;
        }
        return chosen != nullptr && chosen->syntax.runs_a_program ? k_exit_own_failure : k_exit_failed;
    }
}

} // namespace mirror::tool
