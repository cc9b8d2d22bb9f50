#include "settings.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/client/env/setup.hpp"
#include "mirror/net/http/server.hpp"
#include "mirror/net/tls/authority.hpp"
#include "mirror/net/tls/certificates.hpp"
#include "mirror/util/environment.hpp"
#include "mirror/util/text.hpp"
#include "mirror/util/toml.hpp"

#include <fmt/core.h>

#include <array>
#include <thread>

namespace mirror::daemon {
namespace {

using Folder = const util::Path&;
using Text = const std::string&;

template <typename T>
T require(std::optional<T> parsed, Text text, std::string_view noun, std::string remedy) {
    if (!parsed) {
        throw util::Error(fmt::format("\"{}\" is not {}", address::redact_text(text), noun),
                          std::move(remedy));
    }
    return std::move(*parsed);
}

http::Endpoint to_endpoint(Text text) {
    return require(http::parse_endpoint(text), text, "an IP address with a port",
                   "Write it as 127.0.0.1:3143, as 0.0.0.0:3143 for the whole LAN, or as [::]:3143.");
}

util::Network to_network(Text text) {
    return require(util::Network::parse(text), text, "a range of addresses", "Write it as 10.1.0.0/16.");
}

std::uint64_t to_number(Text text, std::uint64_t largest) {
    const auto number = util::parse_number(text);
    return require(number >= 1U && number <= largest ? number : std::nullopt, text,
                   fmt::format("a number from 1 to {}", largest), "Correct it.");
}

std::string to_choice(Text text, const util::Strings& choices, std::string_view noun) {
    const auto lower = util::to_lower(text);
    return require(util::has(choices, lower) ? std::optional(lower) : std::nullopt, text,
                   std::string(noun) + util::did_you_mean(text, choices),
                   fmt::format("Choose {}.", util::join(choices, " or ")));
}

std::uint64_t to_size(Text text) {
    return require(util::parse_size(text), text, "a size", "Write it as 500MiB or 2TB.");
}

std::chrono::seconds to_timeout(Text text) {
    const auto duration = util::parse_duration(text);
    return require(duration > std::chrono::seconds(0) ? duration : std::nullopt, text, "a time above zero",
                   "Write it as 30, 30s or 2m.");
}

std::string to_host_glob(Text text) {
    const auto lower = util::to_lower(text);
    const auto glob = lower.starts_with('.') ? '*' + lower : lower;
    const bool is_host =
        util::is_word(lower, "-._*") || (util::Network::parse(lower) && !util::contains(lower, "/"));
    return require(is_host ? std::optional(glob) : std::nullopt, text, "a host name",
                   "Write it as bank.example or *.bank.example, with no scheme and no port.");
}

util::Path to_readable_file(Text text, Folder folder) {
    auto path = fs::absolute(folder / text);
    util::read_file(path);
    return path;
}

util::Path to_certificates(Text text, Folder folder) {
    const auto path = to_readable_file(text, folder);
    return require(tls::certificates_in(util::read_file(path)).empty() ? std::nullopt : std::optional(path),
                   path, "a file of certificates", "Give one in PEM form.");
}

util::Url to_proxy(Text text) {
    const auto whole = util::contains(text, "://") ? text : "http://" + text;
    auto url = util::Url::parse(whole);
    const bool is_socks = url && (url->scheme == "socks5" || url->scheme == "socks5h");
    if (is_socks && url->port == 0 && !util::contains(whole, url->host + ":80")) {
        url->port = 1080;
    }
    return require(
        is_socks || (url && url->scheme == "http") ? url : std::nullopt, whole, "a proxy's address",
        "Write it as http://HOST:PORT or socks5://HOST:PORT, with any USER:PASSWORD@ before the host.");
}

void add_rewrite(Settings& settings, Text text, Folder /*folder*/) {
    const auto sides = util::cut(text, "=");
    const auto is_side = [](std::string_view side) {
        return address::Rewrites::is_prefix(side) && util::trim(side).starts_with("http");
    };
    require(is_side(sides.before) && is_side(sides.after) ? std::optional(true) : std::nullopt, text,
            "FROM=TO, each the start of an http or https URL",
            "Write it as https://old.example/=https://new.example/");
    settings.cache.upstream.rewrites.add(sides.before, sides.after);
}

constexpr auto k_options = std::to_array<Option>({
    {"listen", "ADDR:PORT", "Where to listen [127.0.0.1:3143]", true,
     [](Settings& s, Text text, Folder) { s.listen.push_back(to_endpoint(text)); }},
    {"mode", "offline|cache", "Offline opens no connection; cache fetches what is not held [offline]", false,
     [](Settings& s, Text text, Folder) {
         s.is_caching = to_choice(text, {"offline", "cache"}, "a mode") == "cache";
     }},
    {"snapshot", "NAME", "Serve only this snapshot", true,
     [](Settings& s, Text text, Folder) { s.scope.push_back(text); }},
    {"bundle", "FILE", "Serve this bundle where it lies, and of the store only each --snapshot", true,
     [](Settings& s, Text text, Folder folder) { s.bundles.push_back(folder / text); }},
    {"trust", "PUB", "Refuse a --bundle unless this key, or one in the store's trusted/, signed it", true,
     [](Settings& s, Text text, Folder folder) { s.trusted_keys.push_back(to_readable_file(text, folder)); }},
    {"bucket", "URL", "Serve s3://NAME/PREFIX, with only a local copy in the store [MIRROR_BUCKET]", false,
     [](Settings& s, Text text, Folder) { s.bucket = text; }},
    {"bucket-max-size", "SIZE", "Evict from the bucket's cache beyond this [1TiB]", false,
     [](Settings& s, Text text, Folder) { s.bucket_max_size = to_size(text); }},
    {"threads", "N", "How many I/O threads to run [the cores]", false,
     [](Settings& s, Text text, Folder) { s.threads = to_number(text, 256); }},
    {"log-format", "text|json", "How to write the log [text]", false,
     [](Settings& s, Text text, Folder) {
         s.log_style =
             to_choice(text, {"text", "json"}, "a format") == "json" ? Log::Style::json : Log::Style::text;
     }},
    {"allow", "CIDR", "Serve only these clients [loopback and private ranges]", true,
     [](Settings& s, Text text, Folder) { s.allow.push_back(to_network(text)); }},
    {"users", "FILE", "Serve only clients that log in as one of its NAME:HASH lines", false,
     [](Settings& s, Text text, Folder folder) { s.users = std::make_shared<serve::Users>(folder / text); }},
    {"deny-url", "GLOB", "Refuse these URLs, even if they are held", true,
     [](Settings& s, Text text, Folder) { s.url_rules.deny(text); }},
    {"allow-url", "GLOB", "Refuse all URLs but these [any]", true,
     [](Settings& s, Text text, Folder) { s.url_rules.allow(text); }},
    {"client-connections", "N", "Refuse more connections than this from one address [4096]", false,
     [](Settings& s, Text text, Folder) { s.limits.connections = to_number(text, 1'000'000); }},
    {"idle-timeout", "SECONDS", "For a client to send its next request [60]", false,
     [](Settings& s, Text text, Folder) { s.limits.idle_timeout = to_timeout(text); }},
    {"transparent", "ADDR:PORT", "Also listen here, for clients that DNS sends to the mirror", true,
     [](Settings& s, Text text, Folder) { s.transparent.push_back(to_endpoint(text)); }},
    {"direct", "HOST", "Have clients reach this host by themselves", true,
     [](Settings& s, Text text, Folder) { s.direct.push_back(env::require_direct_host(text)); }},
    {"ca-cert", "FILE", "Sign with this authority instead of the store's", false,
     [](Settings& s, Text text, Folder folder) { s.ca_certificate = to_certificates(text, folder); }},
    {"ca-key", "FILE", "That authority's key", false,
     [](Settings& s, Text text, Folder folder) { s.ca_key = to_readable_file(text, folder); }},
    {"pack-cache", "SIZE",
     "Keep this much of git's answers, for repeated clones [4GiB, or a tenth of --max-size if that is less]",
     false, [](Settings& s, Text text, Folder) { s.pack_cache = to_size(text); }},
    {"max-size", "SIZE", "Evict from the cache, or the local copy of a bucket, beyond this [100GiB]", false,
     [](Settings& s, Text text, Folder) { s.cache.max_size = to_size(text); }},
    {"git-ttl", "SECONDS", "Serve a repository's refs for this long without asking upstream [0]", false,
     [](Settings& s, Text text, Folder) {
         s.cache.git_ttl = require(util::parse_duration(text), text, "a time", "Write it as 30, 30s or 2m.");
     }},
    {"upstream-proxy", "URL", "Go through this http:// or socks5:// proxy", false,
     [](Settings& s, Text text, Folder) { s.cache.upstream.proxy = to_proxy(text); }},
    {"upstream-ca", "FILE", "Trust these roots upstream, beside the system's", false,
     [](Settings& s, Text text, Folder folder) { s.cache.upstream.ca_file = to_certificates(text, folder); }},
    {"allow-upstream", "CIDR", "Fetch from these loopback or private addresses too", true,
     [](Settings& s, Text text, Folder) { s.cache.upstream.allowed.push_back(to_network(text)); }},
    {"tunnel", "HOST", "Pass this host's TLS on without decrypting or caching it", true,
     [](Settings& s, Text text, Folder) { s.tunnels.push_back(to_host_glob(text)); }},
    {"connect-port", "PORT", "Let CONNECT lead to this port, beside 443", true,
     [](Settings& s, Text text, Folder) {
         s.cache.upstream.connect_ports.push_back(static_cast<std::uint16_t>(to_number(text, UINT16_MAX)));
     }},
    {"rewrite", "FROM=TO", "Fetch URLs that start with FROM from TO instead", true, add_rewrite},
    {"connect-timeout", "SECONDS", "For each step of connecting upstream [10]", false,
     [](Settings& s, Text text, Folder) { s.cache.upstream.connect_timeout = to_timeout(text); }},
    {"first-byte-timeout", "SECONDS", "For upstream to start its answer [30]", false,
     [](Settings& s, Text text, Folder) { s.cache.upstream.first_byte_timeout = to_timeout(text); }},
    {"stall-timeout", "SECONDS", "For silence in the middle of a body [60]", false,
     [](Settings& s, Text text, Folder) { s.cache.upstream.stall_timeout = to_timeout(text); }},
});

/// The values of one option, and where they were given.
struct OptionValues {
    util::Strings values;
    std::string where;
    util::Path folder{};
    util::Error::Kind error_kind = util::Error::Kind::usage;
    /// As `where`, for each value of a list in a file.
    util::Strings wheres{};

    util::Error locate(const util::Error& error, std::size_t value = SIZE_MAX) const {
        return util::Error(fmt::format("{}: {}", value < wheres.size() ? wheres[value] : where, error.what()),
                           error.remedy(), error_kind);
    }
};

/// The option's name as the file spells it, with hyphens or with underscores.
std::string key_of(const Option& option, const util::TomlTable& top) {
    return top.has(option.name) ? option.name : util::replace_all(option.name, "-", "_");
}

util::Strings values_of(const util::TomlTable& top, const std::string& key) {
    if (key != "rewrite" || !top.has_table(key)) {
        return top.words(key);
    }
    util::Strings rules;
    const auto table = top.table(key).value();
    for (const auto& from : table.keys()) {
        rules.push_back(from + '=' + table.string(from));
    }
    return rules;
}

util::Strings wheres_of(const toml::array* list, const util::Path& file, const std::string& key) {
    util::Strings wheres;
    for (std::size_t i = 0; list != nullptr && i < list->size(); ++i) {
        wheres.push_back(fmt::format("{}:{}: {}", file.string(), list->at(i).source().begin.line, key));
    }
    return wheres;
}

policy::Rule read_rule(const util::TomlTable& table) {
    table.allow_only({"url", "fresh"});
    const auto lifetime = util::parse_duration(util::join(table.words("fresh"), " "));
    if (table.string("url").empty() || !lifetime) {
        throw table.error("fresh", R"(a rule needs a "url" glob and a time that it stays "fresh")",
                          R"(Write url = "models.example/*.bin" and fresh = "30d".)");
    }
    return {table.string("url"), lifetime->count()};
}

util::Path read_store(const util::TomlTable& top, const util::Path& folder) {
    top.require_no_escapes("store");
    const auto text = top.string("store");
    if (text.empty()) {
        throw top.error("store", "store: it is empty", "Name a folder, or leave the key out.");
    }
    // Expand "~/", unless a store already exists under a folder that is really named "~".
    std::error_code absent;
    const auto home = util::Environment::current().get("HOME");
    const bool is_at_home = text.starts_with("~/") && !home.empty() && !fs::exists(folder / text, absent);
    return is_at_home ? util::Path(home + text.substr(1)) : folder / text;
}

void read_config_file(const util::Path& file, Settings& settings,
                      std::map<std::string, OptionValues>& given) {
    const auto whole = util::parse_toml(util::read_toml_file(file), file);
    const util::TomlTable top(whole, file);
    util::Strings known = {"store", "rule"};
    for (const auto& option : options()) {
        known.push_back(key_of(option, top));
    }
    top.allow_only(known);
    for (const auto& option : options()) {
        if (const auto key = key_of(option, top); top.has(key)) {
            given[option.name] = {values_of(top, key), fmt::format("{}: {}", top.where(key), key),
                                  file.parent_path(), util::Error::Kind::permanent,
                                  wheres_of(whole[key].as_array(), file, key)};
        }
    }
    if (top.has("store")) {
        settings.store = read_store(top, file.parent_path());
        settings.store_where = top.where("store") + ": store";
    }
    for (const auto& table : top.tables("rule")) {
        settings.cache.rules.push_back(read_rule(table));
    }
}

void apply(const Option& option, const OptionValues& given, Settings& settings) {
    if (!option.is_list && given.values.size() != 1) {
        throw given.locate(util::Error("it takes one value", "Give it once."));
    }
    for (std::size_t i = 0; i < given.values.size(); ++i) {
        try {
            option.apply(settings, given.values[i], given.folder);
        } catch (const util::Error& error) {
            throw given.locate(error, i);
        }
    }
}

void check_authority(const Settings& settings, const OptionValues& given) {
    try {
        if (settings.ca_certificate.empty() || settings.ca_key.empty()) {
            throw util::Error("an authority takes both a certificate and a key",
                              "Give ca-cert and ca-key together.");
        }
        tls::Authority(settings.ca_certificate, settings.ca_key).session_for("localhost");
    } catch (const util::Error& error) {
        throw given.locate(error);
    }
}

} // namespace

std::span<const Option> options() {
    return k_options;
}

Settings read_settings(const util::Path& file, const Flags& flags) {
    Settings settings;
    settings.threads = std::clamp(std::thread::hardware_concurrency(), 2U, 16U);
    settings.bucket = util::Environment::current().get("MIRROR_BUCKET");
    std::map<std::string, OptionValues> given;
    if (!file.empty()) {
        read_config_file(file, settings, given);
    }
    for (const auto& [name, values] : flags) {
        if (!values.empty()) {
            given[name] = {values, "--" + name};
        }
    }
    if (given.contains("allow")) {
        settings.allow.clear();
    }
    for (const auto& option : options()) {
        if (given.contains(option.name)) {
            apply(option, given.at(option.name), settings);
        }
    }
    if (given.contains("ca-cert") || given.contains("ca-key")) {
        check_authority(settings, given.at(given.contains("ca-key") ? "ca-key" : "ca-cert"));
    }
    if (given.contains("trust") && settings.bundles.empty()) {
        throw given.at("trust").locate(
            util::Error("it checks bundles, and none is named",
                        "For snapshots in the store, give it to `mirror import`."));
    }
    settings.bucket_where = given.contains("bucket") ? given.at("bucket").where : settings.bucket_where;
    settings.scope_where = given.contains("snapshot") ? given.at("snapshot").where : "";
    if (settings.listen.empty()) {
        settings.listen = {{http::asio::ip::address_v4::loopback(), 3143}};
    }
    return settings;
}

} // namespace mirror::daemon
