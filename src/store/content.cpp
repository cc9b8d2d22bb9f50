#include "mirror/store/content.hpp"

#include "mirror/store/blobs.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

namespace mirror::store {

bool Stamp::is_unchanged() const {
    struct stat status {};
    return m_file.empty() ||
           (stat(m_file.c_str(), &status) == 0 && status.st_ctim.tv_sec == m_changed.tv_sec &&
            status.st_ctim.tv_nsec == m_changed.tv_nsec);
}

Content ContentSource::open_file(const model::File& file, Check check) {
    try {
        return open(file.sha256, file.size, check);
    } catch (const util::Error& error) {
        if (error.cause() != util::Error::Cause::damaged) {
            throw;
        }
        throw damaged(file.urls.at(0), error.what());
    }
}

std::optional<std::string> ContentSource::damage_to(const std::string& sha256, std::uint64_t size,
                                                    Check check) {
    return damage_found_by([&] { open(sha256, size, check); });
}

util::Error damaged(std::string_view url, std::string_view damage) {
    return util::Error(
        fmt::format("{} is damaged: {}", url, damage),
        "Import its bundle again, or pack it again, to mend it. `mirror check --deep` lists all damage.",
        util::Error::Kind::permanent, util::Error::Cause::damaged);
}

} // namespace mirror::store
