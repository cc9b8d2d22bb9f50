#include "responses.hpp"

#include "mirror/address/file_key.hpp"
#include "mirror/address/secrets.hpp"
#include "mirror/net/policy/storage.hpp"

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

std::map<std::string, std::string> selecting_headers(const RequestKey& key, const model::Response& response) {
    auto names = response.headers.elements("Vary");
    if (!key.is_archive) {
        names.emplace_back("Accept");
    }
    std::map<std::string, std::string> selecting;
    for (const auto& name : names) {
        const auto value = key.headers.get(name);
        if (util::is_word(name, "-_") && !util::equal_ignoring_case(name, "Accept-Encoding") &&
            as_ascii(value) == value && address::redact_text(value) == value &&
            !policy::is_credential(name)) {
            selecting[util::to_lower(name)] = value;
        }
    }
    return selecting;
}

/// Merges one URL's replies if all are alike, and drops the request headers that do not tell them apart.
void simplify(std::vector<model::File>& replies) {
    const auto& first = replies.front();
    const auto is_like_first = [&](const auto& reply) {
        return reply.sha256 == first.sha256 && reply.status == first.status &&
               reply.is_recorded == first.is_recorded;
    };
    if (std::ranges::all_of(replies, is_like_first)) {
        replies.front().credentials = std::ranges::all_of(replies, &model::File::credentials);
        replies.resize(1);
    }
    const auto all = replies;
    const auto is_common = [&](const auto& header) {
        return std::ranges::all_of(all, [&](const auto& other) {
            const auto found = other.request_headers.find(header.first);
            return !other.is_recorded ||
                   (found != other.request_headers.end() && found->second == header.second);
        });
    };
    for (auto& reply : replies) {
        std::erase_if(reply.request_headers, is_common);
    }
}

model::File describe(const RequestKey& key, const model::Response& response) {
    model::File file;
    static_cast<model::Response&>(file) = response;
    file.urls = {key.url};
    file.origin = key.url;
    file.credentials = !key.login.empty();
    file.is_recorded = true;
    file.request_headers = selecting_headers(key, response);
    file.set_head({response.status, as_ascii(response.reason)});
    auto headers = policy::for_storage(response.headers);
    policy::remove_credentials(headers);
    for (const auto& [name, value] : headers) {
        // Drop headers with a secret. Links may be relative, so each part is checked within a whole URL.
        const auto whole = value.starts_with('/') ? "http://host" + value : value;
        if (const auto links = util::replace_all(whole, "?", " http://host/?");
            address::redact_text(links) == links) {
            file.headers.add(name, as_ascii(value));
        }
    }

    return file;
}

} // namespace

RequestKey::RequestKey(const util::Url& asked, const http::Headers& request)
    : url(address::masked(asked).str()), headers(request),
      is_archive(!address::archive_extension(asked).empty()) {
    if (policy::has_credentials(request, asked)) {
        auto secrets = asked.user_info;
        for (const auto& header : request) {
            secrets += policy::is_login(header) ? header.second : "";
        }
        login = util::sha256_hex(secrets);
    }
}

bool RecordedResponses::Recorded::suits(const RequestKey& key) const {
    return std::ranges::all_of(file.request_headers, [&](const auto& header) {
        return key.headers.get(header.first) == header.second;
    });
}

std::optional<model::File> RecordedResponses::find(const RequestKey& key) {
    const std::scoped_lock lock(m_mutex);
    for (const auto& reply : m_replies[key.url]) {
        // Other credentials may give access to other content.
        if (reply.is_content() && reply.suits(key) && (key.login.empty() || key.login == reply.login)) {
            return reply.file;
        }
    }
    return std::nullopt;
}

void RecordedResponses::add(const RequestKey& key, const model::Response& response, const util::Path& body,
                            Body kind) {
    Recorded added = {describe(key, response), key.login, kind};
    auto& file = added.file;
    if (kind == Body::pinned) {
        file.pins = {{"sha256", file.sha256}};
        file.make_plain();
    }
    fs::rename(body, path_of(file));

    const std::scoped_lock lock(m_mutex);
    auto& replies = m_replies[key.url];
    const auto is_content_for_it = [&](const Recorded& reply) {
        return reply.is_content() && reply.suits(key);
    };
    if (added.is_content() || std::ranges::none_of(replies, is_content_for_it)) {
        std::erase_if(replies, [&](const Recorded& reply) { return reply.suits(key); });
        replies.push_back(std::move(added));
    }
}

void RecordedResponses::note_asked(const RequestKey& key) {
    const std::scoped_lock lock(m_mutex);
    m_asked.emplace(key.url, key);
}

util::Strings RecordedResponses::asked_by(std::string_view agent) {
    const std::scoped_lock lock(m_mutex);
    util::Strings urls;
    for (const auto& [url, key] : m_asked) {
        if (key.headers.get("User-Agent").starts_with(agent)) {
            urls.push_back(url);
        }
    }
    return urls;
}

void RecordedResponses::add_failure(const RequestKey& key, int status, const std::string& cause) {
    const auto text = fmt::format("This could not be had when it was recorded: {}\n", cause);
    const auto body = m_folder / ("text-" + util::random_hex(8));
    util::write_file(body, text);
    const http::Headers headers = {{"Content-Type", "text/plain; charset=utf-8"}};
    add(key, {status, {}, headers, util::sha256_hex(text), text.size(), true, {}}, body, Body::plain);
    omit({key.url, cause, true});
}

void RecordedResponses::omit(const model::Omission& omission) {
    const std::scoped_lock lock(m_mutex);
    m_omissions[omission.what] = omission;
}

void RecordedResponses::begin_download() {
    const std::scoped_lock lock(m_mutex);
    ++m_downloads;
}

void RecordedResponses::end_download() {
    const std::scoped_lock lock(m_mutex);
    --m_downloads;
    m_download_ended.notify_all();
}

void RecordedResponses::wait_for_downloads(const std::function<bool()>& keep_waiting) {
    using Clock = std::chrono::steady_clock;
    constexpr std::chrono::milliseconds k_poll_interval{500};
    constexpr std::chrono::seconds k_longest_stall{15};
    const auto have_ended = [&] {
        std::unique_lock lock(m_mutex);
        return m_download_ended.wait_for(lock, k_poll_interval, [this] { return m_downloads == 0; });
    };
    auto seen = m_progress.load();
    auto moved = Clock::now();
    while (!have_ended() && Clock::now() - moved < k_longest_stall && keep_waiting()) {
        if (const auto progress = m_progress.load(); progress != seen) {
            seen = progress;
            moved = Clock::now();
        }
    }
}

void RecordedResponses::finish(model::Snapshot& snapshot) {
    for (const auto& [url, key] : m_asked) {
        // An omitted URL is a miss in the replay, unless the command itself saw the download break.
        if (const auto omission = m_omissions.find(url);
            m_replies[url].empty() && (omission == m_omissions.end() || omission->second.optional)) {
            add_failure(key, 504,
                        omission == m_omissions.end() ? "upstream did not answer while the command waited"
                                                      : omission->second.reason);
        }
    }
    snapshot.files.clear();
    for (const auto& of_url : m_replies) {
        std::vector<model::File> replies;
        for (const auto& reply : of_url.second) {
            replies.push_back(reply.file);
        }
        if (!replies.empty()) {
            simplify(replies);
            snapshot.files.insert(snapshot.files.end(), replies.begin(), replies.end());
        }
    }
    snapshot.omissions.clear();
    for (const auto& [what, omission] : m_omissions) {
        if (std::ranges::none_of(m_replies[what], [](const auto& reply) {
                return reply.file.is_content() && reply.body != Body::wrong;
            })) {
            snapshot.omissions.push_back(omission);
        }
    }
}

} // namespace mirror::record
