#pragma once

#include "mirror/net/http/reader.hpp"

namespace mirror::upstream {

struct Connection {
    Connection(const http::asio::any_io_executor& own_executor, std::string pool_key)
        : executor(own_executor), key(std::move(pool_key)), stream(http::Socket(own_executor)),
          reader(stream) {}

    http::asio::any_io_executor executor;
    std::string key;
    http::Stream stream;
    http::Reader reader;
};

// Each I/O thread keeps a few idle connections of its own, for a short time.

/// Null if there is none that is still open.
std::unique_ptr<Connection> take_idle(const http::asio::any_io_executor& executor, const std::string& key);
void keep_idle(std::unique_ptr<Connection> connection);

} // namespace mirror::upstream
