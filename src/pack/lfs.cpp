#include "mirror/address/lfs.hpp"
#include "discovery.hpp"
#include "lfs_server.hpp"
#include "mirror/git/tree.hpp"

#include <fmt/core.h>

#include <set>

namespace mirror::pack {
namespace {

/// By endpoint, and by the access that it is asked with.
using LfsServers = std::map<std::pair<std::string, model::Access>, std::shared_ptr<LfsServer>>;

/// Where clients will ask for the objects, and where to fetch them.
struct Endpoints {
    std::vector<util::Url> served;
    std::vector<util::Url> fetched;
};

Endpoints endpoints_of(const Context& context, const Checkout& checkout) {
    if (const auto configured =
            util::Url::parse_http(git::configured_lfs_url(*checkout.repository, checkout.commit))) {
        return {{*configured}, {context.rewritten(*configured, checkout.entry->access)}};
    }
    Endpoints endpoints;
    for (const auto& url : checkout.urls) {
        endpoints.served.push_back(address::lfs_endpoint(url));
        for (const auto& candidate : context.candidate_urls(url, checkout.entry->access)) {
            const auto endpoint = address::lfs_endpoint(candidate);
            if (endpoints.fetched.empty() || endpoints.fetched.back().str() != endpoint.str()) {
                endpoints.fetched.push_back(endpoint);
            }
        }
    }
    return endpoints;
}

WantedFile wanted_object(Context& context, const Checkout& checkout, const Endpoints& endpoints,
                         const git::LfsPointer& pointer, LfsServers& servers) {
    WantedFile wanted(model::FileEntry{*checkout.entry, {}, {{"sha256", pointer.oid}}, {}});
    wanted.label = fmt::format("{} of {} (LFS)", util::printable(pointer.path), checkout.urls[0].str());
    wanted.size = pointer.size;
    for (const auto& endpoint : endpoints.served) {
        wanted.urls.push_back(address::lfs_object_url(endpoint, pointer.oid));
    }
    const auto held = context.store.index.all_files_like(wanted.urls[0]);
    const bool is_held = std::ranges::count(held, pointer.oid, &model::File::sha256) > 0;
    std::map<std::string, std::shared_ptr<LfsServer>> server_of;
    for (const auto& endpoint : endpoints.fetched) {
        auto& server = servers[{endpoint.str_with_user_info(), wanted.access}];
        if (!server) {
            server = std::make_shared<LfsServer>(context, endpoint, wanted.access);
        }
        if (!is_held) {
            server->expect(pointer);
        }
        wanted.sources.push_back(address::lfs_object_url(endpoint, pointer.oid));
        server_of.emplace(wanted.sources.back().str(), server);
    }
    wanted.locate = [server_of, pointer](const util::Url& source) {
        return server_of.at(source.str())->locate(pointer);
    };
    return wanted;
}

} // namespace

std::vector<WantedFile> find_lfs_objects(Context& context, const std::vector<Checkout>& checkouts) {
    std::vector<WantedFile> objects;
    LfsServers servers;
    std::set<std::string> looked_at;
    for (const auto& checkout : checkouts) {
        const auto name = checkout.urls[0].str();
        if (checkout.entry->lfs == true) {
            context.attempt(*checkout.entry, "the LFS objects of " + name, [&] {
                const auto endpoints = endpoints_of(context, checkout);
                for (const auto& pointer : git::lfs_pointers_at(*checkout.repository, checkout.commit)) {
                    objects.push_back(wanted_object(context, checkout, endpoints, pointer, servers));
                }
            });
        } else if (!checkout.entry->lfs && looked_at.insert(name).second &&
                   git::uses_lfs(*checkout.repository, checkout.commit)) {
            context.progress.warn(fmt::format("{} keeps files in Git LFS, which are left out; to pack them, "
                                              "give its manifest's entry lfs = true",
                                              name));
        }
    }
    return objects;
}

} // namespace mirror::pack
