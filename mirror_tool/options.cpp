#include "options.hpp"

#include "daemon/settings.hpp"
#include "mirror/address/secrets.hpp"
#include "mirror/model/manifest_loader.hpp"
#include "mirror/net/upstream/blocking_client.hpp"
#include "mirror/store/store.hpp"
#include "mirror/util/folder.hpp"
#include "progress_display.hpp"

#include <fmt/core.h>

namespace mirror::tool {

void declare_trust(Syntax& syntax, util::Strings& key_files) {
    syntax.add("--trust", "PUB", key_files,
               "Refuse a bundle unless this key, or one in the store's trusted/, signed it");
}

bundle::Trust load_trusted_keys(const util::Strings& key_files, const std::optional<util::Path>& store_root) {
    return bundle::load_trust(key_files, store_root ? store::trusted_keys_folder(*store_root) : util::Path());
}

void open_bundles(store::Store& store, const util::Path& home, daemon::Settings& settings) {
    if (settings.bundles.empty()) {
        return;
    }
    ProgressDisplay progress;
    settings.in_place = std::make_shared<bundle::InPlace>(
        store, settings.bundles, load_trusted_keys(settings.trusted_keys, home), progress);
    util::append(settings.scope, settings.in_place->slots());
}

util::Url parse_server(const std::string& text) {
    const auto server = util::Url::parse(util::contains(text, "://") ? text : "http://" + text);
    if (!server || server->scheme != "http" || util::contains(server->target(), "@") ||
        util::contains(util::cut(text, "#").after, "@")) {
        throw usage_error(fmt::format("\"{}\" is not a daemon's address",
                                      address::redact_text(text.substr(text.rfind('@') + 1))),
                          util::contains(text, "@") ? "Write it as http://NAME:PASSWORD@HOST:3143, with any "
                                                      "/ ? # or % in the login percent-encoded."
                                                    : "Write it as http://HOST:3143.");
    }
    return *server;
}

std::string read_page(const util::Url& url, std::size_t limit) {
    return upstream::BlockingClient(util::Environment()).read({"GET", url}, {}, limit).text;
}

void require_stdout_for_json(const std::string& thing, const util::Path& output) {
    if (util::is_standard_output(output)) {
        throw usage_error("--json and the " + thing + " cannot both go to standard output",
                          "Give -o a file, or leave out --json.");
    }
}

util::Strings builtin_names() {
    util::Strings names;
    for (const auto& builtin : model::builtin_manifests()) {
        names.push_back(builtin.first);
    }
    return names;
}

} // namespace mirror::tool
