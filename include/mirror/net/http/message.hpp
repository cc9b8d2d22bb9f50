#pragma once

#include "mirror/util/error.hpp"
#include "mirror/util/text.hpp"

#include <memory>

namespace mirror::http {

class HeaderWatch;

class Headers {
public:
    using Field = std::pair<std::string, std::string>;

    using Test = bool (*)(const Field&);

    Headers() = default;
    Headers(std::initializer_list<Field> fields) : m_fields(fields) {}

    /// Every value of that name, in any case, joined by commas; empty if there is none.
    std::string get(std::string_view name) const;
    bool has(std::string_view name) const;
    /// The elements of a list, which commas outside quotes separate.
    util::Strings elements(std::string_view name) const;
    /// True if any field passes the test.
    bool has(Test test) const;
    std::vector<Field>::const_iterator begin() const;
    auto end() const { return m_fields.end(); }

    void reserve(std::size_t count) { m_fields.reserve(count); }
    void add(std::string_view name, std::string_view value);
    void set(std::string_view name, std::string_view value);
    void remove(std::string_view name);
    void remove_if(bool (*has_name)(std::string_view));

    /// From now on, `watch` notes what is read from these headers, or from any copy of them.
    void report_to(std::shared_ptr<HeaderWatch> watch) { m_watch = std::move(watch); }

    /// The fields and the empty line that ends them.
    std::string serialize() const;
    /// Reads back what `serialize` wrote.
    static Headers parse(std::string_view text);

private:
    friend struct HeaderSelector;

    void note_read(std::string_view name) const;

    std::vector<Field> m_fields;
    std::shared_ptr<HeaderWatch> m_watch;
};

struct Request {
    std::string method;
    std::string target;
    Headers headers;
    bool is_http_1_0 = false;
    bool keep_alive = false;
    /// Nothing for a chunked body.
    std::optional<std::uint64_t> body_size;
};

struct Response {
    int status = 200;
    /// Empty for the standard phrase.
    std::string reason{};
    Headers headers{};
    // These two are set for a response that was read.
    bool keep_alive = false;
    /// What Content-Length says.
    std::optional<std::uint64_t> body_size{};
};

std::string_view standard_reason(int status);

/// The value of an Authorization header for USER:PASSWORD.
std::string basic_authorization(std::string_view login);

/// A message that cannot be accepted, with the status that a server should answer it with.
struct BadMessage : util::Error {
    BadMessage(int code, const std::string& message) : Error(message), status(code) {}
    int status;
};

} // namespace mirror::http
