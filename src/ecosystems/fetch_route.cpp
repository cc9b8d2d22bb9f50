#include "mirror/ecosystems/fetch_route.hpp"

namespace mirror::ecosystems {

std::string fetch_path(const util::Url& target) {
    return "/fetch/" + target.authority() + target.target();
}

std::string daemon_of(const http::Headers& request) {
    return "http://" + request.get("Host");
}

std::optional<std::string> FetchedPage::path_for(std::string_view link) const {
    const auto target = link.empty() ? std::nullopt : url.resolve(link);
    // The daemon asks over https, which a site's own port for plain http does not speak.
    if (!target || !target->is_http() || (!target->is_https() && target->port != 0) ||
        !target->user_info.empty()) {
        return std::nullopt;
    }
    return fetch_path(*target).append(link.substr(std::min(link.find('#'), link.size())));
}

} // namespace mirror::ecosystems
