#include "mirror/net/s3/keys.hpp"

#include "mirror/net/s3/profile.hpp"

#include <fmt/core.h>

namespace mirror::s3 {
namespace {

/// Nothing if neither key is set. `id_name` and `secret_name` are what the source calls them.
std::optional<Keys> keys_from(const Setting& id, const Setting& secret, const Setting& token,
                              std::string_view id_name, std::string_view secret_name) {
    if (id.value.empty() && secret.value.empty()) {
        return std::nullopt;
    }
    if (id.value.empty() || secret.value.empty()) {
        throw util::Error(fmt::format("{}: the keys for the bucket are incomplete, since {} is not set",
                                      first_set({id, secret}).place,
                                      id.value.empty() ? id_name : secret_name),
                          "Set both keys in the same place.");
    }
    for (const auto* setting : {&id, &secret, &token}) {
        if (std::ranges::any_of(setting->value, [](unsigned char c) { return c < ' ' || c > '~'; })) {
            throw util::Error(setting->place + ": the key has a character that is not plain ASCII",
                              "Copy it again, without curly quotes or hidden characters.");
        }
    }
    return Keys{id.value, secret.value, token.value, id.place};
}

std::optional<Keys> keys_in(const Section& section) {
    return keys_from(setting_in(section, "aws_access_key_id"), setting_in(section, "aws_secret_access_key"),
                     setting_in(section, "aws_session_token"), "aws_access_key_id", "aws_secret_access_key");
}

void reject_unsupported(const Profile& profile, std::initializer_list<const char*> names) {
    for (const auto* name : names) {
        if (const auto setting = profile.get(name); !setting.value.empty()) {
            throw util::Error(
                fmt::format("{}: the profile \"{}\" gets its keys through {}, which mirror does not support",
                            setting.place, profile.name, name),
                fmt::format("Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, as this does: "
                            "eval \"$(aws configure export-credentials --profile {} --format env)\"",
                            util::shell_quote(profile.name)));
        }
    }
}

/// In the AWS CLI's order, so that mirror never acts as someone else than it would.
Keys find_keys(const util::Environment& environment) {
    if (auto keys = keys_from(
            setting_in(environment, "AWS_ACCESS_KEY_ID"), setting_in(environment, "AWS_SECRET_ACCESS_KEY"),
            setting_in(environment, "AWS_SESSION_TOKEN"), "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")) {
        return *keys;
    }
    const auto profile = Profile::read(environment);
    reject_unsupported(profile, {"role_arn", "sso_session", "sso_start_url"});
    if (auto keys = keys_in(profile.credentials)) {
        return *keys;
    }
    reject_unsupported(profile, {"credential_process"});
    if (auto keys = keys_in(profile.config)) {
        return *keys;
    }
    throw util::Error(
        fmt::format("there are no keys for the bucket in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or for "
                    "the profile \"{}\" in {}",
                    profile.name, profile.files),
        "Set those variables, or add aws_access_key_id and aws_secret_access_key to the profile. AWS_PROFILE "
        "chooses another.");
}

std::string version_of_files(const util::Environment& environment) {
    std::string version;
    for (const auto& file : {credentials_file(environment), config_file(environment)}) {
        struct stat status {};
        if (stat(file.c_str(), &status) == 0) {
            version += fmt::format("{} {}", util::version_of(status), status.st_size);
        }
        version += '\n';
    }
    return version;
}

} // namespace

KeySource::KeySource(util::Environment environment)
    : m_environment(std::move(environment)), m_version(version_of_files(m_environment)),
      m_keys(find_keys(m_environment)) {}

Keys KeySource::current() {
    const auto version = version_of_files(m_environment);
    const std::scoped_lock lock(m_mutex);
    if (version != m_version) {
        try {
            m_keys = find_keys(m_environment);
            m_version = version;
        } catch (const util::Error&) {
            // The file may be half written.
        }
    }
    return m_keys;
}

} // namespace mirror::s3
