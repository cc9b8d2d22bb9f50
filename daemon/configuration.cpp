#include "configuration.hpp"

#include "mirror/net/tls/authority.hpp"
#include "mirror/util/environment.hpp"
#include "mirror/util/quantity.hpp"
#include "mirror/util/toml.hpp"
#include "options.hpp"

#include <fmt/core.h>

#include <thread>

namespace mirror::daemon {
namespace {

using Kind = util::Error::Kind;

/// The values of one option, and where they were given.
struct Given {
    util::Strings values;
    std::string where;
    util::Path folder{};
    Kind fault = Kind::usage;

    util::Error blame(const util::Error& error) const {
        return util::Error(fmt::format("{}: {}", where, error.what()), error.remedy(), fault);
    }
};

std::string key_of(std::string_view name) {
    return util::replace_all(name, "-", "_");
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
    // A store that was made in a folder named "~" stays in use.
    std::error_code absent;
    const auto home = util::Environment::current().get("HOME");
    const bool is_at_home = text.starts_with("~/") && !home.empty() && !fs::exists(folder / text, absent);
    return is_at_home ? util::Path(home + text.substr(1)) : folder / text;
}

void read_file(const util::Path& file, Settings& settings, std::map<std::string, Given>& given) {
    const auto whole = util::parse_toml(util::read_toml_file(file), file);
    const util::TomlTable top(whole, file);
    util::Strings known = {"store", "rule"};
    for (const auto& option : options()) {
        known.push_back(top.has(option.name) ? option.name : key_of(option.name));
    }
    top.allow_only(known);
    for (const auto& option : options()) {
        if (const auto key = top.has(option.name) ? option.name : key_of(option.name); top.has(key)) {
            given[option.name] = {values_of(top, key), fmt::format("{}: {}", top.where(key), key),
                                  file.parent_path(), Kind::permanent};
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

void apply(const Option& option, const Given& given, Settings& settings) {
    try {
        if (!option.is_list && given.values.size() != 1) {
            throw util::Error("it takes one value", "Give it once.");
        }
        for (const auto& value : given.values) {
            option.apply(settings, value, given.folder);
        }
    } catch (const util::Error& error) {
        throw given.blame(error);
    }
}

void check_authority(const Settings& settings, const Given& given) {
    try {
        if (settings.ca_certificate.empty() || settings.ca_key.empty()) {
            throw util::Error("an authority takes both a certificate and a key",
                              "Give ca-cert and ca-key together.");
        }
        tls::Authority(settings.ca_certificate, settings.ca_key).session_for("localhost");
    } catch (const util::Error& error) {
        throw given.blame(error);
    }
}

} // namespace

Settings read_settings(const util::Path& file, const Flags& flags) {
    Settings settings;
    settings.threads = std::clamp(std::thread::hardware_concurrency(), 2U, 16U);
    std::map<std::string, Given> given;
    if (!file.empty()) {
        read_file(file, settings, given);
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
    settings.scope_where = given.contains("snapshot") ? given.at("snapshot").where : "";
    if (settings.listen.empty()) {
        settings.listen = {{http::asio::ip::address_v4::loopback(), 3143}};
    }
    return settings;
}

} // namespace mirror::daemon
