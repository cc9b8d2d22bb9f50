#include "s3_listing.hpp"

#include "mirror/util/timestamp.hpp"
#include "s3_download.hpp"

#include <fmt/core.h>

#include <set>

namespace mirror::store {
namespace {

util::Error faulty_listing(const s3::BucketClient& bucket, std::string_view fault) {
    return util::Error(fmt::format("cannot list the bucket {}: {}", bucket.name(), fault),
                       "The server must support ListObjectsV2 as S3 has it. Try a newer version.");
}

/// Visits each `entry_name` on every page, with its key less the location's prefix. `markers` has the
/// parameters that ask for the next page, each with the element that gives its value.
void for_each_listed(s3::BucketClient& bucket, s3::Call call, std::string_view entry_name,
                     const s3::Query& markers, const std::stop_token& stop,
                     const std::function<void(const std::string&, const util::Xml&)>& visit) {
    for (std::set<s3::Query> asked; asked.insert(call.query).second;) {
        const auto page = bucket.ask(call, stop).document;
        for (const auto& entry : page.children) {
            if (const auto key = entry.text_of("Key");
                entry.name == entry_name && key.starts_with(call.query["prefix"]) && !key.ends_with('/')) {
                visit(key.substr(bucket.location().prefix.size()), entry);
            }
        }
        if (page.text_of("IsTruncated") != "true") {
            return;
        }
        for (const auto& [parameter, element] : markers) {
            if (const auto value = page.text_of(element); !value.empty()) {
                call.query[parameter] = value;
            }
        }
    }
    throw faulty_listing(bucket, "the server gives no way to the next page");
}

/// SeaweedFS does not say when an upload began, so the time of its first part stands in.
std::optional<http::Time> time_of_first_part(s3::BucketClient& bucket, const UnfinishedUpload& upload) {
    const auto answer = bucket.ask({.method = "GET",
                                    .key = upload.key,
                                    .query = {{"uploadId", upload.id}},
                                    .result = "ListPartsResult",
                                    .expected = {"NoSuchUpload"}},
                                   {});
    const auto& elements = answer.document.children;
    const auto part = std::ranges::find(elements, "Part", &util::Xml::name);
    return part == elements.end() ? std::nullopt : util::parse_timestamp(part->text_of("LastModified"));
}

} // namespace

std::vector<Object> list_objects(s3::BucketClient& bucket, const std::string& folder,
                                 const std::stop_token& stop) {
    std::vector<Object> objects;
    const auto prefix =
        bucket.location().prefix + folder + (folder.empty() || folder.ends_with('/') ? "" : "/");
    const s3::Call call = {
        .method = "GET", .query = {{"list-type", "2"}, {"prefix", prefix}}, .result = "ListBucketResult"};
    for_each_listed(bucket, call, "Contents", {{"continuation-token", "NextContinuationToken"}}, stop,
                    [&](const std::string& key, const util::Xml& entry) {
                        const auto size = util::parse_number(entry.text_of("Size"));
                        const auto modified = util::parse_timestamp(entry.text_of("LastModified"));
                        if (!size || !modified) {
                            throw faulty_listing(bucket, "an object has no size or no time");
                        }
                        objects.push_back({key, *size, *modified, version_from_etag(entry.text_of("ETag"))});
                    });
    // Some servers list folder by folder, or repeat a key on the next page.
    std::ranges::sort(objects, {}, &Object::key);
    const auto is_same = [](const Object& left, const Object& right) { return left.key == right.key; };
    objects.erase(std::unique(objects.begin(), objects.end(), is_same), objects.end());
    return objects;
}

std::vector<UnfinishedUpload> list_uploads(s3::BucketClient& bucket, http::Time before) {
    std::vector<UnfinishedUpload> uploads;
    const s3::Call call = {.method = "GET",
                           .query = {{"uploads", ""}, {"prefix", bucket.location().prefix}},
                           .result = "ListMultipartUploadsResult"};
    for_each_listed(bucket, call, "Upload",
                    {{"key-marker", "NextKeyMarker"}, {"upload-id-marker", "NextUploadIdMarker"}}, {},
                    [&](const std::string& key, const util::Xml& entry) {
                        UnfinishedUpload upload = {key, entry.text_of("UploadId")};
                        // With no id, an abort would be a request to delete the object.
                        if (upload.key.empty() || upload.id.empty()) {
                            return;
                        }
                        auto began = util::parse_timestamp(entry.text_of("Initiated"));
                        began = began ? began : time_of_first_part(bucket, upload);
                        if (began && *began < before) {
                            uploads.push_back(std::move(upload));
                        }
                    });
    return uploads;
}

} // namespace mirror::store
