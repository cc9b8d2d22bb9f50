#include "mirror/bundle/reader.hpp"

#include "mirror/util/file.hpp"
#include "tar.hpp"
#include "zstd.hpp"

#include <fmt/core.h>

#include <future>

namespace mirror::bundle {
namespace {

/// Passes a long stream to several sinks, each on its own thread, while the caller reads ahead.
class FanOut {
public:
    explicit FanOut(std::vector<util::Sink> sinks) : m_sinks(std::move(sinks)) {}

    /// May throw a sink's failure on earlier bytes.
    void write(std::string_view bytes) {
        constexpr std::size_t k_batch_size = 4UL << 20U;
        m_filling += bytes;
        if (m_filling.size() >= k_batch_size) {
            await_batch();
            m_batch.swap(m_filling);
            m_filling.clear();
            for (auto& sink : m_sinks) {
                m_running.push_back(std::async(std::launch::async, [this, &sink] { sink(m_batch); }));
            }
        }
    }

    /// Passes on the last bytes.
    void finish() {
        await_batch();
        for (auto& sink : m_sinks) {
            sink(m_filling);
        }
    }

private:
    void await_batch() {
        for (auto& running : m_running) {
            running.get();
        }
        m_running.clear();
    }

    std::vector<util::Sink> m_sinks;
    std::string m_filling;
    std::string m_batch;
    /// Declared last, because its destructor waits for the threads that use the other members.
    std::vector<std::future<void>> m_running;
};

std::string url_of(const Index& index, const Member& member) {
    for (const auto& file : index.snapshot.files) {
        if (file.sha256 == member.sha256) {
            return file.urls.at(0);
        }
    }
    const auto pack = std::ranges::find(index.packs, member.sha256);
    return index.snapshot.repositories.at(static_cast<std::size_t>(pack - index.packs.begin())).urls.at(0);
}

util::Error mismatch() {
    return util::Error("it does not match its size and SHA-256");
}

} // namespace

Reader::Reader(const util::Path& path, const Trust& trust) : m_input(std::make_unique<Input>(path)) {
    try {
        const auto text = read_front();
        check_signature(text, trust); // Before an untrusted index is parsed.
        try {
            m_index = parse_index(text);
        } catch (const util::Error& error) {
            throw error.about(k_index_name);
        }
        // With no trusted keys, check the signature against the key that the index names, to detect damage.
        if (m_signature && !m_signer && !m_index.signer.empty()) {
            m_signer = PublicKey{m_index.signer};
            if (!m_signer->signed_this(text, *m_signature)) {
                throw util::Error("its signature does not match its index");
            }
        }
        m_digest = util::sha256_hex(text);
        m_input->expect(tar_size(m_index, text.size(), is_signed()));
    } catch (const util::Error& error) {
        throw blame(m_input->locate(error, 0));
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
    advance();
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
        advance();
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

void Reader::check_parts(util::Progress& progress) {
    try {
        m_input->check_rest(progress);
    } catch (const util::Error& error) {
        throw blame(error);
    }
}

util::Error Reader::blame(const util::Error& error) const {
    return error.about(path().string(),
                       error.kind() == util::Error::Kind::local
                           ? ""
                           : "Copy the bundle across again, or make it again with `mirror export`.");
}

void Reader::read_members(const std::function<std::optional<util::Path>(const Member&)>& destination,
                          util::Progress& progress) {
    std::map<std::string, const Member*> expected;
    std::uint64_t total = 0;
    for (const auto& member : m_index.members) {
        expected[member.name()] = &member;
        total += member.stored_size;
    }
    util::Activity activity(progress, path().string());
    std::uint64_t done = 0;
    const auto count = [&](std::string_view bytes) { activity.advance(done += bytes.size(), total); };
    try {
        for (const auto& program : m_index.programs) {
            check_program(program);
            advance();
        }
        for (; m_next; advance()) {
            const auto found = expected.extract(*m_next);
            if (!found) {
                throw util::Error(fmt::format("its index does not account for the member \"{}\"",
                                              util::printable(*m_next)));
            }
            const auto path = destination(*found.mapped());
            auto file = path ? util::File::create(*path) : util::File();
            read_member(*found.mapped(), count,
                        path ? file.eager_sink() : util::Sink([](std::string_view) {}));
        }
        if (!m_index.programs.empty() && !m_tar->is_plain()) {
            throw util::Error("it has tar headers that mirror does not write, so tar might extract another "
                              "program than its index names");
        }
        if (!expected.empty()) {
            throw util::Error(
                fmt::format("it lacks the content of {}", url_of(m_index, *expected.begin()->second)));
        }
    } catch (const util::Error& error) {
        throw blame(m_input->locate(error, m_tar->position()));
    }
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

void Reader::read_member(const Member& member, const util::Sink& on_stored, const util::Sink& on_content) {
    util::Hasher content_hasher;
    FanOut content({[&](std::string_view bytes) { content_hasher.update(bytes); }, on_content});
    std::uint64_t content_size = 0;
    const util::Sink take_content = [&](std::string_view bytes) {
        if ((content_size += bytes.size()) > member.size) { // Before it can fill the disk.
            throw util::Error(fmt::format("it runs past the {} bytes that the index declares", member.size));
        }
        content.write(bytes);
    };
    util::Hasher stored_hasher;
    const auto decompress = member.compressed ? decompressor(take_content) : util::Sink();
    try {
        m_tar->read_member([&](std::string_view bytes) {
            on_stored(bytes);
            if (member.compressed) {
                stored_hasher.update(bytes);
                decompress(bytes);
            } else {
                take_content(bytes);
            }
        });
        content.finish();
        const auto content_digest = content_hasher.finish_hex();
        if (content_size != member.size || content_digest != member.sha256 ||
            (member.compressed ? stored_hasher.finish_hex() : content_digest) != member.stored_sha256) {
            throw mismatch();
        }
    } catch (const util::Error& error) {
        const bool is_local = error.kind() == util::Error::Kind::local;
        throw is_local ? error : error.about("damaged in the content of " + url_of(m_index, member));
    }
}

} // namespace mirror::bundle
