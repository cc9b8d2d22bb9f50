#include "mirror/pack/warm.hpp"
#include "mirror/net/upstream/settings.hpp"
#include "mirror/util/folder.hpp"
#include "mirror/util/memory.hpp"
#include "mirror_tool/caching_daemon.hpp"
#include "mirror_tool/command.hpp"
#include "mirror_tool/options.hpp"
#include "mirror_tool/output.hpp"
#include "mirror_tool/pack_input.hpp"
#include "mirror_tool/progress_display.hpp"
#include "mirror_tool/snapshot_report.hpp"

#include <fmt/core.h>

namespace mirror::tool {
namespace {

util::Url daemon_in_proxy_variables() {
    auto environment = util::Environment::current();
    environment.unset("no_proxy");
    environment.unset("NO_PROXY");
    for (const auto* site : {"https://any.invalid", "http://any.invalid"}) {
        if (auto proxy = upstream::proxy_for(util::Url::parse(site).value(), environment);
            proxy && proxy->is_http()) {
            return std::move(*proxy);
        }
    }
    throw usage_error("`mirror warm` needs a daemon, and this shell is set up for none",
                      "Add --server http://HOST:3143.");
}

std::uint64_t size_of_files(const model::Snapshot& snapshot) {
    std::uint64_t bytes = 0;
    std::set<std::string_view> seen;
    for (const auto& file : snapshot.files) {
        bytes += seen.insert(file.sha256).second ? file.size : 0;
    }
    return bytes;
}

class Warm : public Command {
public:
    void declare(Syntax& syntax) override {
        syntax.details =
            "It needs no route but the daemon, and keeps nothing on this machine. It exits 3 if the "
            "daemon did not keep something.";
        m_input.declare_targets(syntax);
        syntax.add("--server", "URL", m_server, "The daemon [the one that the proxy variables lead to]");
        m_input.declare_selection(syntax);
        syntax.examples = {"mirror warm course.toml --server http://10.0.0.5:3143",
                           "mirror warm uv.lock https://huggingface.co/OWNER/MODEL docker://python:3.12"};
    }

    int run(const Invocation& invocation) override {
        util::share_one_heap();
        const auto server = m_server ? parse_server(*m_server) : daemon_in_proxy_variables();
        m_input.apply_flags();
        auto manifest = m_input.load();
        const CachingDaemon daemon(server);
        const util::TempFolder folder;
        daemon.use_as_proxy(folder.path());
        store::Store scratch(folder.path() / "store", warn_of);
        ProgressDisplay progress;
        const auto warmed = pack::warm_cache(scratch, std::move(manifest), m_input.options, progress);

        const auto& snapshot = warmed.snapshot;
        const auto bytes = size_of_files(snapshot);
        const bool fits = bytes <= daemon.size_limit();
        if (!fits) {
            print_warning(fmt::format("the files take {}, and the daemon keeps only {}; raise its --max-size",
                                      util::human_size(bytes), util::human_size(daemon.size_limit())));
        }
        util::Strings lines;
        util::json::array not_kept;
        for (const auto& [url, reason] : warmed.not_kept) {
            lines.push_back(fmt::format("{}: {}", url, reason));
            not_kept.push_back(util::json::object{{"url", url}, {"reason", reason}});
        }
        if (!lines.empty()) {
            print_warning(fmt::format("the daemon did not keep {}, which will fail with the link down:{}",
                                      util::count_of(lines.size(), "download"), util::list_briefly(lines)));
        }
        if (invocation.json) {
            print_json({{"server", daemon.name()},
                        {"size", bytes},
                        {"snapshot", overview_json(snapshot)},
                        {"not_kept", not_kept}});
        } else {
            print_line(fmt::format("Fetched {} through {}: {}.", snapshot.name, daemon.name(),
                                   describe_contents(snapshot)));
        }
        const bool is_complete =
            fits && lines.empty() && std::ranges::all_of(snapshot.omissions, &model::Omission::optional);
        return is_complete ? k_exit_done : k_exit_incomplete;
    }

private:
    PackInput m_input{"mirror warm"};
    std::optional<std::string> m_server;
};

} // namespace

std::unique_ptr<Command> make_warm() {
    return std::make_unique<Warm>();
}

} // namespace mirror::tool
