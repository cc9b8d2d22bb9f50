#include "mirror/client/env/install.hpp"
#include "mirror/client/env/lasting.hpp"
#include "mirror/client/env/shell.hpp"
#include "mirror/client/env/undo.hpp"
#include "mirror/client/env/user_environment.hpp"
#include "mirror/net/tls/certificates.hpp"
#include "mirror/util/file.hpp"
#include "mirror/util/json.hpp"
#include "mirror_tool/command.hpp"
#include "mirror_tool/options.hpp"
#include "mirror_tool/output.hpp"

#include <fmt/core.h>
#include <unistd.h>

namespace mirror::tool {
namespace {

std::string fetch_authority(const util::Url& server) {
    const auto url = server.resolve("/ca.pem").value();
    try {
        const auto certificates = tls::certificates_in(read_page(url));
        if (certificates.size() != 1) {
            throw util::Error("it is not a certificate");
        }
        return certificates[0];
    } catch (const util::Error& error) {
        throw error.about(
            url.str(),
            "Check that `mirror serve` is running there, and listens on an address that you can reach.");
    }
}

/// Also gives `server` the login that the shell or ~/.netrc has for it, if it asks for one.
std::string log_in_for_authority(util::Url& server) {
    try {
        return fetch_authority(server);
    } catch (const util::Error& error) {
        if (error.cause() != util::Error::Cause::login_required) {
            throw;
        }
    }
    if (server.user_info.empty()) {
        server.user_info = env::stored_login(server, util::Environment::current());
        if (!server.user_info.empty()) {
            return log_in_for_authority(server);
        }
    }
    throw util::Error(fmt::format("the mirror at {} {}", server.host_and_port(),
                                  server.user_info.empty() ? "asks for a login" : "refuses the login"),
                      env::login_remedy(server));
}

/// An older daemon has no /api/v1/clients page, and gets the default setup.
env::Setup fetch_setup(const util::Url& server, const std::string& authority) {
    constexpr std::size_t k_largest_page = 1UL << 20U;
    const auto url = server.resolve("/api/v1/clients").value();
    std::string text;
    try {
        text = read_page(url, k_largest_page);
    } catch (const util::Error& error) {
        if (error.cause() == util::Error::Cause::not_found) {
            return env::make_setup(server, authority);
        }
        throw error.about(url.str(), "Check that `mirror serve` is what answers there.");
    }
    const auto page = util::parse_json_object(text);
    const util::JsonFields fields(page);
    const bool is_caching = fields.string("mode") == "cache";
    return env::make_setup(server, authority,
                           {.direct = fields.strings("direct"),
                            .scp_prefixes = fields.strings("scp_prefixes"),
                            .is_caching = is_caching,
                            .proxies_ftp = !is_caching || page.contains("holds_ftp"),
                            .needs_xet = fields.flag("needs_xet")});
}

/// Also takes the form that OpenSSL prints, "sha256 Fingerprint=AB:CD:...".
void require_fingerprint(const std::string& authority, std::string_view given) {
    const auto text = util::to_lower(util::trim(util::split(given, '=').back()));
    std::string_view digits = text;
    util::consume_prefix(digits, "sha256:");
    const auto expected = util::replace_all(digits, ":", "");
    if (const auto actual = tls::fingerprint(authority); actual != expected) {
        throw util::Error(fmt::format("the daemon's certificate authority has the fingerprint {}, not {}",
                                      actual, expected),
                          "Compare with `mirror ca` on the server. If that agrees with yours, something else "
                          "is answering.");
    }
}

std::string shell_script(const env::Setup& general, const std::string& shell) {
    // These write their own files, because the shell may be on the Windows side of WSL.
    if (shell == "powershell") {
        return env::powershell_bootstrap(general);
    }
    if (shell == "cmd") {
        return env::cmd_bootstrap(general);
    }
    const auto environment = util::Environment::current();
    const auto setup = env::fit_to_user(general, environment);
    const auto folder = env::write_user_files(setup, environment);
    if (folder.is_new_temporary) {
        print_message(fmt::format("there is no cache folder to write to, so the set-up is in {}. A job on "
                                  "another machine must set itself up.",
                                  folder.path.string()));
    }
    // The sh script fits itself to the user, since it may be saved and run elsewhere.
    return shell == "fish" ? env::fish_exports(setup, folder.path) : env::sh_exports(general, folder.path);
}

std::string undo_script(const std::string& shell) {
    if (shell == "cmd") {
        return util::replace_all(env::cmd_undo().undo, "\n", "\r\n");
    }
    if (shell == "powershell") {
        return env::powershell_undo().undo;
    }
    return shell == "fish" ? env::fish_undo().undo : env::sh_undo().undo;
}

std::string tool_configuration(const env::Setup& setup, const std::string& tool) {
    auto text = env::lasting_configuration(setup, tool);
    const auto instructions = env::lasting_instructions(setup, tool);
    if (instructions.empty() && !util::contains(text, env::k_folder)) {
        return text;
    }
    // Not under ~/.cache, which may be emptied at any time.
    const auto folder = util::Environment::current().user_folder("XDG_CONFIG_HOME", ".config") / "mirror" /
                        setup.folder_name();
    env::write_trust(setup, folder);
    if (!instructions.empty()) {
        util::write_file(folder / env::k_authority_name, tls::to_pem(setup.authority));
        print_message(util::replace_all(instructions, env::k_folder, folder.string()));
    }
    return util::replace_all(text, env::k_folder, folder.string());
}

/// If the output goes to a file of the user's own, only they may then read it.
void make_output_private() {
    struct stat status {};
    if (fstat(STDOUT_FILENO, &status) == 0 && S_ISREG(status.st_mode)) {
        fchmod(STDOUT_FILENO, status.st_mode & S_IRWXU);
    }
}

class Env : public Command {
public:
    void declare(Syntax& syntax) override {
        syntax.add("--server", "URL", m_server, "The daemon's address, as http://[NAME:PASSWORD@]HOST:3143");
        syntax.add_choice("--shell", m_shell, {"sh", "fish", "powershell", "cmd"}, "The syntax to print");
        syntax.add_choice("--for", m_tool, env::lasting_tools(),
                          "Print a lasting configuration instead, for one of these: " +
                              util::join(env::lasting_tools(), ", "));
        syntax.arguments.back().value = "TOOL"; // The choices do not fit on one line.
        syntax.add("--fingerprint", "SHA256", m_fingerprints,
                   "Trust the daemon only if `mirror ca` there printed this");
        syntax.add_flag("--undo", m_undoes, "Print what puts the shell back as it was. It needs no --server");
        syntax.has_json_flag = false;
        syntax.examples = {"eval \"$(mirror env --server http://10.0.0.5:3143)\"",
                           "mirror env --server http://10.0.0.5:3143 --shell fish | source",
                           "mirror env --server http://10.0.0.5:3143 --for bazel >> ~/.bazelrc",
                           "eval \"$(mirror env --undo)\""};
    }

    int run(const Invocation& /*invocation*/) override {
        if (m_undoes && !m_tool.empty()) {
            throw usage_error(
                "--undo is for a shell, and does not take back a file from --for",
                "Delete what you saved. For --for system, run: sh /etc/profile.d/mirror.sh remove");
        }
        if (m_undoes) {
            print_bytes(undo_script(m_shell));
            return k_exit_done;
        }
        if (m_server.empty()) {
            throw usage_error("--server is required",
                              "Give the daemon's address, as --server http://HOST:3143.");
        }
        auto server = parse_server(m_server);
        if (!m_tool.empty() && m_shell != "sh") {
            throw usage_error("--for prints a configuration file, which is the same for every shell",
                              "Leave out --shell.");
        }
        const auto authority = log_in_for_authority(server);
        for (const auto& fingerprint : m_fingerprints) {
            require_fingerprint(authority, fingerprint);
        }
        const auto setup = fetch_setup(server, authority);
        if (setup.login && !env::is_for_all_users(m_tool)) {
            make_output_private();
        }
        print_bytes(m_tool.empty() ? shell_script(setup, m_shell) : tool_configuration(setup, m_tool));
        return k_exit_done;
    }

private:
    std::string m_server;
    std::string m_shell = "sh";
    /// A list, so that an empty value is a mismatch rather than no check.
    util::Strings m_fingerprints;
    std::string m_tool;
    bool m_undoes = false;
};

} // namespace

std::unique_ptr<Command> make_env() {
    return std::make_unique<Env>();
}

} // namespace mirror::tool
