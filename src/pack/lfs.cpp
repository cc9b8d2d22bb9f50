#include "mirror/address/lfs.hpp"
#include "discovery.hpp"
#include "mirror/git/program.hpp"
#include "mirror/git/tree.hpp"
#include "mirror/util/json.hpp"

#include <fmt/core.h>

#include <set>

namespace mirror::pack {
namespace {

namespace json = util::json;

upstream::Document send_batch_request(Context& context, util::Url endpoint, const git::LfsPointer& pointer,
                                      bool anonymous) {
    endpoint.path += endpoint.path.ends_with('/') ? "objects/batch" : "/objects/batch";
    const std::string type(git::k_lfs_type);
    const json::object wanted = {{"oid", pointer.oid}, {"size", pointer.size}};
    upstream::Request request = {
        "POST",
        endpoint,
        {{"Accept", type}, {"Content-Type", type}},
        util::compact_json(json::object{{"operation", "download"},
                                        {"transfers", util::to_json(util::Strings{"basic"})},
                                        {"objects", json::array(1, wanted)}})};
    try {
        return context.client(anonymous).read(request, context.jobs.stop_token());
    } catch (const util::Error& error) {
        const bool needs_login = error.cause() == util::Error::Cause::login_required && !anonymous;
        request.url.user_info = needs_login ? git::stored_login(endpoint) : "";
        if (request.url.user_info.empty()) {
            throw;
        }
        return context.client(anonymous).read(request, context.jobs.stop_token());
    }
}

/// Asks for one object at a time, because on a slow connection the links of a whole batch would expire.
FileLocation locate(Context& context, const util::Url& endpoint, const git::LfsPointer& pointer,
                    bool anonymous) {
    const auto answer = send_batch_request(context, endpoint, pointer, anonymous);
    const auto batch = util::parse_json_object(answer.text);
    for (const auto& object : util::JsonFields(batch).objects("objects")) {
        if (object.string("oid") != pointer.oid) {
            continue;
        }
        if (object.has("error")) {
            throw util::Error("the LFS server says: " + object.object("error").string("message"));
        }
        const auto download = object.object("actions").object("download");
        const auto url = answer.url.resolve(download.string("href"));
        if (!url || !url->is_http()) {
            throw util::Error("the LFS server links to something that is not an http or https URL");
        }
        FileLocation located = {{"GET", *url}, answer.credentials};
        for (const auto& [name, value] : download.string_map("header")) {
            if (util::is_word(name, "-_") && util::printable(value) == value) {
                located.request.headers.set(name, value);
            }
        }
        return located;
    }
    throw util::Error("the LFS server does not answer for this object");
}

/// Where clients will ask for the objects, and where to fetch them.
struct Endpoints {
    std::vector<util::Url> served;
    std::vector<util::Url> fetched;
};

Endpoints endpoints_of(const Context& context, const Checkout& checkout) {
    if (const auto configured =
            util::Url::parse_http(git::configured_lfs_url(*checkout.repository, checkout.commit))) {
        return {{*configured}, {context.rewritten(*configured, checkout.entry->anonymous)}};
    }
    Endpoints endpoints;
    for (const auto& url : checkout.urls) {
        endpoints.served.push_back(address::lfs_endpoint(url));
        for (const auto& candidate : context.candidate_urls(url, checkout.entry->anonymous)) {
            const auto endpoint = address::lfs_endpoint(candidate);
            if (endpoints.fetched.empty() || endpoints.fetched.back().str() != endpoint.str()) {
                endpoints.fetched.push_back(endpoint);
            }
        }
    }
    return endpoints;
}

WantedFile wanted_object(Context& context, const Checkout& checkout, const Endpoints& endpoints,
                         const git::LfsPointer& pointer) {
    WantedFile wanted(model::FileEntry{*checkout.entry, {}, {{"sha256", pointer.oid}}, {}});
    wanted.label = fmt::format("{} of {} (LFS)", util::printable(pointer.path), checkout.urls[0].str());
    for (const auto& endpoint : endpoints.served) {
        wanted.urls.push_back(address::lfs_object_url(endpoint, pointer.oid));
    }
    std::map<std::string, util::Url> endpoint_of;
    for (const auto& endpoint : endpoints.fetched) {
        wanted.sources.push_back(address::lfs_object_url(endpoint, pointer.oid));
        endpoint_of.emplace(wanted.sources.back().str(), endpoint);
    }
    wanted.locate = [&context, endpoint_of, pointer, anonymous = wanted.anonymous](const util::Url& source) {
        return locate(context, endpoint_of.at(source.str()), pointer, anonymous);
    };
    return wanted;
}

} // namespace

std::vector<WantedFile> find_lfs_objects(Context& context, const std::vector<Checkout>& checkouts) {
    std::vector<WantedFile> objects;
    std::set<std::string> looked_at;
    for (const auto& checkout : checkouts) {
        const auto name = checkout.urls[0].str();
        if (checkout.entry->lfs == true) {
            context.attempt(*checkout.entry, "the LFS objects of " + name, [&] {
                const auto endpoints = endpoints_of(context, checkout);
                for (const auto& pointer : git::lfs_pointers_at(*checkout.repository, checkout.commit)) {
                    objects.push_back(wanted_object(context, checkout, endpoints, pointer));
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
