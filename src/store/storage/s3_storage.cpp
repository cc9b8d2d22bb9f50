#include "mirror/store/storage/s3_storage.hpp"

#include "object_keys.hpp"
#include "s3_download.hpp"
#include "s3_listing.hpp"
#include "s3_upload.hpp"

namespace mirror::store {
namespace {

class S3Storage : public Storage {
public:
    S3Storage(const std::string& url, const util::Environment& environment, Patience patience,
              std::shared_ptr<upstream::Client> client)
        : m_bucket(s3::Location::parse(url), environment, patience == Patience::command, std::move(client)) {}

    bool get(const std::string& key, util::ByteRange range, const util::Sink& sink,
             const std::stop_token& stop) override {
        return download_object(m_bucket, checked(key), range, sink, stop);
    }

    void put(const std::string& key, const util::FileSlice& content, const std::stop_token& stop) override {
        upload_object(m_bucket, checked(key), content, stop);
    }

    std::optional<Object> stat(const std::string& key, const std::stop_token& stop) override {
        const auto head = head_of_object(m_bucket, checked(key), stop);
        return head ? std::optional(head->object) : std::nullopt;
    }

    std::vector<Object> list(const std::string& folder, const std::stop_token& stop) override {
        auto objects = list_objects(m_bucket, folder, stop);
        std::erase_if(objects, [](const Object& object) { return !is_key(object.key); });
        return objects;
    }

    void remove(const std::string& key, const std::stop_token& stop) override {
        m_bucket.ask({.method = "DELETE", .key = checked(key), .body = "", .expected = {"NoSuchKey"}}, stop);
    }

    void abort_puts(http::Time before) override {
        for (const auto& upload : list_uploads(m_bucket, before)) {
            m_bucket.ask(abort_call(upload.key, upload.id), {});
        }
    }

    std::string address() const override { return m_bucket.name(); }

private:
    /// An empty key would make a request for the bucket itself.
    const std::string& checked(const std::string& key) const {
        require_key(key, *this);
        return key;
    }

    s3::BucketClient m_bucket;
};

} // namespace

std::unique_ptr<Storage> open_s3_storage(const std::string& url, const util::Environment& environment,
                                         Patience patience, std::shared_ptr<upstream::Client> client) {
    return std::make_unique<S3Storage>(url, environment, patience, std::move(client));
}

} // namespace mirror::store
