#pragma once

// The parts of Asio that interfaces mention.
//
// GCC 12 miscompiles a co_await inside a condition, and destroys temporaries in a co_await expression twice.
// So a co_await is always its own statement, and its non-trivial arguments are named locals.

#include <utility>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/ip/tcp.hpp>

namespace mirror::http {

namespace asio = boost::asio;

template <typename T = void>
using Task = asio::awaitable<T>;

using Endpoint = asio::ip::tcp::endpoint;
using Socket = asio::ip::tcp::socket;

} // namespace mirror::http
