#include "mirror/model/snapshot.hpp"

#include "mirror/address/repository_url.hpp"

namespace mirror::model {

std::string Repository::key() const {
    return address::RepositoryUrl::parse(urls.at(0)).value().key();
}

bool Snapshot::has_replays() const {
    return std::any_of(files.begin(), files.end(), [](const File& file) { return file.replay.has_value(); });
}

util::Strings Snapshot::fetched_with_credentials() const {
    util::Strings urls;
    const auto collect = [&](const auto& items) {
        for (const Provenance& item : items) {
            if (item.credentials) {
                urls.push_back(item.urls.at(0));
            }
        }
    };
    collect(repositories);
    collect(files);
    return urls;
}

} // namespace mirror::model
