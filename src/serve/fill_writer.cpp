#include "mirror/serve/fill_writer.hpp"

namespace mirror::serve {

FillWriter::FillWriter(http::Server& server, std::unique_ptr<Fills::Lead> lead, const util::Path& scratch,
                       Hooks hooks)
    : m_server(server), m_lead(std::move(lead)), m_path(scratch / ("fill-" + util::random_hex(8))),
      m_hooks(std::move(hooks)) {}

FillWriter::~FillWriter() {
    if (std::error_code ignored; !m_path.empty()) {
        fs::remove(m_path, ignored);
    }
}

void FillWriter::try_storing(const std::function<void()>& work) {
    try {
        if (m_is_storing) {
            work();
        }
    } catch (const util::Error& error) {
        m_is_storing = false;
        m_hooks.on_disk_failure(error);
    }
}

void FillWriter::begin(Fill::Head head, bool has_room) {
    m_is_storing = has_room;
    util::File file;
    try_storing([&] { file = util::File::create(m_path, 0600); });
    m_lead->fill->begin(std::move(head), std::move(file));
}

http::Task<bool> FillWriter::write(std::string_view piece, bool has_room) {
    auto& fill = *m_lead->fill;
    m_is_storing &= has_room;
    m_size += piece.size();
    const std::function<void()> absorb = [&] {
        if (m_hooks.hasher != nullptr) {
            m_hooks.hasher->update(piece);
        }
        try_storing([&] { fill.file().write(piece); });
    };
    if (m_is_storing || m_hooks.hasher != nullptr) {
        co_await m_server.offload(absorb);
    }
    if (m_is_storing) {
        fill.note_stored(piece.size());
        co_return true;
    }
    if (const auto before_pacing = std::exchange(m_hooks.before_pacing, nullptr)) {
        co_await before_pacing();
    }
    const bool is_wanted = co_await fill.pass_unstored(piece);
    co_return is_wanted;
}

} // namespace mirror::serve
