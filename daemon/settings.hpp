#pragma once

#include "log.hpp"
#include "mirror/bundle/in_place.hpp"
#include "mirror/ecosystems/table.hpp"
#include "mirror/net/http/asio.hpp"
#include "mirror/serve/cache/options.hpp"
#include "mirror/serve/client_limits.hpp"
#include "mirror/serve/mode.hpp"
#include "mirror/serve/users.hpp"
#include "mirror/store/index.hpp"

#include <span>

namespace mirror::daemon {

struct Settings {
    /// Port 0 takes any free one.
    std::vector<http::Endpoint> listen;
    std::vector<http::Endpoint> transparent{};
    std::size_t threads = 2;
    /// Empty for the default store.
    util::Path store{};
    /// Where `store` was set, for error messages.
    std::string store_where{};
    /// Empty for none.
    std::string bucket{};
    std::string bucket_where = "MIRROR_BUCKET";
    Log::Style log_style = Log::Style::text;

    // A reload changes only the settings below.
    bool is_caching = false;
    store::Scope scope{};
    /// Where `scope` was set, for error messages.
    std::string scope_where{};
    /// Bundles to serve where they lie, and the files of the keys that must have signed them.
    util::Strings bundles{};
    util::Strings trusted_keys{};
    /// Those bundles, once they are open and in `scope`.
    std::shared_ptr<bundle::InPlace> in_place{};
    std::vector<util::Network> allow = util::private_networks();
    /// Null unless clients must log in.
    std::shared_ptr<serve::Users> users{};
    policy::UrlRules url_rules{ecosystems::other_names};
    serve::ClientLimits limits{};
    util::Strings direct{};
    util::Strings tunnels{};
    /// Both are empty for the store's own authority.
    util::Path ca_certificate{};
    util::Path ca_key{};
    cache::Options cache{};
    std::uint64_t bucket_max_size = 1ULL << 40U;
    /// The disk space for cached answers of git upload-pack.
    std::optional<std::uint64_t> pack_cache{};

    /// If set, this replaces the offline or cache mode. `mirror record` uses it.
    std::function<std::unique_ptr<serve::Mode>(http::Server&, std::shared_ptr<serve::Handlers>)> make_mode{};
    /// For a daemon that serves one command: it answers only its own user and root, and logs only problems.
    bool is_private = false;
};

/// A setting, which is both a flag and a key of the configuration file.
struct Option {
    /// A key may also have underscores for its hyphens.
    const char* name;
    const char* value_name;
    const char* help;
    bool is_list;
    /// Applies one value, or throws an Error that says what is wrong with it. Paths are relative to `folder`.
    void (*apply)(Settings& settings, const std::string& value, const util::Path& folder);
};

std::span<const Option> options();

/// The values of the flags that were given, by name.
using Flags = std::map<std::string, util::Strings>;

/// Reads the configuration file, if any. A flag overrides the key of the same name. An Error about the file
/// starts with FILE:LINE.
Settings read_settings(const util::Path& file, const Flags& flags);

} // namespace mirror::daemon
