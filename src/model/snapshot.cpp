#include "mirror/model/snapshot.hpp"

#include "mirror/address/repository_url.hpp"
#include "mirror/net/policy/storage.hpp"

namespace mirror::model {

void File::make_plain() {
    set_head({200, {}, policy::headers_of_file(headers)});
    is_recorded = false;
    request_headers.clear();
}

std::string Repository::key() const {
    return address::RepositoryUrl::parse(urls.at(0)).value().key();
}

bool Snapshot::has_recorded_files() const {
    return std::any_of(files.begin(), files.end(), [](const File& file) { return file.is_recorded; });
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
