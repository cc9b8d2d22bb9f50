#include "project_page.hpp"

#include "mirror/address/secrets.hpp"

#include <fmt/core.h>

namespace mirror::pack {

ProjectPage ProjectPage::read(Context& context, const model::PipEntry& entry, const util::Url& index,
                              const std::string& project) {
    auto original = index;
    original.path += fmt::format("{}{}/", index.path.ends_with('/') ? "" : "/", project);
    const auto url = context.rewritten(original, entry.anonymous);
    const auto accept =
        fmt::format("{}, {};q=0.2, text/html;q=0.1", pypi::k_json_page_type, pypi::k_html_page_type);
    ProjectPage page;
    try {
        auto retrier = context.retrier(address::redacted(url));
        retrier.run([&] {
            const auto answer = context.client(entry.anonymous)
                                    .read({"GET", url, {{"Accept", accept}}}, retrier.stop_token());
            page = {original, answer.url, url.str() != original.str(), answer.credentials};
            for (auto& link : pypi::parse_page(answer.text)) {
                page.links.emplace(link.filename, link);
            }
        });
    } catch (const util::Error& error) {
        throw error.about(address::redacted(url), "Check the package's name, the index and your network.");
    }
    return page;
}

WantedFile ProjectPage::file(const model::PipEntry& entry, const std::string& filename) const {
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
    WantedFile wanted(model::FileEntry{entry, {is_rewritten ? follow(url) : target}, link.digests, {}});
    if (is_rewritten && target.authority() == fetched_from.authority()) {
        wanted.sources = {{target}}; // The rewrite has had its effect already.
    }
    wanted.package = {pypi::Filename::parse(filename).value().project, filename, link.requires_python};
    wanted.credentials = credentials;
    return wanted;
}

} // namespace mirror::pack
