#include "mirror/ecosystems/fetch_route.hpp"

namespace mirror::ecosystems {

std::string fetch_path(const util::Url& target) {
    return "/fetch/" + (target.is_https() ? target.authority() + target.target() : target.str());
}

std::string daemon_of(const http::Headers& request) {
    return "http://" + request.get("Host");
}

std::optional<std::string> FetchedPage::path_for(std::string_view link) const {
    const auto target = link.empty() ? std::nullopt : url.resolve(link);
    if (!target || !target->is_http() || !target->user_info.empty()) {
        return std::nullopt;
    }
    return fetch_path(*target).append(link.substr(std::min(link.find('#'), link.size())));
}

} // namespace mirror::ecosystems
