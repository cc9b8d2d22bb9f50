#include "mirror/serve/users.hpp"

#include "mirror/util/digest.hpp"

#include <fmt/core.h>
#include <openssl/crypto.h>

#include <crypt.h>

namespace mirror::serve {
namespace {

constexpr const char* k_how_to_hash =
    "Make the line with `htpasswd -nB NAME`, or write NAME: and the output of `openssl passwd -6`.";

/// True for a whole hash of bcrypt, SHA-crypt or yescrypt. The older kinds are too quick to guess.
bool is_strong_hash(const std::string& hash) {
    const std::map<std::string_view, std::size_t> last_field_sizes = {{"2a", 53}, {"2b", 53}, {"2y", 53},
                                                                      {"5", 43},  {"6", 86},  {"y", 43}};
    const auto fields = util::split(hash, '$');
    const auto kind =
        fields.size() > 3 && fields[0].empty() ? last_field_sizes.find(fields[1]) : last_field_sizes.end();
    if (kind == last_field_sizes.end() || fields.back().size() != kind->second ||
        !util::is_word(fields.back(), "./")) {
        return false;
    }
    const auto cost = util::parse_number(fields[2]);
    return kind->first.starts_with('2') ? fields[2].size() == 2 && cost >= 4U && cost <= 31U
                                        : crypt_checksalt(hash.c_str()) != CRYPT_SALT_INVALID;
}

} // namespace

Users::Users(const util::Path& file) {
    constexpr std::uint64_t k_largest_file = 16ULL << 20U;
    const auto text =
        util::decode_text(util::read_file_within(file, k_largest_file, "Give a file of users."));
    std::size_t number = 0;
    for (const auto line : util::split(text, '\n')) {
        ++number;
        try {
            add(util::trim(line));
        } catch (const util::Error& error) {
            throw error.about(fmt::format("{}:{}", file.string(), number), k_how_to_hash);
        }
    }
    if (m_hashes.empty()) {
        throw util::Error(file.string() + ":1: it has no user, so nobody could log in", k_how_to_hash);
    }
}

void Users::add(std::string_view line) {
    if (line.empty() || line.starts_with('#')) {
        return;
    }
    const auto halves = util::cut(line, ":");
    const auto name = util::trim(halves.before);
    const std::string hash(util::trim(util::cut(halves.after, ":").before)); // A comment may follow.
    if (!halves.found || name.empty() || util::has_control_character(name)) {
        throw util::Error("the line is not NAME:HASH"); // It is not shown, since it may be a password.
    }
    if (!is_strong_hash(hash)) {
        throw util::Error(fmt::format("what follows \"{}:\" is not a whole hash of bcrypt or SHA-512", name));
    }
    if (!m_hashes.emplace(name, hash).second) {
        throw util::Error(fmt::format("\"{}\" has a line already", name), "Remove one of the two.");
    }
}

http::Task<bool> Users::admits(http::Server& server, const std::string& login) {
    static const auto k_salt = util::random_hex(16);
    const auto digest = util::sha256_hex(k_salt + login);
    auto verdict = recall(digest);
    if (!verdict) {
        http::Semaphore::Ticket turn(m_hashing);
        co_await turn.wait();
        verdict = recall(digest); // Clients come in crowds, with one login.
        if (!verdict) {
            const std::function<void()> job = [&] { verdict = hash_matches(login); };
            co_await server.offload(job);
            remember(digest, *verdict);
        }
    }
    co_return *verdict;
}

bool Users::hash_matches(const std::string& login) const {
    const auto halves = util::cut(login, ":");
    const std::string password(halves.after);
    const auto user = m_hashes.find(halves.before);
    // An unknown name takes as long as a known one.
    const auto& hash = (user != m_hashes.end() ? user : m_hashes.begin())->second;
    const auto work = std::make_unique<crypt_data>();
    const char* made = crypt_rn(password.c_str(), hash.c_str(), work.get(), sizeof(crypt_data));
    return user != m_hashes.end() && password.find('\0') == std::string::npos && made != nullptr &&
           std::string_view(made).size() == hash.size() && CRYPTO_memcmp(made, hash.data(), hash.size()) == 0;
}

std::optional<bool> Users::recall(const std::string& digest) {
    const std::scoped_lock lock(m_mutex);
    const auto found = m_verdicts.find(digest);
    return found != m_verdicts.end() ? std::optional(found->second) : std::nullopt;
}

void Users::remember(const std::string& digest, bool is_admitted) {
    const auto most = m_hashes.size() + 4096;
    const std::scoped_lock lock(m_mutex);
    if (m_verdicts.size() >= most) {
        std::erase_if(m_verdicts, [](const auto& verdict) { return !verdict.second; });
    }
    if (m_verdicts.size() >= most) { // Bcrypt reads 72 bytes, so one user can have many passwords.
        m_verdicts.clear();
    }
    m_verdicts.emplace(digest, is_admitted);
}

} // namespace mirror::serve
