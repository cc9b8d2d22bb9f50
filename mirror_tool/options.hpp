#pragma once

#include "mirror/bundle/signature.hpp"
#include "mirror/util/url.hpp"
#include "parser.hpp"

namespace mirror::store {
class Store;
}
namespace mirror::daemon {
struct Settings;
}

// Support for the options that several commands take.
namespace mirror::tool {

/// Declares --trust.
void declare_trust(Syntax& syntax, util::Strings& key_files);
/// Loads the keys from --trust, and the store's. The store need not exist, and is not created.
bundle::Trust load_trusted_keys(const util::Strings& key_files, const std::optional<util::Path>& store_root);

/// Opens the bundles that the settings name, if any, and adds them to the scope. `home` is the store with the
/// trusted keys.
void open_bundles(store::Store& store, const util::Path& home, daemon::Settings& settings);

/// Parses the value of --server. Throws a usage Error unless it can be a daemon's address.
util::Url parse_server(const std::string& text);
/// Fetches one of a daemon's pages. It bypasses the shell's proxy, which would not know the daemon.
std::string read_page(const util::Url& url, std::size_t limit = 256UL << 20U);

/// Throws a usage Error if -o would send `thing` to standard output, which --json needs for itself.
void require_stdout_for_json(const std::string& thing, const util::Path& output);

util::Strings builtin_names();

} // namespace mirror::tool
