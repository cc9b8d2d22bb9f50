#include "mirror/net/s3/signature.hpp"

#include "mirror/net/tls/openssl.hpp"
#include "mirror/util/digest.hpp"

#include <fmt/core.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

namespace mirror::s3 {
namespace {

std::string hmac(std::string_view key, std::string_view text) {
    std::string digest(SHA256_DIGEST_LENGTH, '\0');
    tls::require(HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
                      reinterpret_cast<const unsigned char*>(text.data()), text.size(),
                      reinterpret_cast<unsigned char*>(digest.data()), nullptr) != nullptr,
                 "sign a request");
    return digest;
}

std::string canonical_query(std::string_view query) {
    if (!util::consume_prefix(query, "?")) {
        return "";
    }
    std::map<std::string_view, std::string_view> sorted;
    for (const auto parameter : util::split(query, '&')) {
        const auto halves = util::cut(parameter, "=");
        sorted[halves.before] = halves.after;
    }
    util::Strings parameters;
    for (const auto& [name, value] : sorted) {
        parameters.push_back(fmt::format("{}={}", name, value));
    }
    return util::join(parameters, "&");
}

} // namespace

void sign(std::string_view method, const util::Url& url, http::Headers& headers, std::string_view payload,
          const Keys& keys, std::string_view region, http::Time time) {
    auto moment = util::timestamp(time);
    std::erase_if(moment, [](char c) { return c == '-' || c == ':'; });
    headers.set("x-amz-date", moment);
    headers.set("x-amz-content-sha256", payload);
    if (!keys.token.empty()) {
        headers.set("x-amz-security-token", keys.token);
    }

    std::map<std::string, std::string> sorted = {{"host", url.authority()}};
    for (const auto& [name, value] : headers) {
        sorted[util::to_lower(name)] = util::join(util::words(value), " ");
    }
    std::string lines;
    std::string names;
    for (const auto& [name, value] : sorted) {
        lines += fmt::format("{}:{}\n", name, value);
        names += names.empty() ? name : ";" + name;
    }
    const auto request = fmt::format("{}\n{}\n{}\n{}\n{}\n{}", method, url.path, canonical_query(url.query),
                                     lines, names, payload);

    const auto scope = fmt::format("{}/{}/s3/aws4_request", util::cut(moment, "T").before, region);
    auto key = "AWS4" + keys.secret;
    for (const auto step : util::split(scope, '/')) {
        key = hmac(key, step);
    }
    const auto text = fmt::format("AWS4-HMAC-SHA256\n{}\n{}\n{}", moment, scope, util::sha256_hex(request));
    headers.set("Authorization",
                fmt::format("AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={}, Signature={}", keys.id,
                            scope, names, util::to_hex(hmac(key, text))));
}

} // namespace mirror::s3
