#include "mirror/git/credentials.hpp"

#include "mirror/git/program.hpp"

#include <fmt/core.h>

namespace mirror::git {

std::string stored_login(const util::Url& url) {
    const auto question = fmt::format("url={}\n\n", url.str());
    const auto outcome =
        util::run({{program(), "credential", "fill"}, unattended_environment()}, {.input = question});
    const auto field = [&](std::string_view start) {
        return util::percent_encode(util::cut(util::cut(outcome.output, start).after, "\n").before);
    };
    return outcome.status == 0 ? fmt::format("{}:{}", field("\nusername="), field("\npassword=")) : "";
}

} // namespace mirror::git
