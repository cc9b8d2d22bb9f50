#include "mirror/bundle/reader.hpp"

#include "member_decoder.hpp"
#include "mirror/util/file.hpp"
#include "tar.hpp"
#include "tar_layout.hpp"

#include <fmt/core.h>

namespace mirror::bundle {

Reader::Reader(const util::Path& path, const Trust& trust, Parts parts)
    : m_input(std::make_unique<Input>(path, parts)) {
    try {
        const auto text = read_front();
        check_signature(text, trust); // Before an untrusted index is parsed.
        try {
            m_index = std::make_shared<const Index>(parse_index(text));
        } catch (const util::Error& error) {
            throw error.about(k_index_name);
        }
        // With no trusted keys, check the signature against the key that the index names, to detect damage.
        if (m_signature && !m_signer && !m_index->signer.empty()) {
            m_signer = PublicKey{m_index->signer};
            if (!m_signer->signed_this(text, *m_signature)) {
                throw util::Error("its signature does not match its index");
            }
        }
        m_digest = util::sha256_hex(text);
        m_layout = {text.size(), is_signed() || (m_failure && !m_index->signer.empty())};
        if (parts == Parts::all) {
            m_input->expect(tar_size(*m_index, m_layout));
        }
    } catch (const util::Error& error) {
        throw blame(m_input->locate(error, 0));
    }
}

std::optional<Reader> Reader::try_first_part(const util::Path& path, const Trust& trust) {
    try {
        return files_of(path, UINT64_MAX).empty() ? std::nullopt
                                                  : std::optional(Reader(path, trust, Parts::first));
    } catch (const util::Error&) {
        return std::nullopt;
    }
}

Reader::Reader(Reader&&) noexcept = default;

Reader::~Reader() = default;

const util::Path& Reader::path() const {
    return m_input->path();
}

/// Returns the text of the index.
std::string Reader::read_front() {
    m_tar = std::make_unique<TarReader>(*m_input);
    const auto header = m_tar->next();
    if (!header || header->name != k_index_name) {
        throw util::Error("it is not a bundle: it does not start with index.json",
                          "Give a file that `mirror pack` or `mirror export` wrote.");
    }
    if (header->size > k_largest_index) {
        throw util::too_large(k_index_name, k_largest_index, "Pack its content as several snapshots.");
    }
    std::string text;
    m_tar->read_member([&](std::string_view bytes) { text += bytes; });
    advance_in_front();
    if (m_next == k_signature_name) {
        auto& signature = m_signature.emplace();
        m_tar->read_member([&](std::string_view bytes) {
            if (signature.size() <= k_signature_size) {
                signature += bytes;
            }
        });
        if (signature.size() != k_signature_size) {
            throw util::Error("its signature is not 64 bytes of Ed25519");
        }
        advance_in_front();
    }
    return text;
}

void Reader::check_signature(std::string_view text, const Trust& trust) {
    util::Strings files;
    for (const auto& key : trust) {
        if (m_signature && key.signed_this(text, *m_signature)) {
            m_signer = key;
            return;
        }
        util::add_once(files, key.file.string());
    }
    if (!trust.empty() && !m_signature) {
        throw_deferred();
    }
    if (!trust.empty()) {
        const auto* message =
            m_signature ? "its signature is not good: no trusted key made it, or index.json has changed since"
                        : "it has no signature";
        throw util::Error(message, fmt::format("Get a bundle that was made with --sign and the key of {}.",
                                               util::join(files, " or ")));
    }
}

void Reader::advance() {
    const auto header = m_tar->next();
    m_next = header ? std::optional(header->name) : std::nullopt;
    m_next_mode = header ? header->mode : 0;
}

/// The member after the index may be all that is damaged, so its failure waits for those who read on.
void Reader::advance_in_front() {
    try {
        advance();
    } catch (const util::Error& error) {
        m_next.reset();
        m_failure = error;
    }
}

void Reader::throw_deferred() const {
    if (m_failure) {
        throw util::Error(*m_failure);
    }
}

void Reader::check_parts(util::Progress& progress) {
    try {
        throw_deferred();
        m_input->check_rest(progress);
    } catch (const util::Error& error) {
        throw blame(error);
    }
}

util::Error Reader::blame(const util::Error& error) const {
    return error.about(path().string(), error.kind() == util::Error::Kind::local ? "" : k_damaged_remedy);
}

void Reader::read_members(const Handlers& handlers, util::Progress& progress) {
    std::map<std::string, const Member*> expected;
    const auto total = m_index->stored_size();
    for (const auto& member : m_index->members) {
        expected[member.name()] = &member;
    }
    util::Activity activity(progress, path().string(), total);
    std::uint64_t done = 0;
    const auto count = [&](std::string_view bytes) { activity.advance(done += bytes.size(), total); };
    try {
        throw_deferred();
        for (const auto& program : m_index->programs) {
            check_program(program);
            advance();
        }
        for (; m_next; advance()) {
            const auto found = expected.extract(*m_next);
            if (!found) {
                throw util::Error(fmt::format("its index does not account for the member \"{}\"",
                                              util::printable(*m_next)));
            }
            read_member(*found.mapped(), handlers, count);
        }
        if (!m_index->programs.empty() && !m_tar->is_plain()) {
            throw util::Error("it has tar headers that mirror does not write, so tar might extract another "
                              "program than its index names");
        }
        if (!expected.empty()) {
            throw util::Error("it lacks the content of " + url_of(*expected.begin()->second));
        }
    } catch (const util::Error& error) {
        throw blame(m_input->locate(error, m_tar->position()));
    }
}

std::string Reader::url_of(const Member& member) const {
    return m_index->urls_by_member().at(member.sha256).at(0);
}

void Reader::check_program(const Program& program) {
    if (m_next != program.name) {
        throw util::Error(fmt::format("it lacks the program \"{}\" after its index", program.name));
    }
    // No digest covers the mode, and root's tar would restore a set-user-ID bit.
    if (m_next_mode != k_program_mode) {
        throw util::Error(fmt::format("its program \"{}\" has the mode {:04o}, not {:04o}", program.name,
                                      m_next_mode, k_program_mode));
    }
    try {
        util::Hasher hasher;
        std::uint64_t size = 0;
        m_tar->read_member([&](std::string_view bytes) {
            hasher.update(bytes);
            size += bytes.size();
        });
        if (size != program.size || hasher.finish_hex() != program.sha256) {
            throw mismatch();
        }
    } catch (const util::Error& error) {
        const bool is_local = error.kind() == util::Error::Kind::local;
        throw is_local ? error : error.about(fmt::format("damaged in the program \"{}\"", program.name));
    }
}

void Reader::read_member(const Member& member, const Handlers& handlers, const util::Sink& on_stored) {
    const auto path = handlers.destination ? handlers.destination(member) : std::nullopt;
    auto file = path ? util::File::create(*path) : util::File();
    bool is_tar_sound = false;
    const auto stored = [&](const util::Sink& sink) {
        m_tar->read_member([&](std::string_view bytes) {
            on_stored(bytes);
            is_tar_sound = true;
            sink(bytes);
            is_tar_sound = false;
        });
        is_tar_sound = true;
    };
    std::optional<util::ChunkDigests> digests;
    try {
        digests = decode_member(
            member, stored, path ? file.eager_sink() : [](std::string_view) {});
    } catch (const util::Error& error) {
        if (error.kind() == util::Error::Kind::local) {
            throw;
        }
        if (!is_tar_sound ||
            !handlers.on_damaged) { // After a failure of the tar itself, nothing more can be read.
            throw error.about("damaged in the content of " + url_of(member));
        }
        handlers.on_damaged(member, error);
    }
    if (digests && handlers.on_intact) {
        handlers.on_intact(member, std::move(*digests));
    }
}

} // namespace mirror::bundle
