#include "mirror/net/http/header_watch.hpp"

#include <utility>

namespace mirror::http {
namespace {

bool has_name(const util::Strings& names, std::string_view name) {
    return std::ranges::any_of(names, [&](const std::string& own) {
        return own.size() == name.size() && util::equal_ignoring_case(own, name);
    });
}

} // namespace

void HeaderSelector::select(const Headers& headers, std::string& selection) const {
    selection.clear();
    // No name has a colon or a space, and no value has a line break.
    for (const auto& field : headers.m_fields) {
        if (takes_all || has_name(names, field.first)) {
            selection.append(field.first).append(1, ':').append(field.second).append(1, '\n');
            continue;
        }
        // A test sees each field's name, since a copy of the headers may have lost some.
        for (std::size_t i = 0; i < tests.size(); ++i) {
            if (tests[i](field)) {
                selection.append(field.first).append(i + 1, ' ').append(1, '\n');
            }
        }
    }
}

void HeaderWatch::note(std::string_view name) {
    const std::scoped_lock lock(m_mutex);
    if (!m_read.takes_all && !has_name(m_read.names, name)) {
        m_read.names.emplace_back(name);
    }
}

void HeaderWatch::note(Headers::Test test) {
    const std::scoped_lock lock(m_mutex);
    if (std::ranges::count(m_read.tests, test) == 0) {
        m_read.tests.push_back(test);
    }
}

void HeaderWatch::note_all() {
    const std::scoped_lock lock(m_mutex);
    m_read.takes_all = true;
}

HeaderSelector HeaderWatch::take() {
    const std::scoped_lock lock(m_mutex);
    return std::exchange(m_read, {});
}

} // namespace mirror::http
