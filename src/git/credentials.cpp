#include "mirror/git/credentials.hpp"

#include "mirror/git/program.hpp"
#include "mirror/util/utf8.hpp"

#include <fmt/core.h>

namespace mirror::git {

std::string stored_login(const util::Url& url) {
    if (util::has_control_character(util::percent_decode(url.target()))) {
        return {}; // An old git would give its helper the lines after a break, and so another host's name.
    }
    const auto question = fmt::format("url={}\n\n", url.str());
    const auto outcome =
        util::run({{program(), "credential", "fill"}, unattended_environment()}, {.input = question});
    const auto field = [&](std::string_view start) {
        return util::percent_encode(util::cut(util::cut(outcome.output, start).after, "\n").before);
    };
    return outcome.status == 0 ? fmt::format("{}:{}", field("\nusername="), field("\npassword=")) : "";
}

} // namespace mirror::git
