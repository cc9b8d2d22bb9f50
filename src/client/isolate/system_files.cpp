// Prepares the files that are mounted over the system's resolver settings and trust stores.

#include "mirror/client/env/truststore.hpp"
#include "mirror/client/isolate/sandbox.hpp"
#include "mirror/net/tls/certificates.hpp"
#include "mirror/net/tls/openssl.hpp"
#include "mirror/util/folder.hpp"

#include <fmt/core.h>

#include <unistd.h>

#include <array>
#include <set>

namespace mirror::isolate {
namespace {

// These sockets would let the host answer lookups, with real addresses.
constexpr std::array k_resolver_sockets = {"/run/nscd/socket", "/var/run/nscd/socket",
                                           "/run/systemd/resolve/io.systemd.Resolve",
                                           "/run/avahi-daemon/socket"};
constexpr std::array k_hashed_folders = {"/etc/ssl/certs", "/etc/pki/tls/certs",
                                         "/etc/pki/ca-trust/extracted/pem/directory-hash",
                                         "/var/lib/ca-certificates/openssl", "/var/lib/ca-certificates/pem"};
constexpr std::array k_further_bundles = {"/etc/pki/tls/cert.pem", "/etc/pki/tls/certs/ca-bundle.trust.crt",
                                          "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
                                          "/var/lib/ca-certificates/ca-bundle.pem"};
constexpr std::array k_java_stores = {"/etc/ssl/certs/java/cacerts", "/etc/pki/java/cacerts",
                                      "/etc/pki/ca-trust/extracted/java/cacerts",
                                      "/var/lib/ca-certificates/java-cacerts"};

/// Makes the file world-readable whatever the umask, since root's command may switch to another user.
void write_public(const util::Path& path, std::string_view content) {
    fs::remove(path);
    util::write_file(path, content);
    fs::permissions(path, fs::perms(0644));
}

/// Skips what this user cannot read.
void copy_folder(const util::Path& from, const util::Path& to) {
    fs::create_directory(to);
    fs::permissions(to, fs::perms(0755));
    std::error_code ignored;
    const auto copy_entry = [&](const fs::Entry& entry) {
        const auto copy = to / entry.path().filename();
        if (entry.is_symlink(ignored)) {
            fs::create_symlink(fs::read_symlink(entry), copy);
        } else if (entry.is_directory(ignored)) {
            copy_folder(entry, copy);
        } else if (entry.is_regular_file(ignored) && access(entry.path().c_str(), R_OK) == 0) {
            fs::copy_file(entry, copy);
        }
        return false;
    };
    if (access(from.c_str(), R_OK | X_OK) == 0) {
        fs::walk(from, copy_entry);
    }
}

class MountPlan {
public:
    MountPlan(util::Path folder, util::Path root) : m_folder(std::move(folder)), m_root(std::move(root)) {}

    /// The real path, if it exists and has not been claimed before. Distributions link these files together.
    std::optional<util::Path> claim(const util::Path& path) {
        std::error_code absent;
        const auto target = fs::canonical(m_root / path.relative_path(), absent);
        return !absent && m_claimed.insert(target).second ? std::optional(target) : std::nullopt;
    }

    /// Where to write the file that the program will see at `target`.
    util::Path replacement_for(const util::Path& target) {
        for (const auto& mount : mounts) {
            if (const auto inner = target.lexically_relative(mount.target); *inner.begin() != "..") {
                return mount.source / inner;
            }
        }
        mounts.push_back({m_folder / std::to_string(mounts.size()), target});
        return mounts.back().source;
    }

    /// `change` makes the new text of a file from the old.
    void rewrite(const util::Path& path, const std::function<std::string(const std::string&)>& change) {
        if (const auto target = claim(path); target && fs::is_regular_file(*target)) {
            write_public(replacement_for(*target), change(util::try_read_file(*target).value_or("")));
        }
    }

    std::vector<BindMount> mounts;

private:
    util::Path m_folder;
    util::Path m_root;
    std::set<util::Path> m_claimed;
};

/// Only this machine's own names stay, since other entries would lead away from the mirror.
std::string own_hosts(const std::string& old) {
    std::array<char, 256> buffer{};
    gethostname(buffer.data(), buffer.size() - 1);
    const std::string host = buffer.data();
    util::Strings names;
    for (const auto line : util::split(old, '\n')) {
        for (const auto& word : util::words(util::cut(line, "#").before)) {
            if (util::cut(word, ".").before == host) {
                util::add_once(names, word);
            }
        }
    }
    util::add_once(names, host);
    return fmt::format("127.0.0.1 localhost localhost.localdomain\n127.0.0.1 {}\n"
                       "::1 localhost ip6-localhost ip6-loopback\n",
                       util::join(names, " "));
}

std::string with_plain_lookups(const std::string& old) {
    util::Strings lines = {"hosts: files dns"};
    for (const auto line : util::split(old, '\n')) {
        if (util::trim(util::cut(line, ":").before) != "hosts") {
            lines.emplace_back(line);
        }
    }
    return util::join(lines, "\n");
}

void cover_names(MountPlan& plan) {
    // If this file is missing or a broken link, resolvers use 127.0.0.1 anyway.
    plan.rewrite("/etc/resolv.conf", [](const auto&) { return "nameserver 127.0.0.1\n"; });
    plan.rewrite("/etc/hosts", own_hosts);
    plan.rewrite("/etc/nsswitch.conf", with_plain_lookups);
    plan.rewrite("/usr/etc/nsswitch.conf", with_plain_lookups);
    for (const auto* socket : k_resolver_sockets) {
        if (const auto target = plan.claim(socket)) {
            write_public(plan.replacement_for(*target), "");
        }
    }
}

/// The name under which OpenSSL looks for the certificate in that folder.
util::Path hashed_name(const util::Path& folder, const std::string& der) {
    const tls::Certificate certificate(d2i_X509_bio(tls::reading_bio(der).get(), nullptr));
    tls::require(certificate != nullptr, "read the authority's certificate");
    for (int number = 0;; ++number) {
        auto path = folder / fmt::format("{:08x}.{}", X509_subject_name_hash(certificate.get()), number);
        if (!fs::entry_exists(path)) {
            return path;
        }
    }
}

void cover_trust(MountPlan& plan, const std::string& authority) {
    const auto pem = tls::to_pem(authority);
    for (const auto* folder : k_hashed_folders) {
        if (const auto target = plan.claim(folder); target && fs::is_directory(*target)) {
            const auto copy = plan.replacement_for(*target);
            copy_folder(*target, copy);
            write_public(hashed_name(copy, authority), pem);
            if (!fs::entry_exists(copy / "ca-certificates.crt")) {
                write_public(copy / "ca-certificates.crt", pem); // For a system with no roots installed.
            }
        }
    }
    auto bundles = tls::system_root_files();
    bundles.insert(bundles.end(), k_further_bundles.begin(), k_further_bundles.end());
    for (const auto& bundle : bundles) {
        plan.rewrite(bundle, [&](const auto& old) { return fmt::format("{}\n{}", old, pem); });
    }
    for (const auto* store : k_java_stores) {
        plan.rewrite(store, [&](const auto&) { return env::java_truststore_with_roots(authority); });
    }
}

} // namespace

std::vector<BindMount> write_bind_mounts(const util::Path& folder, const std::string& authority,
                                         const util::Path& root) {
    fs::create_directories(folder);
    MountPlan plan(fs::absolute(folder), root);
    cover_names(plan);
    cover_trust(plan, authority);
    return plan.mounts;
}

} // namespace mirror::isolate
