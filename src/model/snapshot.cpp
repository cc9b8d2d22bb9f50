#include "mirror/model/snapshot.hpp"

#include "mirror/address/repository_url.hpp"
#include "mirror/model/snapshot_json.hpp"
#include "mirror/net/policy/storage.hpp"
#include "mirror/util/error.hpp"

#include <fmt/core.h>

namespace mirror::model {
namespace {

namespace json = util::json;

void require(bool valid, std::string_view noun, std::string_view value) {
    if (!valid) {
        throw util::Error(fmt::format("\"{}\" is not a valid {}", util::printable(value), noun));
    }
}

json::object provenance_json(const Provenance& item) {
    return {{"url", item.urls.at(0)},
            {"mirrors", util::to_json(util::Strings(item.urls.begin() + 1, item.urls.end()))},
            {"origin", item.origin},
            {"credentials", item.credentials}};
}

template <typename Parse>
void read_provenance(const util::JsonFields& fields, Provenance& item, Parse parse_url) {
    item.urls = fields.strings("mirrors");
    item.urls.insert(item.urls.begin(), fields.string("url"));
    item.origin = fields.string("origin");
    item.credentials = fields.flag("credentials");
    for (const auto& url : item.urls) {
        require(parse_url(url).has_value() && util::printable(url) == url, "URL", url);
    }
}

json::object replay_json(const File& file) {
    util::Strings lines;
    for (const auto& [name, value] : file.headers) {
        lines.push_back(fmt::format("{}: {}", name, value));
    }
    return {{"status", file.status},
            {"reason", file.reason},
            {"headers", util::to_json(lines)},
            {"request", util::to_json(file.request_headers)}};
}

void read_replay(const util::JsonFields& fields, File& file) {
    const auto status = fields.number("status");
    require(status >= 200 && status <= 999, "status", std::to_string(status));
    file.set_head({static_cast<int>(status), fields.string("reason")});
    require(util::printable(file.reason) == file.reason, "reason phrase", file.reason);
    for (const auto& line : fields.strings("headers")) {
        const auto field = util::cut(line, ": ");
        require(field.found && !field.before.empty() && util::is_word(field.before, "!#$%&'*+-.^_`|~") &&
                    util::printable(line) == line,
                "header", line);
        file.headers.add(field.before, field.after);
    }
    file.is_recorded = true;
    file.request_headers = fields.string_map("request");
}

constexpr const char* k_requires_python = "requires_python";

/// The "python" form has no version field, so the version is read from NAME-VERSION-TAGS.whl, or from
/// NAME-VERSION.tar.gz and the like. Returns "" for any other name.
std::string version_in_python_filename(std::string_view filename) {
    if (util::consume_suffix(filename, ".whl")) {
        return std::string(util::cut(util::cut(filename, "-").after, "-").before);
    }
    const auto strip = [&](const char* extension) { return util::consume_suffix(filename, extension); };
    if (std::ranges::none_of(std::array{".tar.gz", ".zip", ".tar.bz2", ".tar.xz", ".tgz"}, strip)) {
        return {};
    }
    std::string_view version;
    for (auto rest = util::cut(filename, "-"); rest.found; rest = util::cut(rest.after, "-")) {
        version = !rest.after.empty() && util::is_digit(rest.after[0]) ? rest.after : version;
    }
    return std::string(version);
}

Package read_python_form(const util::JsonFields& fields) {
    const auto filename = fields.string("filename");
    Package package = {k_first_ecosystem, fields.string("project"), version_in_python_filename(filename),
                       filename, fields.string_map("attributes")};
    const auto dashes = std::ranges::count(filename, '-');
    require(filename.ends_with(".whl") ? dashes == 4 || dashes == 5 : !package.version.empty(),
            "package file name", filename);
    if (const auto required = fields.string(k_requires_python); !required.empty()) {
        package.attributes[k_requires_python] = required;
    }
    return package;
}

Package read_general_form(const util::JsonFields& fields) {
    Package package = {fields.string("ecosystem"), fields.string("name"), fields.string("version"),
                       fields.string("filename"), fields.string_map("attributes")};
    const auto& ecosystem = package.ecosystem;
    require(!ecosystem.empty() && util::is_word(ecosystem, "") && ecosystem != k_first_ecosystem, "ecosystem",
            ecosystem);
    return package;
}

BucketPack read_bucket_pack(const util::JsonFields& fields) {
    BucketPack pack = {fields.string("id"), fields.string("sha256"), fields.number("size"),
                       fields.string("index_sha256"), fields.number("index_size")};
    require(git::is_object_id(pack.id), "pack name", pack.id);
    for (const auto& sha256 : {pack.sha256, pack.index_sha256}) {
        require(util::is_lower_hex(sha256, util::digest_length("sha256")), "SHA-256", sha256);
    }
    return pack;
}

} // namespace

void Snapshot::leave_bucket() {
    bucket_key.clear();
    for (auto& repository : repositories) {
        repository.bucket_packs.clear();
        repository.exactness_note.clear();
    }
}

bool File::has_ftp_url() const {
    return std::ranges::any_of(urls, [](const auto& url) { return url.starts_with("ftp://"); });
}

void File::make_plain() {
    set_head({200, {}, policy::headers_of_file(headers)});
    is_recorded = false;
    request_headers.clear();
}

std::string Repository::key() const {
    return address::RepositoryUrl::parse(urls.at(0)).value().key();
}

bool Snapshot::has_recorded_files() const {
    return std::ranges::any_of(files, &File::is_recorded);
}

util::Strings Snapshot::fetched_with_credentials() const {
    util::Strings urls;
    const auto collect = [&](const auto& items) {
        for (const Provenance& item : items) {
            if (item.credentials) {
                urls.push_back(item.urls.at(0));
            }
        }
    };
    collect(repositories);
    collect(files);
    return urls;
}

json::object to_json(const File& file) {
    auto object = provenance_json(file);
    object["sha256"] = file.sha256;
    object["size"] = file.size;
    object["pins"] = util::to_json(file.pins);
    object["secure"] = file.secure;
    const auto headers = file.is_recorded ? policy::headers_of_file(file.headers) : file.headers;
    object["headers"] = util::to_json(std::map<std::string, std::string>(headers.begin(), headers.end()));
    if (file.package) {
        write_package(object, *file.package);
    }
    if (file.is_recorded) {
        object["replay"] = replay_json(file);
    }
    return object;
}

json::object to_json(const Repository& repository) {
    const auto& contents = repository.contents;
    auto object = provenance_json(repository);
    object["submodule"] = contents.submodule;
    object["default_branch"] = contents.default_branch;
    object["head"] = contents.head;
    object["refs"] = util::to_json(contents.refs);
    object["pins"] = util::to_json(contents.pins);
    object["shallow"] = util::to_json(contents.shallow);
    if (!repository.bucket_packs.empty()) {
        json::array packs;
        for (const auto& pack : repository.bucket_packs) {
            packs.push_back(json::object{{"id", pack.id},
                                         {"sha256", pack.sha256},
                                         {"size", pack.size},
                                         {"index_sha256", pack.index_sha256},
                                         {"index_size", pack.index_size}});
        }
        object["bucket_packs"] = std::move(packs);
        object["exact"] = repository.exactness_note;
    }
    return object;
}

json::object summary_json(const Snapshot& snapshot) {
    json::array omissions;
    for (const auto& omission : snapshot.omissions) {
        omissions.push_back(json::object{
            {"what", omission.what}, {"reason", omission.reason}, {"optional", omission.optional}});
    }
    return {{"name", snapshot.name},
            {"description", snapshot.description},
            {"notes", snapshot.notes},
            {"created", snapshot.created},
            {"platforms", util::to_json(snapshot.platforms)},
            {"groups", util::to_json(snapshot.groups)},
            {"omissions", std::move(omissions)}};
}

File read_file(const util::JsonFields& fields) {
    File file;
    read_provenance(fields, file, util::Url::parse_servable);
    file.sha256 = fields.string("sha256");
    require(util::is_lower_hex(file.sha256, util::digest_length("sha256")), "SHA-256", file.sha256);
    file.size = fields.number("size");
    file.pins = fields.string_map("pins");
    file.secure = fields.flag("secure");
    for (const auto& [name, value] : fields.string_map("headers")) {
        file.headers.add(name, value);
    }
    file.package = read_package(fields);
    if (fields.has("replay")) {
        read_replay(fields.object("replay"), file);
    }
    return file;
}

Repository read_repository(const util::JsonFields& fields) {
    Repository repository;
    read_provenance(fields, repository, address::RepositoryUrl::parse);
    auto& contents = repository.contents;
    contents = {fields.string_map("refs"), fields.string("head"),     fields.string("default_branch"),
                fields.strings("pins"),    fields.strings("shallow"), fields.flag("submodule")};
    require(git::is_ref_name(std::string(git::k_branch_prefix) + contents.default_branch), "branch name",
            contents.default_branch);
    for (const auto& ref : contents.refs) {
        require(git::is_ref_name(ref.first), "ref name", ref.first);
    }
    for (const auto& ids : {contents.tips(), contents.shallow}) {
        for (const auto& id : ids) {
            require(git::is_object_id(id), "object id", id);
        }
    }
    for (const auto& pack : fields.objects("bucket_packs")) {
        repository.bucket_packs.push_back(read_bucket_pack(pack));
    }
    repository.exactness_note = fields.string("exact");
    return repository;
}

Snapshot read_snapshot(const util::JsonFields& fields) {
    Snapshot snapshot;
    snapshot.name = fields.string("name");
    require(util::is_plain_name(snapshot.name), "snapshot name", snapshot.name);
    snapshot.description = fields.string("description");
    snapshot.notes = fields.string("notes");
    snapshot.created = fields.string("created");
    snapshot.platforms = fields.strings("platforms");
    snapshot.groups = fields.strings("groups");
    snapshot.bucket_key = fields.string("bucket_key");
    for (const auto& item : fields.objects("repositories")) {
        snapshot.repositories.push_back(read_repository(item));
    }
    const auto files = fields.objects("files");
    snapshot.files.reserve(files.size());
    for (const auto& item : files) {
        snapshot.files.push_back(read_file(item));
    }
    for (const auto& item : fields.objects("omissions")) {
        snapshot.omissions.push_back({item.string("what"), item.string("reason"), item.flag("optional")});
    }
    return snapshot;
}

void write_package(json::object& object, const Package& package) {
    if (package.ecosystem == k_first_ecosystem) {
        auto attributes = package.attributes;
        json::object python = {{"project", package.name},
                               {"filename", package.filename},
                               {k_requires_python, attributes[k_requires_python]}};
        attributes.erase(k_requires_python);
        if (!attributes.empty()) {
            python["attributes"] = util::to_json(attributes);
        }
        object["python"] = std::move(python);
    } else {
        object["package"] = json::object{{"ecosystem", package.ecosystem},
                                         {"name", package.name},
                                         {"version", package.version},
                                         {"filename", package.filename},
                                         {"attributes", util::to_json(package.attributes)}};
    }
    if (!package.source.empty()) {
        object["index"] = package.source;
    }
}

std::optional<Package> read_package(const util::JsonFields& fields) {
    if (!fields.has("python") && !fields.has("package")) {
        return std::nullopt;
    }
    auto package = fields.has("python") ? read_python_form(fields.object("python"))
                                        : read_general_form(fields.object("package"));
    require(Package::is_filename(package.filename), "package file name", package.filename);
    package.source = fields.string("index");
    require(package.source.empty() || util::Url::parse_http(package.source), "index URL", package.source);
    return package;
}

} // namespace mirror::model
