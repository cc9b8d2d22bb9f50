#include "mirror/net/s3/signature.hpp"

#include "mirror/util/digest.hpp"
#include "test.hpp"

namespace mirror::s3 {
namespace {

/// With the keys, bucket and time of the examples in S3's API reference.
http::Headers signed_example(std::string_view method, const std::string& target, http::Headers headers = {},
                             std::string_view body = "", const std::string& token = "") {
    sign(method, test::url("https://examplebucket.s3.amazonaws.com" + target), headers,
         util::sha256_hex(body), {"AKIAIOSFODNN7EXAMPLE", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY", token},
         "us-east-1", http::parse_date("Fri, 24 May 2013 00:00:00 GMT").value());
    return headers;
}

std::string signature_in(const http::Headers& headers) {
    return std::string(util::cut(headers.get("Authorization"), "Signature=").after);
}

TEST_CASE("signatures are those of AWS's examples") {
    CHECK(signed_example("GET", "/test.txt", {{"Range", "bytes=0-9"}}).get("Authorization") ==
          "AWS4-HMAC-SHA256 Credential=AKIAIOSFODNN7EXAMPLE/20130524/us-east-1/s3/aws4_request, "
          "SignedHeaders=host;range;x-amz-content-sha256;x-amz-date, "
          "Signature=f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41");
    CHECK(signature_in(signed_example(
              "PUT", "/test%24file.text",
              {{"Date", "Fri, 24 May 2013 00:00:00 GMT"}, {"x-amz-storage-class", "REDUCED_REDUNDANCY"}},
              "Welcome to Amazon S3.")) ==
          "98ad721746da40c64f1a55b78f14c238d841ea1380cd77a1b5971af0ece108bd");
    CHECK(signature_in(signed_example("GET", "/?lifecycle")) ==
          "fea454ca298b7da1c68078a5d1bdbfbbe0d65c699e0f91ac7a200a0136783543");
    CHECK(signature_in(signed_example("GET", "/?prefix=J&max-keys=2")) ==
          "34b48302e7b5fa45bde8084f4b7868a86f0a534bc59db6670ed5711ef69dc6f7");
}

TEST_CASE("a session token is sent and signed") {
    const auto headers = signed_example("GET", "/a", {}, "", "to/ken+");
    CHECK(headers.get("x-amz-security-token") == "to/ken+");
    CHECK(util::contains(headers.get("Authorization"), "x-amz-date;x-amz-security-token, "));
}

} // namespace
} // namespace mirror::s3
