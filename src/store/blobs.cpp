#include "mirror/store/blobs.hpp"

#include "mirror/util/digest.hpp"

#include <fmt/core.h>

#include <sys/stat.h>

namespace mirror::store {
namespace {

constexpr const char* k_mending_remedy =
    "Import its bundle again, or pack it again, to mend it. `mirror check --deep` lists all damage.";

} // namespace

Content BlobOpener::open(const Blob& blob, Check check) {
    try {
        return open_and_verify(blob, check);
    } catch (const util::Error& error) {
        if (util::is_shortage(error)) {
            throw;
        }
        throw util::Error(error.system_code() == ENOENT ? "its file is missing from the store" : error.what(),
                          {}, util::Error::Kind::permanent, util::Error::Cause::damaged);
    }
}

Content BlobOpener::open_and_verify(const Blob& blob, Check check) {
    auto file = util::File::open(blob.path);
    const auto status = file.status();
    if (static_cast<std::uint64_t>(status.st_size) != blob.size) {
        throw util::Error(
            fmt::format("its stored file has {} bytes instead of {}", status.st_size, blob.size));
    }
    Content content = {util::FileSlice::whole(std::move(file)), {blob.path, status.st_ctim}};
    util::ChunkDigests known = {blob.sha256, blob.size, blob.chunk_states};
    if (check == Check::on_read) {
        return Content::of(
            std::make_shared<CheckedContent>(content, m_memory.of(blob.path, known), blob.digests_file),
            blob.size, content.stamp);
    }
    if (check == Check::digest) {
        const auto found = util::digest_file(content).chunks;
        if (found.sha256 != blob.sha256) {
            throw util::Error("its stored bytes do not match their SHA-256");
        }
        if (!load_chunk_digests(blob.digests_file, known) || known != found) {
            save_chunk_digests(blob.digests_file, found);
        }
    }
    return content;
}

Stamp BlobOpener::mark_verified(const Blob& blob) {
    const auto content = open(blob, Check::on_read);
    static_cast<const CheckedContent&>(*content.checked).mark_checked();
    return content.stamp;
}

std::optional<std::string> damage_found_by(const std::function<void()>& open) {
    try {
        open();
    } catch (const util::Error& error) {
        if (error.cause() != util::Error::Cause::damaged) {
            throw;
        }
        return error.what();
    }
    return std::nullopt;
}

std::optional<std::string> blob_damage(const Blob& blob, Check check) {
    return damage_found_by([&] { BlobOpener().open(blob, check); });
}

void seal_blob(const util::Path& file) {
    chmod(file.c_str(), 0444); // It is not needed for correctness, and some file systems refuse it.
}

bool Stamp::is_unchanged() const {
    struct stat status {};
    return m_file.empty() ||
           (stat(m_file.c_str(), &status) == 0 && status.st_ctim.tv_sec == m_changed.tv_sec &&
            status.st_ctim.tv_nsec == m_changed.tv_nsec);
}

Content ContentSource::open_file(const model::File& file, Check check) {
    try {
        auto content = open(file.sha256, file.size, check);
        if (content.checked) {
            auto& blame = content.checked->blame;
            blame.subject = file.urls.at(0);
            blame.remedy = blame.remedy.empty() ? k_mending_remedy : blame.remedy;
        }
        return content;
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
    return util::Error(fmt::format("{} is damaged: {}", url, damage), k_mending_remedy,
                       util::Error::Kind::permanent, util::Error::Cause::damaged);
}

} // namespace mirror::store
