#include "mirror/bundle/in_place.hpp"
#include "mirror/ecosystems/table.hpp"
#include "mirror/report/miss_json.hpp"
#include "mirror/serve/admin/pages.hpp"
#include "mirror/serve/stored_files.hpp"
#include "mirror_tool/child.hpp"
#include "mirror_tool/command.hpp"
#include "mirror_tool/options.hpp"
#include "mirror_tool/output.hpp"
#include "mirror_tool/unlisted.hpp"

#include <fmt/core.h>

namespace mirror::tool {
namespace {

void report_misses(const std::vector<model::Miss>& misses) {
    std::string text =
        fmt::format("{} not in the mirror:", util::count_of(misses.size(), "download was", "downloads were"));
    for (const auto& miss : misses) {
        text += "\n    " + miss.describe();
    }
    print_message(
        text +
        "\n  `mirror misses -o wanted.toml` writes a manifest of them, to pack on a connected machine.");
}

void report_refused_ports(const std::vector<isolate::RefusedPort>& refused) {
    std::string text = "the command tried ports that the mirror answers only as a proxy:";
    for (const auto& [port, name] : refused) {
        text += fmt::format("\n    port {}{}{}", port, name.empty() ? "" : ", after looking up ",
                            util::printable(name));
    }
    print_message(text + "\n  Without the proxy variables, a client reaches only ports 80 and 443. Pass them "
                         "on to it.");
}

util::json::object run_json(int status, const std::vector<model::Miss>& misses,
                            const std::vector<isolate::RefusedPort>& refused) {
    util::json::array ports;
    for (const auto& [port, name] : refused) {
        ports.push_back(util::json::object{{"port", port}, {"host", name}});
    }
    auto object = report::misses_json(misses);
    object["status"] = status;
    object["refused_ports"] = std::move(ports);
    return object;
}

void refuse_snapshot_names(store::Store& store, const util::Strings& bundles) {
    for (const auto& name : bundles) {
        if (util::is_plain_name(name) && !fs::exists(name) && !fs::exists(name + ".001") &&
            util::has(store.index.slots(), name)) {
            throw util::Error(fmt::format("{} is a snapshot in the store, and not a bundle", name),
                              "Write it as --snapshot " + name);
        }
    }
}

util::Strings misleading_variables(const serve::Holdings& holdings) {
    serve::Memo memo;
    serve::StoredFiles held(holdings, memo);
    util::Strings names;
    for (const auto* row : ecosystems::all()) {
        if (row->hub != nullptr && row->hub->misleading_variable != nullptr) {
            names.push_back(row->hub->misleading_variable(held));
        }
    }
    std::erase(names, "");
    return names;
}

class Run : public Command {
public:
    void declare(Syntax& syntax) override {
        syntax.runs_a_program = true;
        syntax.details = "It needs no root and changes no settings. It lists any misses at the end, and "
                         "exits as the command did.";
        syntax.add("BUNDLE", "", m_bundles,
                   "Bundles to serve where they lie [the whole store]; the command follows --");
        syntax.add("--snapshot", "NAME", m_snapshots, "Serve this snapshot of the store");
        syntax.add_flag("--strict", m_strict, "Exit 125 if anything was not in the mirror");
        syntax.add_flag("--isolate", m_child.isolate,
                        "Let the command reach only the mirror, with or without the proxy");
        syntax.add_flag("--fresh-home", m_child.fresh_home, "Give the command an empty home folder");
        declare_trust(syntax, m_trusted_keys);
        syntax.examples = {"mirror run jittor-1.3.1.mirror -- ./install.sh",
                           "mirror run --strict -- pip install numpy",
                           "mirror run app.mirror --isolate --fresh-home --strict -- ./install.sh",
                           "mirror run jittor-1.3.1.mirror -- bash    # a shell that uses the mirror"};
    }

    int run(const Invocation& invocation) override {
        require_program(invocation, "mirror run BUNDLE -- ./install.sh");
        if (!m_trusted_keys.empty() && m_bundles.empty()) {
            throw usage_error("--trust checks bundles, and none is named",
                              "For snapshots in the store, give it to `mirror import`.");
        }
        auto store = invocation.open_store();
        tolerate_cache_damage(store);
        refuse_snapshot_names(store, m_bundles);
        auto settings = private_daemon_settings();
        settings.scope = m_snapshots;
        settings.bundles = m_bundles;
        settings.trusted_keys = m_trusted_keys;
        if (open_bundles(store, store.root(), settings); settings.in_place) {
            settings.in_place->mount();
        }
        if (const auto& scope = settings.scope; scope.size() > 1) {
            warn_of_unlisted(store, scope, {scope.begin(), scope.end() - 1});
        }
        m_child.setup.scp_prefixes = admin::scp_prefixes_of({store, settings.scope, false});
        const serve::Holdings holdings = {store, settings.scope, settings.scope.empty()};
        m_child.setup.needs_xet = admin::needs_xet(holdings);
        m_child.unset = misleading_variables(holdings);

        const auto signals = hold_child_signals();
        daemon::Daemon daemon(store, settings);
        const auto [status, refused] = run_child(invocation, daemon, m_child, signals);

        const auto misses = daemon.misses();
        if (!misses.empty()) {
            report_misses(misses);
        }
        if (!refused.empty()) {
            report_refused_ports(refused);
        }
        if (invocation.json) {
            print_json(run_json(status, misses, refused));
        }
        return m_strict && !(misses.empty() && refused.empty()) ? k_exit_own_failure : status;
    }

private:
    util::Strings m_bundles;
    util::Strings m_snapshots;
    util::Strings m_trusted_keys;
    bool m_strict = false;
    ChildOptions m_child;
};

} // namespace

std::unique_ptr<Command> make_run() {
    return std::make_unique<Run>();
}

} // namespace mirror::tool
