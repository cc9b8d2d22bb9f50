#include "containers.hpp"

#include "mirror/client/env/lasting.hpp"
#include "mirror/util/json.hpp"
#include "tool_settings.hpp"

#include <fmt/core.h>

#include <array>

namespace mirror::env {
namespace {

/// Podman cannot pass a wildcard's match on to a mirror, so each registry needs an entry of its own.
constexpr std::array k_public_registries = {"docker.io",      "quay.io",          "ghcr.io",
                                            "gcr.io",         "registry.k8s.io",  "nvcr.io",
                                            "public.ecr.aws", "mcr.microsoft.com"};

std::string podman_entry(std::string_view registry, std::string_view mirror) {
    return fmt::format(R"(
[[registry]]
location = "{0}"
[[registry.mirror]]
location = "{1}/{0}"
insecure = true
)",
                       registry, mirror);
}

} // namespace

std::string for_docker(const Setup& setup) {
    const util::json::object proxies = {{"http-proxy", setup.proxy()},
                                        {"https-proxy", setup.proxy()},
                                        {"no-proxy", util::join(setup.unproxied_hosts(), ",")}};
    return util::pretty_json(util::json::object{{"proxies", proxies}});
}

std::string docker_instructions(const Setup& setup) {
    // The system's roots, because certs.d would need a folder for each registry.
    return fmt::format(R"(save this as /etc/docker/daemon.json, or merge it into that.
  Docker must also trust the daemon's authority. As root, run:
    cp '{0}' /usr/local/share/ca-certificates/mirror.crt
    update-ca-certificates
    systemctl restart docker
  On Red Hat systems, copy it to /etc/pki/ca-trust/source/anchors/ and run update-ca-trust.
  Every program on this machine then trusts it. To limit that to Docker and one registry, copy it to
  /etc/docker/certs.d/REGISTRY/mirror.crt instead. That does not work for Docker Hub.
  Docker before 23.0 does not start with this file. Put these lines in
  /etc/systemd/system/docker.service.d/mirror.conf instead, and run systemctl daemon-reload:
    [Service]
    Environment=HTTP_PROXY={1} HTTPS_PROXY={1} NO_PROXY={2}{3})",
                       in_folder(k_authority_name),
                       setup.login
                           ? fmt::format("http://NAME:PASSWORD@{}", util::cut(setup.server, "://").after)
                           : setup.server,
                       util::join(setup.unproxied_hosts(), ","),
                       setup.login ? "\n  The file holds a password, so make it readable only by root." : "");
}

std::string for_containerd(const Setup& setup) {
    std::string text = R"(# Save this as /etc/containerd/certs.d/_default/hosts.toml.
# Containerd reads it only if /etc/containerd/config.toml has config_path = "/etc/containerd/certs.d" under
# [plugins."io.containerd.cri.v1.images".registry], or in 1.x [plugins."io.containerd.grpc.v1.cri".registry].
# Restart it after adding that. Ctr needs --hosts-dir /etc/containerd/certs.d instead.
# A registry with its own folder in certs.d does not use this file.
)";
    for (const auto& host : setup.direct) {
        text += fmt::format("# To reach {0} directly, make the empty folder /etc/containerd/certs.d/{0}\n",
                            host_in_url(host));
    }
    if (!setup.direct.empty()) {
        text += "# End such a folder's name with :PORT if the images' names have a port.\n";
    }
    // With no `server`, pushes and whatever the daemon lacks go to the registry itself.
    text += fmt::format("{}[host.\"{}\"]\ncapabilities = [\"pull\", \"resolve\"]\n",
                        login_warning(setup, "#"), setup.server);
    if (setup.login) {
        text += fmt::format("[host.\"{}\".header]\nauthorization = \"{}\"\n", setup.server,
                            setup.login->authorization());
    }
    return text;
}

std::string for_podman(const Setup& setup) {
    std::string text = R"(# Save this as /etc/containers/registries.conf.d/99-mirror.conf.
# For one user, save it in ~/.config/containers/registries.conf.d/. Skopeo, Buildah and CRI-O read it too.
# For another registry, copy an entry and change the registry's name in both locations. A name with a
# port cannot be part of a location, so such a registry needs the variables that `mirror env` prints.
# An entry here replaces one for the same registry in an earlier file, even one that blocks it.
# "insecure" lets Podman speak plain http to the mirror, and does not apply to the registry itself.
)";
    if (setup.login) {
        text += fmt::format("# This file cannot hold a login. Run: podman login --tls-verify=false {}\n",
                            util::cut(setup.server, "://").after);
    }
    for (const auto* registry : k_public_registries) {
        if (!util::has(setup.direct, registry)) {
            text += podman_entry(registry, util::cut(setup.server, "://").after);
        }
    }
    return text;
}

} // namespace mirror::env
