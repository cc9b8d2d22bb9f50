#include "mirror/util/filesystem.hpp"

#include "mirror/util/error.hpp"
#include "mirror/util/interruption.hpp"

namespace mirror::fs {

namespace {

namespace standard = std::filesystem;

template <typename Call>
auto checked(const char* verb, const Path& path, const Call& call) {
    try {
        return call();
    } catch (const standard::filesystem_error& error) {
        util::throw_system_error(verb + (' ' + path.string()), error.code().value());
    }
}

void make_writable(const Path& folder) {
    std::error_code error;
    standard::permissions(folder, perms::owner_all, standard::perm_options::add, error);
    for (standard::directory_iterator entry(folder, error); !error && entry != end(entry);
         entry.increment(error)) {
        if (std::error_code ignored; standard::is_directory(entry->symlink_status(ignored))) {
            make_writable(entry->path());
        }
    }
}

} // namespace

bool exists(const Path& path) {
    return checked("use", path, [&] { return standard::exists(path); });
}

bool is_directory(const Path& path) {
    return checked("use", path, [&] { return standard::is_directory(path); });
}

bool is_regular_file(const Path& path) {
    return checked("use", path, [&] { return standard::is_regular_file(path); });
}

bool entry_exists(const Path& path) {
    return checked("use", path, [&] { return standard::exists(standard::symlink_status(path)); });
}

bool is_empty(const Path& path) {
    return checked("use", path, [&] { return standard::is_empty(path); });
}

std::uintmax_t file_size(const Path& path) {
    return checked("use", path, [&] { return standard::file_size(path); });
}

std::filesystem::space_info space(const Path& path) {
    return checked("use", path, [&] { return standard::space(path); });
}

Path absolute(const Path& path) {
    return checked("use", path, [&] { return standard::absolute(path); });
}

Path canonical(const Path& path) {
    return checked("use", path, [&] { return standard::canonical(path); });
}

Path weakly_canonical(const Path& path) {
    return checked("use", path, [&] { return standard::weakly_canonical(path); });
}

Path read_symlink(const Path& path) {
    return checked("use", path, [&] { return standard::read_symlink(path); });
}

void create_directory(const Path& path) {
    checked("make", path, [&] { standard::create_directory(path); });
}

void create_directories(const Path& path) {
    const util::Uninterrupted guard; // Or it could bring back a parent that the signal handler has removed.
    checked("make", path, [&] { standard::create_directories(path); });
}

void remove(const Path& path) {
    checked("delete", path, [&] { standard::remove(path); });
}

void remove_all(const Path& path) {
    checked("delete", path, [&] { standard::remove_all(path); });
}

Path temp_directory_path() {
    std::error_code error;
    auto folder = standard::temp_directory_path(error);
    if (error) {
        throw util::Error("cannot use the temporary folder: " + error.message(),
                          "Make /tmp, or set TMPDIR to a folder that you can write.",
                          util::Error::Kind::local);
    }
    return folder;
}

void create_symlink(const Path& target, const Path& link) {
    checked("make", link, [&] { standard::create_symlink(target, link); });
}

void permissions(const Path& path, perms mode) {
    checked("set the permissions of", path, [&] { standard::permissions(path, mode); });
}

void rename(const Path& from, const Path& to) {
    checked("rename", from, [&] { standard::rename(from, to); });
}

void copy_file(const Path& from, const Path& to) {
    checked("copy", from, [&] { standard::copy_file(from, to); });
}

void link_or_copy(const Path& from, const Path& to) {
    std::error_code not_linked;
    standard::create_hard_link(from, to, not_linked);
    if (not_linked) {
        fs::copy_file(from, to);
    }
}

void walk(const Path& folder, const std::function<bool(const Entry&)>& visit, Unreadable unreadable) {
    using Options = standard::directory_options;
    const auto options = unreadable == Unreadable::skip ? Options::skip_permission_denied : Options::none;
    checked("list", folder, [&] {
        for (standard::recursive_directory_iterator entry(folder, options); entry != end(entry); ++entry) {
            if (!visit(*entry)) {
                entry.disable_recursion_pending();
            }
        }
    });
}

bool exists(const Path& path, std::error_code& error) {
    return standard::exists(path, error);
}

bool is_directory(const Path& path, std::error_code& error) {
    return standard::is_directory(path, error);
}

bool is_regular_file(const Path& path, std::error_code& error) {
    return standard::is_regular_file(path, error);
}

Path canonical(const Path& path, std::error_code& error) {
    return standard::canonical(path, error);
}

Path read_symlink(const Path& path, std::error_code& error) {
    return standard::read_symlink(path, error);
}

void remove(const Path& path, std::error_code& error) {
    standard::remove(path, error);
}

void remove_all(const Path& path, std::error_code& error) {
    standard::remove_all(path, error);
}

void rename(const Path& from, const Path& to, std::error_code& error) {
    standard::rename(from, to, error);
}

void force_remove_all(const Path& path, std::error_code& error) {
    make_writable(path);
    standard::remove_all(path, error);
}

} // namespace mirror::fs
