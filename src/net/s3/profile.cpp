#include "mirror/net/s3/profile.hpp"

#include <fmt/core.h>

#include <unistd.h>

namespace mirror::s3 {
namespace {

util::Path chosen_file(const util::Environment& environment, const std::string& variable, const char* name) {
    if (const auto chosen = setting_in(environment, variable).value; !chosen.empty()) {
        return expand_home(chosen, environment);
    }
    const util::Path home = environment.get("HOME");
    return home.empty() ? home : home / ".aws" / name;
}

std::map<std::string, Section> sections_of(const util::Path& file) {
    return parse_profile_file(util::try_read_file(file).value_or(""), file.string());
}

std::string describe_file(const util::Path& file, std::string_view usual) {
    if (file.empty()) {
        return fmt::format("~/.aws/{} (HOME is not set)", usual);
    }
    const bool is_forbidden = access(file.c_str(), R_OK) != 0 && errno == EACCES;
    return file.string() + (is_forbidden ? " (which this user may not read)" : "");
}

} // namespace

Profile Profile::read(const util::Environment& environment) {
    const auto chosen =
        first_set({setting_in(environment, "AWS_PROFILE"), setting_in(environment, "AWS_DEFAULT_PROFILE")});
    Profile profile = {chosen.value.empty() ? "default" : chosen.value};
    profile.files = fmt::format("{} or {}", describe_file(credentials_file(environment), "credentials"),
                                describe_file(config_file(environment), "config"));
    auto in_credentials = sections_of(credentials_file(environment));
    auto in_config = sections_of(config_file(environment));
    const auto title = "profile " + profile.name;
    if (profile.name == "default") {
        in_config[title].merge(in_config["default"]);
    } else if (!in_credentials.contains(profile.name) && !in_config.contains(title)) {
        throw util::Error(fmt::format("{} names the profile \"{}\", which is not in {}", chosen.place,
                                      profile.name, profile.files),
                          fmt::format("Add [{}] to the first file or [{}] to the second, or unset {}.",
                                      profile.name, title, chosen.place));
    }
    profile.credentials = in_credentials[profile.name];
    profile.config = in_config[title];
    if (const auto services = profile.get("services"); !services.value.empty()) {
        const auto found = in_config.find("services " + services.value);
        if (found == in_config.end()) {
            throw util::Error(services.place + ": the config file has no services section of that name",
                              "Add [services NAME], or remove that line.");
        }
        profile.services = found->second;
    }
    return profile;
}

Setting Profile::get(const std::string& setting) const {
    return first_set({setting_in(credentials, setting), setting_in(config, setting)});
}

util::Path credentials_file(const util::Environment& environment) {
    return chosen_file(environment, "AWS_SHARED_CREDENTIALS_FILE", "credentials");
}

util::Path config_file(const util::Environment& environment) {
    return chosen_file(environment, "AWS_CONFIG_FILE", "config");
}

Setting setting_in(const Section& section, const std::string& name) {
    const auto found = section.find(name);
    return found == section.end() ? Setting() : found->second;
}

Setting setting_in(const util::Environment& environment, const std::string& variable) {
    // A variable that was set from a file may end in that file's line break.
    return {std::string(util::trim(environment.get(variable))), variable};
}

Setting first_set(std::initializer_list<Setting> settings) {
    const auto* found = std::ranges::find_if(settings, [](const auto& one) { return !one.value.empty(); });
    return found == settings.end() ? Setting() : *found;
}

util::Path expand_home(const std::string& path, const util::Environment& environment) {
    return path.starts_with("~/") ? environment.get("HOME") + path.substr(1) : path;
}

} // namespace mirror::s3
