#include "ledger.hpp"

#include "mirror/address/file_key.hpp"
#include "mirror/address/secrets.hpp"
#include "mirror/policy/storage.hpp"
#include "mirror/pypi/metadata.hpp"

#include <fmt/core.h>

namespace mirror::record {
namespace {

/// Only ASCII is sure to be valid in JSON.
std::string as_ascii(std::string_view text) {
    std::string ascii;
    for (const char c : text) {
        ascii += c >= ' ' && c <= '~' ? std::string(1, c) : c == '\t' ? " " : util::percent_encode({&c, 1});
    }
    return ascii;
}

snapshot::File describe(const Asking& asking, const http::Response& response) {
    snapshot::File file;
    file.urls = {asking.url};
    file.origin = asking.url;
    file.credentials = asking.credentials;
    file.replay = {response.status, as_ascii(response.reason), {}, asking.accept};
    auto headers = policy::for_storage(response.headers);
    policy::remove_credentials(headers);
    for (const auto& [name, value] : headers) {
        if (address::redact_text(value) == value) {
            file.replay->headers.push_back(fmt::format("{}: {}", name, as_ascii(value)));
        }
    }
    for (const auto* name : {"Content-Type", "Content-Disposition", "Last-Modified"}) {
        if (headers.has(name)) {
            file.headers[name] = as_ascii(headers.get(name));
        }
    }
    return file;
}

} // namespace

Asking::Asking(const util::Url& asked, const http::Headers& request)
    : url(address::masked(asked).str()), credentials(policy::has_credentials(request, asked)) {
    if (address::archive_extension(asked).empty()) {
        accept = as_ascii(request.get("Accept"));
    }
}

std::optional<snapshot::File> Ledger::find(const Asking& asking) {
    const std::scoped_lock lock(m_mutex);
    const auto& replies = m_files[asking.url];
    const auto found = replies.find(asking.key());
    // With a login, there may be more to see.
    return found != replies.end() && found->second.is_content() &&
                   (found->second.credentials || !asking.credentials)
               ? std::optional(found->second)
               : std::nullopt;
}

void Ledger::add(const Asking& asking, const http::Response& response, const store::Blob& body,
                 bool is_secure, bool is_pinned) {
    auto file = describe(asking, response);
    file.sha256 = body.sha256;
    file.size = body.size;
    file.secure = is_secure;
    if (file.is_content() && !response.headers.has("Content-Encoding")) {
        file.python = pypi::identify(util::Url::parse(asking.url).value().filename(), body.path);
    }
    if (is_pinned) {
        file.pins = {{"sha256", body.sha256}};
        file.replay.reset();
    }
    std::filesystem::rename(body.path, path_of(file));

    const std::scoped_lock lock(m_mutex);
    const auto [known, is_first] = m_files[asking.url].emplace(asking.key(), file);
    if (!is_first && (file.is_content() || !known->second.is_content())) {
        known->second = std::move(file);
    }
}

void Ledger::add_text(const Asking& asking, int status, std::string_view text) {
    const store::Blob body = {m_folder / ("text-" + util::random_hex(8)), util::sha256_hex(text),
                              text.size()};
    util::write_file(body.path, text);
    add(asking, {status, {}, {{"Content-Type", "text/plain; charset=utf-8"}}}, body, true, false);
}

void Ledger::omit(snapshot::Omission omission) {
    const std::scoped_lock lock(m_mutex);
    m_omissions[omission.what] = omission;
}

void Ledger::begin_download() {
    const std::scoped_lock lock(m_mutex);
    ++m_downloads;
}

void Ledger::end_download() {
    const std::scoped_lock lock(m_mutex);
    --m_downloads;
    m_download_ended.notify_all();
}

bool Ledger::wait_for_downloads(std::chrono::milliseconds longest) {
    std::unique_lock lock(m_mutex);
    return m_download_ended.wait_for(lock, longest, [this] { return m_downloads == 0; });
}

std::vector<snapshot::File> Ledger::files() {
    const std::scoped_lock lock(m_mutex);
    std::vector<snapshot::File> files;
    for (const auto& of_url : m_files) {
        const auto& replies = of_url.second;
        const bool are_alike = std::all_of(replies.begin(), replies.end(), [&](const auto& reply) {
            const auto& first = replies.begin()->second;
            return reply.second.sha256 == first.sha256 && reply.second.credentials == first.credentials &&
                   (!first.replay ||
                    (reply.second.replay && reply.second.replay->status == first.replay->status));
        });
        for (const auto& reply : replies) {
            auto& file = files.emplace_back(reply.second);
            if (are_alike) {
                if (file.replay) {
                    file.replay->accept.reset();
                }
                break;
            }
        }
    }
    return files;
}

std::vector<snapshot::Omission> Ledger::omissions() {
    const std::scoped_lock lock(m_mutex);
    std::vector<snapshot::Omission> omissions;
    for (const auto& [what, omission] : m_omissions) {
        const auto& replies = m_files[what];
        if (std::none_of(replies.begin(), replies.end(),
                         [](const auto& reply) { return reply.second.is_content(); })) {
            omissions.push_back(omission);
        }
    }
    return omissions;
}

} // namespace mirror::record
