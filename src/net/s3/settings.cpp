#include "mirror/net/s3/settings.hpp"

#include "mirror/net/s3/profile.hpp"

#include <fmt/core.h>

namespace mirror::s3 {
namespace {

std::string read_region(const util::Environment& environment, const Profile& profile) {
    const auto region = first_set({setting_in(environment, "AWS_REGION"),
                                   setting_in(environment, "AWS_DEFAULT_REGION"),
                                   profile.get("region"),
                                   {"us-east-1", ""}});
    if (!util::is_word(region.value, "-_.")) {
        throw util::Error(region.place + ": that is not the name of a region", "Give one such as eu-west-1.");
    }
    return region.value;
}

std::optional<util::Url> read_endpoint(const util::Environment& environment, const Profile& profile) {
    const auto endpoint = first_set({setting_in(environment, "AWS_ENDPOINT_URL_S3"),
                                     setting_in(environment, "AWS_ENDPOINT_URL"),
                                     setting_in(profile.services, "s3.endpoint_url"),
                                     profile.get("s3.endpoint_url"), profile.get("endpoint_url")});
    if (endpoint.value.empty()) {
        return std::nullopt;
    }
    auto url = util::Url::parse_http(endpoint.value);
    if (!url || !url->user_info.empty() || !url->query.empty()) {
        throw util::Error(endpoint.place + ": the endpoint is not a plain http or https URL",
                          "Write it as https://HOST or http://HOST:PORT, with no login and no query.");
    }
    if (!url->path.ends_with('/')) {
        url->path += '/';
    }
    return url;
}

util::Url aws_endpoint(const std::string& region) {
    const auto host = fmt::format("s3.{}.amazonaws.com{}", region, region.starts_with("cn-") ? ".cn" : "");
    return {"https", "", util::to_lower(host), 0, "/", ""};
}

} // namespace

Settings Settings::read(const util::Environment& environment) {
    const auto profile = Profile::read(environment);
    const auto region = read_region(environment, profile);
    const auto custom = read_endpoint(environment, profile);
    Settings settings = {region, custom.value_or(aws_endpoint(region)),
                         custom ? Style::path : Style::virtual_host};

    const auto style = first_set({profile.get("s3.addressing_style"), {"auto", ""}});
    if (const auto name = util::to_lower(style.value); name == "path" || name == "virtual") {
        settings.style = name == "path" ? Style::path : Style::virtual_host;
        settings.is_style_chosen = true;
    } else if (name != "auto") {
        throw util::Error(style.place + ": that is not an addressing style", "Give path, virtual or auto.");
    }
    settings.ca_bundle = expand_home(
        first_set({setting_in(environment, "AWS_CA_BUNDLE"), profile.get("ca_bundle")}).value, environment);
    return settings;
}

} // namespace mirror::s3
