#include "lfs_server.hpp"

#include "mirror/git/program.hpp"
#include "mirror/util/timestamp.hpp"

namespace mirror::pack {
namespace {

namespace json = util::json;
using Moment = std::chrono::system_clock::time_point;

/// A time that makes no sense is ignored, since a link that is refused is asked for again anyway.
Moment expiry_of(const json::value& object, Moment asked) {
    constexpr std::int64_t k_longest_life = std::int64_t{365} * 24 * 3600;
    json::error_code absent;
    const auto* in = object.find_pointer("/actions/download/expires_in", absent);
    const auto* at = object.find_pointer("/actions/download/expires_at", absent);
    std::int64_t life = in != nullptr && in->is_int64() ? in->get_int64() : 0;
    if (life == 0 && at != nullptr && at->is_string()) {
        asked = std::chrono::floor<std::chrono::seconds>(asked); // The fraction would prolong the link.
        const auto now = std::chrono::system_clock::to_time_t(asked);
        life = util::parse_timestamp(at->get_string().c_str()).value_or(now) - now;
    }
    return asked + std::chrono::seconds(life > 0 ? std::min(life, k_longest_life) : k_longest_life);
}

upstream::Request download_request(const util::JsonFields& object, const util::Url& base) {
    if (object.has("error")) {
        throw util::Error("the LFS server says: " + object.object("error").string("message"));
    }
    const auto download = object.object("actions").object("download");
    const auto url = base.resolve(download.string("href"));
    if (!url || !url->is_http()) {
        throw util::Error("the LFS server links to something that is not an http or https URL");
    }
    upstream::Request request = {"GET", *url};
    for (const auto& [name, value] : download.string_map("header")) {
        if (util::is_word(name, "-_") && util::printable(value) == value) {
            request.headers.set(name, value);
        }
    }
    return request;
}

} // namespace

LfsServer::LfsServer(Context& context, util::Url endpoint, model::Access access)
    : m_context(context), m_url(std::move(endpoint)), m_access(access) {}

void LfsServer::expect(const git::LfsPointer& pointer) {
    if (m_expected.insert(pointer.oid).second) {
        m_waiting.push_back(pointer);
    }
}

FileLocation LfsServer::locate(const git::LfsPointer& pointer) {
    const std::scoped_lock lock(m_mutex);
    if (const auto given = m_given.find(pointer.oid); given != m_given.end()) {
        // The links that came with the refused one are as old.
        std::erase_if(m_answers, [&](const auto& answer) { return answer.second.batch <= given->second; });
    }
    if (const auto own = std::ranges::find(m_waiting, pointer.oid, &git::LfsPointer::oid);
        own != m_waiting.end()) {
        m_waiting.erase(own);
    }
    if (!has_fresh_answer(pointer.oid)) {
        m_answers.erase(pointer.oid);
        ask_for(pointer);
    }
    const auto taken = m_answers.extract(pointer.oid);
    if (taken.empty()) {
        throw util::Error("the LFS server does not answer for this object");
    }
    const auto& answer = taken.mapped();
    m_given[pointer.oid] = answer.batch;
    return {download_request(util::JsonFields(answer.object), answer.base), answer.credentials};
}

bool LfsServer::has_fresh_answer(const std::string& oid) const {
    const auto answer = m_answers.find(oid);
    return answer != m_answers.end() && Clock::now() < answer->second.expires;
}

void LfsServer::ask_for(const git::LfsPointer& first) {
    if (m_refusal) {
        throw util::Error(*m_refusal);
    }
    json::array wanted;
    wanted.push_back(json::object{{"oid", first.oid}, {"size", first.size}});
    for (auto next = m_waiting.begin(); next != m_waiting.end() && wanted.size() < m_batch_size; ++next) {
        if (next->oid != first.oid && !has_fresh_answer(next->oid)) {
            wanted.push_back(json::object{{"oid", next->oid}, {"size", next->size}});
        }
    }
    const auto asked = Clock::now();
    std::optional<upstream::Document> document;
    while (!document) {
        try {
            document = send(wanted);
        } catch (const util::Error& error) {
            if (error.cause() == util::Error::Cause::rate_limited) {
                m_refusal = error;
            }
            // The server may take fewer objects, or refuse a whole batch because of one.
            const bool is_refused =
                error.kind() == util::Error::Kind::permanent && error.cause() == util::Error::Cause::other;
            if (is_refused && wanted.size() == 1) { // So the size was not at fault.
                m_batch_size = k_largest_batch;
            }
            if (!is_refused || wanted.size() == 1) {
                throw;
            }
            m_batch_size = wanted.size() / 2;
            wanted.resize(m_batch_size);
        }
    }
    ++m_batches;
    const auto batch = util::parse_json_object(document->text);
    const auto objects = util::JsonFields(batch).objects("objects");
    for (std::size_t i = 0; i < objects.size(); ++i) {
        const auto& object = batch.at("objects").as_array()[i];
        m_answers.insert_or_assign(objects[i].string("oid"),
                                   Answer{object.as_object(), document->url, document->credentials,
                                          expiry_of(object, asked), m_batches});
    }
}

upstream::Document LfsServer::send(const json::array& objects) {
    const std::string type(git::k_lfs_type);
    upstream::Request request = {
        "POST",
        m_url,
        {{"Accept", type}, {"Content-Type", type}},
        util::compact_json(json::object{{"operation", "download"},
                                        {"transfers", util::to_json(util::Strings{"basic"})},
                                        {"objects", objects}})};
    request.url.path += m_url.path.ends_with('/') ? "objects/batch" : "/objects/batch";
    try {
        return m_context.client(m_access).read(request, m_context.jobs.stop_token());
    } catch (const util::Error& error) {
        const bool needs_login =
            error.cause() == util::Error::Cause::login_required && m_access != model::Access::anonymous;
        request.url.user_info = needs_login ? git::stored_login(request.url) : "";
        if (request.url.user_info.empty()) {
            throw;
        }
        m_url.user_info = request.url.user_info; // So that later batches are not sent twice.
        return m_context.client(m_access).read(request, m_context.jobs.stop_token());
    }
}

} // namespace mirror::pack
