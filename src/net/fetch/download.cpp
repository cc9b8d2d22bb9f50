#include "mirror/net/fetch/download.hpp"

#include "mirror/util/json.hpp"

#include <fmt/core.h>

#include <fcntl.h>

namespace mirror::fetch {
namespace {

using Kind = util::Error::Kind;

/// What is known of the bytes in a download's file. It is kept beside them for the next run.
struct State {
    Downloaded result;
    std::string validator;
    std::uint64_t total = 0;
    bool complete = false;
};

util::Path state_path(const util::Path& file) {
    return file.string() + ".state";
}

std::optional<State> load_state(const util::Path& file) {
    try {
        const auto object = util::parse_json_object(util::read_file(state_path(file)));
        const util::JsonFields fields(object);
        return State{{fields.string_map("headers"), fields.string("filename"), fields.flag("secure"),
                      fields.flag("credentials"), true},
                     fields.string("validator"),
                     fields.number("total"),
                     fields.flag("complete")};
    } catch (const util::Error&) {
        return std::nullopt; // Absent or torn: the download starts again.
    }
}

void save_state(const util::Path& file, const State& state) {
    util::write_file(state_path(file), util::compact_json(util::json::object{
                                           {"headers", util::to_json(state.result.headers)},
                                           {"filename", state.result.filename},
                                           {"secure", state.result.secure},
                                           {"credentials", state.result.credentials},
                                           {"validator", state.validator},
                                           {"total", state.total},
                                           {"complete", state.complete},
                                       }));
}

/// What If-Range may carry: a strong ETag, or else the date.
std::string validator_of(const http::Headers& headers) {
    const auto etag = headers.get("ETag");
    return etag.empty() || etag.starts_with("W/") ? headers.get("Last-Modified") : etag;
}

State fresh_state(const http::Headers& headers) {
    State state{{}, validator_of(headers), util::parse_number(headers.get("Content-Length")).value_or(0)};
    for (const auto* name : {"Content-Type", "Content-Encoding", "Content-Disposition", "Last-Modified"}) {
        if (const auto value = headers.get(name); !value.empty()) {
            state.result.headers[name] = value;
        }
    }
    return state;
}

class Transfer {
public:
    Transfer(util::Retrier& retrier, const Download& download)
        : m_retrier(retrier), m_download(download), m_file(util::File::open(download.file, O_RDWR | O_CREAT)),
          m_state(load_state(download.file)), m_size(m_file.size()) {}

    bool is_done() const {
        return m_state && m_state->complete && !m_download.pins.empty() && m_size == m_state->total;
    }
    const Downloaded& result() const { return m_state->result; }

    void attempt(Client& client) {
        auto request = m_download.request;
        const bool resuming = m_state && m_size > 0 && !m_state->complete && m_size != m_state->total &&
                              (!m_download.pins.empty() || !m_state->validator.empty());
        if (resuming) {
            request.headers.set("Range", fmt::format("bytes={}-", m_size));
            if (!m_state->validator.empty()) {
                request.headers.set("If-Range", m_state->validator);
            }
        }
        try {
            client.send(
                request,
                [&](const Answer& answer) -> util::Sink {
                    begin(answer, resuming);
                    return [this](std::string_view bytes) { append(bytes); };
                },
                m_retrier.stop_token());
        } catch (const util::Error& error) {
            // With no length to go by, only a pin can tell a careless close from a cut.
            const bool may_be_whole = error.kind() == Kind::transient && m_state && m_state->total == 0;
            if (!may_be_whole || m_download.pins.empty() ||
                !util::has_digests(m_download.file, m_download.pins)) {
                throw;
            }
        }
        if (m_state->total != 0 && m_size != m_state->total) {
            throw util::Error("the server sent only part of the file", {}, Kind::transient);
        }
        m_state->complete = true;
        m_state->total = m_size;
        save_state(m_download.file, *m_state);
    }

private:
    void begin(const Answer& answer, bool resuming) {
        const int status = answer.response.status;
        if (resuming && (status == 206 || status == 416)) {
            if (status == 416 || !continues_here(answer.response.headers)) {
                m_state.reset();
                throw util::Error("the server cannot continue the download", {}, Kind::transient);
            }
            m_state->result.resumed = true;
            m_file.seek(m_size);
        } else {
            require_success(answer);
            if (status != 200 && status != 203) {
                throw util::Error(fmt::format("the server answered {} {} instead of sending the file", status,
                                              answer.response.reason));
            }
            m_state = fresh_state(answer.response.headers);
            m_state->result.filename = answer.url.filename();
            m_file.truncate();
            m_size = 0;
        }
        m_state->result.secure &= answer.secure;
        m_state->result.credentials |= answer.credentials;
        save_state(m_download.file, *m_state);
    }

    /// Some servers ignore If-Range, so the reply itself must show that it is the rest of the same file.
    bool continues_here(const http::Headers& headers) {
        const auto range = headers.get("Content-Range");
        const auto total = util::parse_number(util::cut(range, "/").after).value_or(0);
        const auto validator = validator_of(headers);
        const bool same =
            range.starts_with(fmt::format("bytes {}-", m_size)) && total != 0 &&
            (m_state->total == 0 || total == m_state->total) &&
            (validator.empty() || m_state->validator.empty() || validator == m_state->validator);
        m_state->total = total;
        return same;
    }

    void append(std::string_view bytes) {
        m_file.write(bytes);
        m_size += bytes.size();
        if (m_size > m_furthest) {
            m_furthest = m_size;
            m_retrier.note_progress();
        }
        m_download.on_progress(m_size, m_state->total);
    }

    util::Retrier& m_retrier;
    const Download& m_download;
    util::File m_file;
    std::optional<State> m_state;
    std::uint64_t m_size;
    std::uint64_t m_furthest = 0;
};

} // namespace

Downloaded download(Client& client, util::Retrier& retrier, const Download& download) {
    Transfer transfer(retrier, download);
    if (!transfer.is_done()) {
        retrier.run([&] { transfer.attempt(client); });
    }
    return transfer.result();
}

void discard_download(const util::Path& file) {
    fs::remove(state_path(file));
    fs::remove(file);
}

} // namespace mirror::fetch
