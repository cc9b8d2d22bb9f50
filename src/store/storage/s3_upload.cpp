#include "s3_upload.hpp"

#include "mirror/store/storage/s3_storage.hpp"
#include "mirror/util/digest.hpp"
#include "s3_download.hpp"

#include <fmt/core.h>

namespace mirror::store {
namespace {

constexpr std::uint64_t k_mebibyte = 1ULL << 20U;
/// Up to here a body is held in memory, so its digest is signed and it can go over a pooled connection.
constexpr std::uint64_t k_largest_held_body = k_mebibyte;
constexpr std::uint64_t k_smallest_part = 16 * k_mebibyte;
constexpr std::uint64_t k_most_parts = 10'000;
constexpr std::size_t k_parts_at_once = 4;
/// Marks an object as the result of one upload.
constexpr const char* k_mark_header = "x-amz-meta-mirror-upload";
/// With any other type, or none, a server may compress the object.
constexpr const char* k_object_type = "application/octet-stream";

/// Aborts the upload unless it has been completed.
class MultipartUpload : util::Immovable {
public:
    MultipartUpload(s3::BucketClient& bucket, std::string key, std::stop_token stop)
        : m_bucket(bucket), m_key(std::move(key)), m_stop(std::move(stop)) {
        const auto answer =
            m_bucket.ask({.method = "POST",
                          .key = m_key,
                          .query = {{"uploads", ""}},
                          .headers = {{"Content-Type", k_object_type}, {k_mark_header, m_mark}},
                          .body = "",
                          .result = "InitiateMultipartUploadResult"},
                         m_stop);
        m_id = answer.document.text_of("UploadId");
        if (m_id.empty()) {
            throw s3::not_an_s3_server(m_bucket.name(), answer.head);
        }
    }

    ~MultipartUpload() {
        if (m_is_complete) {
            return;
        }
        try {
            s3::Attempts attempts(s3::Pace::parting, {});
            m_bucket.attempt(abort_call(m_key, m_id), attempts);
        } catch (const util::Error&) {
            // `abort_puts` frees the parts later.
        }
    }

    /// Returns the ETag of each part.
    util::Strings send_parts(const util::FileSlice& content) {
        const auto size = s3_part_size(content.length);
        util::Strings etags((content.length + size - 1) / size);
        util::Jobs jobs(k_parts_at_once);
        const std::stop_source either;
        const std::stop_callback on_stop(m_stop, [&] { either.request_stop(); });
        const std::stop_callback on_failure(jobs.stop_token(), [&] { either.request_stop(); });
        jobs.for_each(etags.size(), [&](std::size_t index) {
            const auto answer =
                m_bucket.ask({.method = "PUT",
                              .key = m_key,
                              .query = {{"partNumber", std::to_string(index + 1)}, {"uploadId", m_id}},
                              .content = content.part(index * size, size),
                              .expected = {"NoSuchUpload"}},
                             either.get_token());
            if (!answer.code.empty()) {
                throw lost();
            }
            etags[index] = answer.head.headers.get("ETag");
        });
        return etags;
    }

    void complete(const util::Strings& etags) {
        std::string body = R"(<CompleteMultipartUpload xmlns="http://s3.amazonaws.com/doc/2006-03-01/">)";
        for (std::size_t index = 0; index < etags.size(); ++index) {
            body += fmt::format("<Part><PartNumber>{}</PartNumber><ETag>{}</ETag></Part>", index + 1,
                                util::xml_escape(etags[index]));
        }
        const auto answer = m_bucket.ask({.method = "POST",
                                          .key = m_key,
                                          .query = {{"uploadId", m_id}},
                                          .headers = {{"Content-Type", "application/xml"}},
                                          .body = body + "</CompleteMultipartUpload>",
                                          .result = "CompleteMultipartUploadResult",
                                          .expected = {"NoSuchUpload"},
                                          .is_slow = true},
                                         m_stop);
        // The upload is also gone if an earlier attempt completed it, and only the answer was lost.
        if (!answer.code.empty()) {
            const auto head = head_of_object(m_bucket, m_key, m_stop);
            if (!head || head->headers.get(k_mark_header) != m_mark) {
                throw lost();
            }
        }
        m_is_complete = true;
    }

private:
    util::Error lost() const {
        return util::Error(fmt::format("the upload of {} to the bucket {} was aborted by someone else", m_key,
                                       m_bucket.name()),
                           "Try again.", util::Error::Kind::transient);
    }

    s3::BucketClient& m_bucket;
    std::string m_key;
    std::stop_token m_stop;
    std::string m_mark = util::random_hex(16);
    std::string m_id;
    bool m_is_complete = false;
};

} // namespace

std::uint64_t s3_part_size(std::uint64_t object_size) {
    return std::max(k_smallest_part, (object_size / k_most_parts / k_mebibyte + 1) * k_mebibyte);
}

void upload_object(s3::BucketClient& bucket, const std::string& key, const util::FileSlice& content,
                   const std::stop_token& stop) {
    if (content.length > k_smallest_part) {
        MultipartUpload upload(bucket, key, stop);
        upload.complete(upload.send_parts(content));
        return;
    }
    s3::Call call = {.method = "PUT", .key = key, .headers = {{"Content-Type", k_object_type}}};
    if (content.length > k_largest_held_body) {
        call.content = content;
    } else {
        s3::read_exactly(content, call.body.emplace(content.length, '\0'));
    }
    bucket.ask(call, stop);
}

s3::Call abort_call(const std::string& key, const std::string& upload_id) {
    return {.method = "DELETE",
            .key = key,
            .query = {{"uploadId", upload_id}},
            .body = "",
            .expected = {"NoSuchUpload"}};
}

} // namespace mirror::store
