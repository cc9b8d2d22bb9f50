#include "command.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/store/store.hpp"
#include "mirror/util/error.hpp"
#include "mirror/util/spelling.hpp"
#include "output.hpp"

#include <fmt/core.h>

#include <array>

namespace mirror::tool {
namespace {

/// A command, or with a name alone the heading of those that follow.
struct Listed {
    const char* name;
    const char* summary = nullptr;
    std::unique_ptr<Command> (*make)() = nullptr;
};

constexpr std::array k_commands = std::to_array<Listed>({
    {"Making a bundle"},
    {"pack", "Fetch all that a manifest names, and write it as one bundle", make_pack},
    {"record", "Run a command, and write all that it downloads as one bundle", make_record},
    {"scan", "Find what a source tree will download, and write a manifest", make_scan},
    {"manifests", "List the built-in manifests, or print one", make_manifests},
    {"export", "Write a snapshot in the store, or the cache, as a bundle", make_export},
    {"keygen", "Make a pair of keys for signing bundles", make_keygen},

    {"Using a bundle"},
    {"run", "Run a command, answering its downloads from bundles or the store", make_run},
    {"import", "Add bundles to the store", make_import},
    {"inspect", "Show what a bundle holds", make_inspect},
    {"verify", "Check every byte of a bundle", make_verify},
    {"get", "Copy one file out of the store", make_get},

    {"Serving a LAN"},
    {"serve", "Answer HTTP, HTTPS and git from the store, as a proxy", make_serve},
    {"env", "Print the settings that point a shell at a daemon", make_env},
    {"ca", "Print the fingerprint of the store's certificate authority", make_ca},

    {"Keeping a store"},
    {"list", "List the snapshots in the store", make_list},
    {"misses", "List what was asked for and is not in the store", make_misses},
    {"inventory", "Write what the store holds, for --since to leave out", make_inventory},
    {"remove", "Remove a snapshot, or a URL from the cache", make_remove},
    {"gc", "Free the space that no snapshot needs", make_gc},
    {"check", "Look for damage in the store", make_check},

    {"Getting help"},
    {"doctor", "Find why downloads do not reach a daemon, and what to do", make_doctor},
    {"help", "Show the commands, or one command's flags and examples", make_help},
    {"man", "Print the manual page", make_man},
    {"completions", "Print the script that makes Tab complete mirror's commands", make_completions},
});

/// What other tools call the same thing.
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

} // namespace

store::Store Invocation::open_store() const {
    return {store_root(), warn_of};
}

util::Path Invocation::store_root() const {
    return store_option.empty() ? store::default_root(util::Environment::current())
                                : util::Path(store_option);
}

Catalog::Catalog() {
    add_store_option(syntax, invocation);
    syntax.add_flag("--version", wants_version, "Print the version, and the formats that it reads");
    syntax.add_details(
        "Packs all that an install downloads into one file, and serves it at the original URLs "
        "on a machine with no network.");
    syntax.add_examples({"mirror pack jittor-1.3.1                           # connected machine",
                         "mirror run jittor-1.3.1.mirror -- ./install.sh     # air-gapped machine",
                         "mirror import jittor-1.3.1.mirror && mirror serve  # or as a daemon"});
    std::string group;
    for (const auto& listed : k_commands) {
        if (listed.make == nullptr) {
            group = listed.name;
            continue;
        }
        auto& listing = listings.emplace_back(Listing{listed.name, listed.summary, group, listed.make()});
        listing.command->declare(listing.syntax);
        add_store_option(listing.syntax, invocation);
    }
}

const Listing& Catalog::find(const std::string& name) const {
    for (const auto& listing : listings) {
        if (listing.name == name) {
            return listing;
        }
    }
    auto suggestion = util::did_you_mean(name, command_names());
    for (const auto& [theirs, ours] : k_synonyms) {
        if (name == theirs) {
            suggestion = util::did_you_mean(ours, {std::string(ours)});
        }
    }
    throw util::Error(fmt::format(R"(unknown command "{}"{})", address::redact_text(name), suggestion),
                      "`mirror help` lists them.", util::Error::Kind::usage);
}

util::Strings command_names() {
    util::Strings names;
    for (const auto& listed : k_commands) {
        if (listed.make != nullptr) {
            names.emplace_back(listed.name);
        }
    }
    return names;
}

} // namespace mirror::tool
