#include "mirror/store/misses.hpp"
#include "mirror/ecosystems/table.hpp"
#include "mirror/report/follow_up.hpp"
#include "mirror/report/miss_json.hpp"
#include "mirror/util/folder.hpp"
#include "mirror_tool/bucket_option.hpp"
#include "mirror_tool/command.hpp"
#include "mirror_tool/options.hpp"
#include "mirror_tool/output.hpp"

#include <fmt/core.h>

namespace mirror::tool {
namespace {

std::vector<model::Miss> fetch_misses(const util::Url& server) {
    const auto url = server.resolve("/api/v1/misses").value();
    try {
        return report::parse_misses(read_page(url));
    } catch (const util::Error& error) {
        throw error.about(url.str(), "Check that `mirror serve` is running there. If it is an older one, run "
                                     "`mirror misses` on its machine.");
    }
}

void print_misses(const std::vector<model::Miss>& misses) {
    std::vector<util::Strings> rows;
    rows.reserve(misses.size());
    for (const auto& miss : misses) {
        const auto target = fmt::format(
            "{}{}{}{}", miss.runtime.empty() ? "" : " for " + ecosystems::title_of(miss.ecosystem) + ' ',
            miss.runtime, miss.platform.empty() ? "" : " on ", miss.platform);
        rows.push_back({miss.last_seen, miss.client, fmt::format("{}x", miss.count), miss.kind,
                        miss.describe() + target});
    }
    print_table(rows);
}

void write_manifest(const std::vector<model::Miss>& misses, const std::string& path) {
    const auto manifest = report::follow_up(misses, report::follow_up_name());
    util::AtomicFile output(path);
    output.file().write(manifest.toml);
    output.commit();
    if (manifest.left_out > 0) {
        print_warning(fmt::format("{} cannot be packed; the manifest's last lines say why",
                                  util::count_of(manifest.left_out, "miss", "misses")));
    }
    if (manifest.entries == 0) {
        print_message("the manifest has nothing to pack");
    } else if (!util::is_standard_output(path)) {
        print_message(fmt::format(
            "wrote a manifest with {}. Read it, and then on a connected machine run:\n  mirror pack {}",
            util::count_of(manifest.entries, "entry", "entries"), util::shell_quote(path)));
    }
}

class Misses : public Command {
public:
    void declare(Syntax& syntax) override {
        syntax.details = "Any client can add to the list, so read the manifest before you pack it.";
        syntax.add("-o,--output", "MANIFEST", m_output, "Write a manifest that packs them");
        syntax.add("--server", "URL", m_server, "Ask this daemon instead of the store");
        syntax.add_flag("--clear", m_clear, "Forget them all, after writing any manifest");
        m_bucket.declare(syntax);
        syntax.examples = {"mirror misses", "mirror misses --server http://10.0.0.5:3143 -o wanted.toml"};
    }

    int run(const Invocation& invocation) override {
        if (m_clear && !m_server.empty()) {
            throw usage_error("--clear cannot go with --server, since a daemon's pages are read-only",
                              "Run `mirror misses --clear` on the daemon's machine.");
        }
        if (invocation.json) {
            require_stdout_for_json("manifest", m_output);
        }
        if (!m_server.empty()) {
            show(fetch_misses(parse_server(m_server)), invocation.json);
            return k_exit_done;
        }
        Location location(invocation, m_bucket);
        auto& store = location.synced_store();
        if (location.replica) {
            location.replica->sync_cache();
        }
        tolerate_cache_damage(store);
        store::MissList list(store);
        if (!m_clear || !m_output.empty()) {
            show(list.unanswered(), invocation.json);
        } else if (invocation.json) {
            print_json(report::misses_json({}));
        }
        if (m_clear) {
            list.clear();
            print_message("the list of misses is cleared");
        }
        return k_exit_done;
    }

private:
    void show(const std::vector<model::Miss>& misses, bool json) const {
        if (misses.empty() && !json) {
            print_message("there are no misses");
        }
        if (!m_output.empty()) {
            write_manifest(misses, m_output);
        }
        if (json) {
            print_json(report::misses_json(misses));
        } else if (m_output.empty()) {
            print_misses(misses);
        }
    }

    std::string m_output;
    BucketOption m_bucket;
    std::string m_server;
    bool m_clear = false;
};

} // namespace

std::unique_ptr<Command> make_misses() {
    return std::make_unique<Misses>();
}

} // namespace mirror::tool
