#include "project_page.hpp"

#include "mirror/address/secrets.hpp"
#include "mirror/ecosystems/pypi/distribution.hpp"

#include <fmt/core.h>

namespace mirror::ecosystems::pypi {

ProjectPage ProjectPage::read(PackContext& context, const PipEntry& entry, const util::Url& index,
                              const std::string& project) {
    auto original = index;
    original.path += fmt::format("{}{}/", index.path.ends_with('/') ? "" : "/", project);
    const auto url = context.rewritten(original, entry.anonymous);
    const auto accept = fmt::format("{}, {};q=0.2, text/html;q=0.1", k_json_page_type, k_html_page_type);
    ProjectPage page;
    try {
        const auto fetched = context.read_page(url, accept, entry.anonymous);
        page = {original, fetched.url, url.str() != original.str(), fetched.credentials};
        for (auto& link : parse_page(fetched.text)) {
            page.links.emplace(link.filename, link);
        }
    } catch (const util::Error& error) {
        throw error.about(address::redacted(url), "Check the package's name, the index and your network.");
    }
    return page;
}

PinnedFile ProjectPage::file(const PipEntry& entry, const std::string& filename) const {
    const auto& link = links.at(filename);
    const auto follow = [&](const util::Url& page) {
        const auto target = page.resolve(link.base).value_or(page).resolve(link.url);
        if (!target || !target->is_http()) {
            throw util::Error(
                fmt::format("the index links {} to something that is not an http or https URL", filename));
        }
        return *target;
    };
    const auto target = follow(fetched_from);
    PinnedFile wanted = {{entry, {is_rewritten ? follow(url) : target}, link.digests, {}}};
    if (is_rewritten && target.authority() == fetched_from.authority()) {
        wanted.sources = {target}; // The rewrite has had its effect already.
    }
    wanted.package = make_package(filename, link.requires_python);
    wanted.credentials = credentials;
    return wanted;
}

} // namespace mirror::ecosystems::pypi
