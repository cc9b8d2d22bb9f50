#include "roots.hpp"

#include "mirror/net/tls/certificates.hpp"

#include <fmt/core.h>

#include <map>

namespace mirror::doctor {
namespace {

constexpr std::string_view k_gone = "which is gone or cannot be read";
constexpr std::string_view k_java_option = "-Djavax.net.ssl.trustStore=";

std::optional<std::string> read_regular(const util::Path& file) {
    std::error_code unreachable;
    return fs::is_regular_file(file, unreachable) ? util::try_read_file(file) : std::nullopt;
}

/// The last one wins.
std::string java_trust_store(const std::string& options) {
    const auto start = options.rfind(k_java_option);
    auto rest =
        start == std::string::npos ? "" : std::string_view(options).substr(start + k_java_option.size());
    const bool is_quoted = util::consume_prefix(rest, "\"");
    return std::string(util::cut(rest, is_quoted ? "\"" : " ").before);
}

/// The variables, by the file that they name.
std::map<std::string, util::Strings> named_roots(const util::Environment& environment) {
    std::map<std::string, util::Strings> files;
    for (const auto* name : {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "PIP_CERT",
                             "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS", "npm_config_cafile", "CONDA_SSL_VERIFY",
                             "MAMBA_SSL_VERIFY", "CARGO_HTTP_CAINFO"}) {
        // Conda's may be a word such as "true", and some may be folders.
        std::error_code unreachable;
        if (const auto value = environment.get(name);
            util::contains(value, "/") && !fs::is_directory(value, unreachable)) {
            files[value].emplace_back(name);
        }
    }
    if (const auto store = java_trust_store(environment.get("JAVA_TOOL_OPTIONS")); !store.empty()) {
        files[store].emplace_back("JAVA_TOOL_OPTIONS");
    }
    return files;
}

std::string describe_naming(const util::Strings& variables, const std::string& file, std::string_view fault) {
    return variables.size() == 1
               ? fmt::format("{} names {}, {}", variables[0], file, fault)
               : fmt::format("{} and {} name {}, {}", variables[0],
                             util::count_of(variables.size() - 1, "other variable"), file, fault);
}

} // namespace

std::optional<std::string> roots_fault(const util::Path& file, const Daemon& daemon) {
    const auto bytes = read_regular(file);
    if (!bytes) {
        return std::string(k_gone);
    }
    // Java's store holds the DER as it is.
    if (util::contains(*bytes, daemon.authority) ||
        util::has(tls::certificates_in(*bytes), daemon.authority)) {
        return std::nullopt;
    }
    return "which lacks the daemon's authority";
}

bool system_trusts(const Daemon& daemon) {
    const auto& files = tls::system_root_files();
    return std::any_of(files.begin(), files.end(),
                       [&](const auto& file) { return !roots_fault(file, daemon); });
}

Findings check_trust_variables(const Client& client) {
    const auto files = named_roots(client.environment);
    const bool is_system_wide = system_trusts(client.daemon);
    if (files.empty() && !is_system_wide) {
        return {{"authority", Verdict::failed,
                 "neither SSL_CERT_FILE nor the system's roots have the daemon's authority", client.set_up}};
    }
    const auto folder = client.environment.get("MIRROR_CLIENT_FOLDER");
    Findings findings;
    for (const auto& [file, variables] : files) {
        if (auto fault = roots_fault(file, client.daemon)) {
            const bool is_gone = fault == k_gone;
            if (!is_gone && !folder.empty() && file.starts_with(folder)) {
                *fault += ": it was made for another daemon, or before `mirror ca --rotate`";
            }
            // Many builds read the system's roots as well.
            findings.push_back({"authority", is_system_wide && !is_gone ? Verdict::warning : Verdict::failed,
                                describe_naming(variables, file, *fault), client.set_up});
        }
    }
    if (findings.empty()) {
        findings.push_back({"authority", Verdict::ok,
                            files.empty() ? "the system's roots have it"
                                          : "the files that this shell's variables name have it"});
    }
    return findings;
}

Findings check_trust_variables_for_packing(const util::Environment& environment) {
    Findings findings;
    for (auto [file, variables] : named_roots(environment)) {
        if (!read_regular(file)) {
            findings.push_back(
                {"authority",
                 Verdict::failed,
                 describe_naming(variables, file, k_gone),
                 {"Restore the file, or do without it:", {"unset " + util::join(variables, " ")}}});
        }
    }
    return findings;
}

} // namespace mirror::doctor
