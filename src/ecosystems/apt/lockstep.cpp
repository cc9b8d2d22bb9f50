#include "lockstep.hpp"

#include "mirror/ecosystems/profile.hpp"
#include "stanzas.hpp"

#include <fmt/core.h>

namespace mirror::ecosystems::apt {

util::Strings lockstep_in(std::string_view status, std::string_view architecture) {
    util::Strings lines;
    for (auto stanza : parse_stanzas(status)) {
        std::string pins;
        const auto relations = stanza["pre-depends"] + ',' + stanza["depends"];
        for (const auto relation : util::split(relations, ',')) { // NAME[:any] (= VERSION)
            if (const auto exact = util::cut(relation, "(="); exact.found && !util::contains(relation, "|")) {
                pins += fmt::format(" {}={}", util::trim(util::cut(exact.before, ":").before),
                                    util::trim(util::cut(exact.after, ")").before));
            }
        }
        if (!pins.empty() && stanza["status"].ends_with(" installed") &&
            (stanza["architecture"] == architecture || stanza["architecture"] == "all")) {
            lines.push_back(fmt::format("{}={}{}", stanza["package"], stanza["version"], pins));
        }
    }
    std::erase_if(lines, std::not_fn(AptSources::is_lockstep_line)); // Dpkg allows more than apt does.
    return lines;
}

std::string status_with(const util::Strings& lockstep, std::string_view architecture) {
    struct Installed {
        std::string version;
        util::Strings depends;
    };
    std::map<std::string, Installed> packages;
    for (const auto& line : lockstep) {
        Installed* first = nullptr;
        for (const auto& word : util::words(line)) {
            const auto pin = util::cut(word, "=");
            auto& package = packages[std::string(pin.before)];
            package.version = pin.after;
            if (first == nullptr) {
                first = &package;
            } else {
                first->depends.push_back(fmt::format("{} (= {})", pin.before, pin.after));
            }
        }
    }
    std::string status;
    for (const auto& [name, package] : packages) {
        status += fmt::format(
            "Package: {}\nStatus: install ok installed\nArchitecture: {}\nVersion: {}\nDepends: {}\n\n", name,
            architecture, package.version, util::join(package.depends, ", "));
    }
    return status;
}

} // namespace mirror::ecosystems::apt
