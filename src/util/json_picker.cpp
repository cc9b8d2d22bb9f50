#include "mirror/util/json_picker.hpp"

#include "mirror/util/error.hpp"

#include <boost/json/basic_parser_impl.hpp>
#include <boost/json/value_stack.hpp>

namespace mirror::util {
namespace {

/// A handler for Boost.JSON's parser, which dictates the names of its members.
class ObjectPicker {
public:
    using Code = json::error_code;
    using Text = json::string_view;

    // NOLINTBEGIN(readability-identifier-naming)
    static constexpr std::size_t max_object_size = SIZE_MAX;
    static constexpr std::size_t max_array_size = SIZE_MAX;
    static constexpr std::size_t max_key_size = 1UL << 16U;
    static constexpr std::size_t max_string_size = 1UL << 24U;
    // NOLINTEND(readability-identifier-naming)

    explicit ObjectPicker(std::function<bool(const std::string&)> is_wanted)
        : m_is_wanted(std::move(is_wanted)) {}

    bool on_object_begin(Code& /*code*/) {
        if (++m_depth == k_depth && m_is_wanted(m_key)) {
            m_stack.emplace().reset();
        }
        return true;
    }
    bool on_object_end(std::size_t size, Code& /*code*/) {
        push(&json::value_stack::push_object, size);
        if (m_depth-- == k_depth && m_stack) {
            picked[m_key] = m_stack->release();
            m_stack.reset();
        }
        return true;
    }
    bool on_array_begin(Code& /*code*/) { return ++m_depth > 0; }
    bool on_array_end(std::size_t size, Code& /*code*/) {
        --m_depth;
        return push(&json::value_stack::push_array, size);
    }
    bool on_key_part(Text part, std::size_t so_far, Code& /*code*/) {
        note_key(part, so_far);
        return push(&json::value_stack::push_chars, part);
    }
    bool on_key(Text part, std::size_t so_far, Code& /*code*/) {
        note_key(part, so_far);
        return push(&json::value_stack::push_key, part);
    }
    bool on_string_part(Text part, std::size_t /*so_far*/, Code& /*code*/) {
        return push(&json::value_stack::push_chars, part);
    }
    bool on_string(Text part, std::size_t /*so_far*/, Code& /*code*/) {
        return push(&json::value_stack::push_string, part);
    }
    bool on_int64(std::int64_t value, Text /*text*/, Code& /*code*/) {
        return push(&json::value_stack::push_int64, value);
    }
    bool on_uint64(std::uint64_t value, Text /*text*/, Code& /*code*/) {
        return push(&json::value_stack::push_uint64, value);
    }
    bool on_double(double value, Text /*text*/, Code& /*code*/) {
        return push(&json::value_stack::push_double, value);
    }
    bool on_bool(bool value, Code& /*code*/) { return push(&json::value_stack::push_bool, value); }
    bool on_null(Code& /*code*/) { return push(&json::value_stack::push_null); }
    static bool on_document_begin(Code& /*code*/) { return true; }
    static bool on_document_end(Code& /*code*/) { return true; }
    static bool on_number_part(Text /*text*/, Code& /*code*/) { return true; }
    static bool on_comment_part(Text /*text*/, Code& /*code*/) { return true; }
    static bool on_comment(Text /*text*/, Code& /*code*/) { return true; }

    json::object picked;

private:
    static constexpr int k_depth = 3;

    template <typename Method, typename... Values>
    bool push(Method method, Values... values) {
        if (m_stack) {
            ((*m_stack).*method)(values...);
        }
        return true;
    }

    void note_key(Text part, std::size_t so_far) {
        if (m_depth == k_depth - 1) {
            m_key.resize(so_far - part.size());
            m_key.append(part);
        }
    }

    std::function<bool(const std::string&)> m_is_wanted;
    int m_depth = 0;
    std::string m_key;
    /// Set inside a wanted object.
    std::optional<json::value_stack> m_stack;
};

} // namespace

json::object pick_json_objects(const std::function<void(const Sink&)>& copy,
                               const std::function<bool(const std::string&)>& is_wanted) {
    json::basic_parser<ObjectPicker> parser(json::parse_options(), is_wanted);
    const auto write = [&](std::string_view bytes, bool has_more) {
        json::error_code error;
        parser.write_some(has_more, bytes.data(), bytes.size(), error);
        if (error) {
            throw Error("not JSON: " + error.message());
        }
    };
    copy([&](std::string_view bytes) { write(bytes, true); });
    write("", false);
    return std::move(parser.handler().picked);
}

} // namespace mirror::util
