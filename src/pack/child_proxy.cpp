#include "child_proxy.hpp"

namespace mirror::pack {
namespace {

upstream::LoopbackProxy::Route route_through(std::shared_ptr<upstream::Client> client, bool may_log_in,
                                             util::Progress& progress) {
    // Git and the solvers have stall timeouts of their own.
    const auto wait_long = [](upstream::Request& request) {
        request.first_byte_timeout = request.stall_timeout = std::chrono::minutes(15);
    };
    // Those programs do not say why a site could not be reached.
    const auto warn_once = [&progress, warned = util::Strings()](const util::Url& url,
                                                                 const upstream::Failure& failure) mutable {
        if (const auto error = failure.about(url.authority()); !util::has(warned, error.what())) {
            warned.emplace_back(error.what());
            progress.warn(util::describe(error));
        }
        return failure.kind() == util::Error::Kind::transient ? 502 : 403; // A 403 is not retried.
    };
    return {.client = std::move(client),
            .on_request = wait_long,
            .on_failure = warn_once,
            .may_log_in = may_log_in};
}

} // namespace

util::Environment with_proxy(util::Environment environment, const std::string& proxy) {
    for (const auto* name : k_proxy_variables) {
        environment.set(name, proxy);
    }
    return environment;
}

ChildProxy::ChildProxy(std::shared_ptr<upstream::Client> client, bool may_log_in, util::Progress& progress)
    : m_server(1, [&progress](const std::exception& error) { progress.warn(util::describe(error)); }),
      m_ticket(m_proxy, route_through(std::move(client), may_log_in, progress)) {
    m_server.start();
}

} // namespace mirror::pack
