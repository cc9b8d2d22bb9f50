#include "probe.hpp"

#include "background_task.hpp"

#include <fmt/core.h>

namespace mirror::doctor {
namespace {

constexpr std::chrono::seconds k_probe_limit{5};

/// Only the name lookup can outlast the question's own limit.
Probe ask(const ProbeRequest& question) {
    BackgroundTask<Probe> task([question](const std::stop_token&) { return send_probe(question); });
    return task.result_by(after(k_probe_limit + std::chrono::seconds(3)))
        .value_or(Probe{Probe::End::unknown_name,
                        fmt::format("cannot look up {}: no name server answers", question.server.host)});
}

} // namespace

Probe probe_page(const util::Url& server, const std::string& path) {
    return ask({server, path, k_probe_limit});
}

Probe probe_tunnel(const util::Url& server, const std::string& authority) {
    return ask({server, "/healthz", k_probe_limit, std::string(k_trial_host), authority});
}

} // namespace mirror::doctor
