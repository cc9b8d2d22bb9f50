#include "mirror/client/env/install.hpp"
#include "mirror/client/env/lasting.hpp"
#include "mirror/client/env/shell.hpp"
#include "mirror/client/env/user_environment.hpp"
#include "mirror/util/process.hpp"
#include "test.hpp"

namespace mirror::env {
namespace {

using util::contains;

Setup setup_with(const util::Strings& direct = {}) {
    return make_setup(test::url("http://box:3143"), "certificate", {.direct = direct});
}

util::Environment bare_environment() {
    util::Environment environment;
    environment.set("PATH", "/usr/bin:/bin");
    return environment;
}

std::string git_fetches_from(const Setup& setup, const std::string& url) {
    const auto environment = apply(setup, "/f", bare_environment());
    return std::string(util::trim(util::run({{"git", "ls-remote", "--get-url", url}, environment}).output));
}

} // namespace

TEST_CASE("direct hosts stay out of the proxy") {
    const auto setup = setup_with({"Git.Corp", "fd00::7", "git.corp"});
    const auto environment = apply(setup, "/f", {});
    for (const auto* name : {"no_proxy", "NO_PROXY", "npm_config_noproxy"}) {
        CHECK(environment.get(name) == "localhost,127.0.0.1,::1,box,git.corp,fd00::7");
    }
    CHECK(environment.get("JAVA_TOOL_OPTIONS")
              .ends_with("nonProxyHosts=127.*|localhost|127.0.0.1|[::1]|box|git.corp|*.git.corp|[fd00::7]"));
    for (const auto& script : {sh_bootstrap(setup), fish_exports(setup, "/f"), powershell_bootstrap(setup),
                               cmd_bootstrap(setup)}) {
        CHECK(contains(script, "box,git.corp,fd00::7"));
    }
    CHECK(contains(lasting_configuration(setup, "apt"), "Acquire::https::Proxy::git.corp \"DIRECT\";"));
    CHECK(contains(lasting_configuration(setup, "conda"), "'https://git.corp': ''"));
    CHECK(contains(lasting_configuration(setup, "bazel"), "|git.corp|"));
    CHECK_FALSE(contains(lasting_configuration(setup, "pip"), "proxy"));
    CHECK(setup.folder_name() != setup_with().folder_name());
}

TEST_CASE("direct hosts stay out of git's rewrites, and longer names do not") {
    const auto setup = setup_with({"git.corp"});
    for (const auto* url :
         {"git@git.corp:a/b", "git://git.corp/a", "ssh://git.corp/a", "ssh://git@git.corp:2222/a",
          "https://git.corp/a", "https://git.corp:8443/a", "http://localhost:8000/a"}) {
        CHECK(git_fetches_from(setup, url) == url);
        CHECK(git_fetches_from(for_windows(setup), url) == url);
    }
    CHECK(git_fetches_from(setup, "git@git.corp.com:a") == "http://mirror.invalid/scp/git.corp.com:a");
}

TEST_CASE("a bundle's spellings become rewrites only if they are plain, and not of a direct host") {
    const auto setup = make_setup(
        test::url("http://box:3143"), "certificate",
        {.direct = {"git.corp"},
         .scp_prefixes = {"me@h.test:", "h.test:", "me@git.corp:", "a'b@h.test:", "$x@h.test:", "h"}});
    CHECK(setup.scp_prefixes == util::Strings{"me@h.test:", "h.test:"});
    CHECK(git_fetches_from(setup, "me@h.test:a") == "http://mirror.invalid/scp/me@h.test:a");
    CHECK(git_fetches_from(setup, "h.test:a") == "http://mirror.invalid/scp/@h.test:a");
    CHECK(git_fetches_from(setup_with(), "org-chart") == "org-chart");
}

TEST_CASE("on Windows git goes through /fetch/") {
    CHECK(git_fetches_from(for_windows(setup_with()), "https://h/a") == "http://box:3143/fetch/h/a");
    CHECK(git_fetches_from(for_windows(setup_with()), "http://box:3143/fetch/h/a") ==
          "http://box:3143/fetch/h/a");
    CHECK(contains(cmd_bootstrap(setup_with()), "'url.http://box:3143/fetch/.insteadOf=https://'"));
}

TEST_CASE("a direct host is a host and nothing more") {
    for (const auto* text :
         {"", "a b", "a'b", "*.corp", "a,b", "corp:22", "corp/x", "me@corp", "https://corp"}) {
        CAPTURE(text);
        CHECK(contains(test::error_of([&] { setup_with({text}); }), "is not a host name"));
    }
    CHECK(setup_with({"[::2]", "10.0.0.1"}).direct == util::Strings{"::2", "10.0.0.1"});
}

TEST_CASE("wrappers go first on PATH once, unless PATH cannot name their folder") {
    auto setup = setup_with();
    setup.wrappers = {{"tool", ""}};
    const auto once = apply(setup, "/f", bare_environment());
    CHECK(once.get("PATH") == "/f/mirror-wrappers/tool:/usr/bin:/bin");
    CHECK(apply(setup, "/f", once).get("PATH") == once.get("PATH"));
    CHECK(apply(setup, "/a:b", bare_environment()).get("PATH") == "/usr/bin:/bin");
}

TEST_CASE("a CONDARC of the user's own stays, and another mirror's does not") {
    const auto condarc_after = [](const char* before) {
        auto environment = bare_environment();
        environment.set("CONDARC", before);
        return apply(fit_to_user(setup_with(), environment), "/f", environment).get("CONDARC");
    };
    CHECK(condarc_after("/own/condarc") == "/own/condarc");
    CHECK(condarc_after("/other/mirror-conda.yml") == "/f/mirror-conda.yml");
}

} // namespace mirror::env
