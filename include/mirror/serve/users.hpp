#pragma once

#include "mirror/net/http/event.hpp"
#include "mirror/net/http/server.hpp"

#include <map>

namespace mirror::serve {

/// Who may log in. Safe to use from several threads.
class Users : util::Immovable {
public:
    /// Reads lines of NAME:HASH. An Error about a line starts with FILE:LINE.
    explicit Users(const util::Path& file);

    /// `login` is NAME:PASSWORD. Its slow hash is computed on a worker, and only the first time.
    http::Task<bool> admits(http::Server& server, const std::string& login);

private:
    void add(std::string_view line);
    bool hash_matches(const std::string& login) const;
    std::optional<bool> recall(const std::string& digest);
    void remember(const std::string& digest, bool is_admitted);

    std::map<std::string, std::string, std::less<>> m_hashes;
    /// So that wrong passwords cannot take up the workers.
    http::Semaphore m_hashing{2};
    std::mutex m_mutex;
    /// By a salted digest of the login.
    std::map<std::string, bool> m_verdicts;
};

} // namespace mirror::serve
