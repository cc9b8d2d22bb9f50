#include "connection.hpp"
#include "entry.hpp"
#include "manifest.hpp"
#include "mirror/ecosystems/hub.hpp"

#include <fmt/core.h>

#include <set>

namespace mirror::ecosystems::oci {
namespace {

/// Walks from an image's name to all the files that it needs.
class ImageWalk {
public:
    ImageWalk(const model::PackageEntry& entry, const Reference& image, PackContext& context)
        : m_entry(entry), m_image(image), m_repository(image.repository), m_context(context),
          m_registry(std::make_shared<Connection>(m_repository, entry.access, true, context)) {}

    std::vector<PinnedFile> run() {
        util::Activity activity(m_context.progress, m_image.str());
        const auto& reference = m_image.tag.empty() ? m_image.digest : m_image.tag;
        const auto page = require_first(reference);
        const auto top = read(page, reference);
        if (!m_image.digest.empty() && top.digest != m_image.digest) {
            throw util::Error(fmt::format("digest mismatch: the tag {} leads to {}, not {}", m_image.tag,
                                          top.digest, m_image.digest),
                              "If you trust the new image, change the digest. For the old one, name it as "
                              "NAME@DIGEST, with no tag.");
        }
        m_is_private = page.credentials || (m_registry->has_logged_in() && !is_public(reference));
        if (!m_image.tag.empty()) {
            add_document(page, top, m_image.tag, !m_image.digest.empty());
        }
        add(page, top, Part::image, 0);
        require_platforms(top);
        activity.set_result(
            top.manifests.empty() || m_platforms.empty()
                ? top.digest
                : fmt::format("{}, for {}", top.digest, util::join(platforms_of(m_entry), ", ")));
        return std::move(m_files);
    }

private:
    enum class Part { image, attachment };

    util::Url source_of(std::string_view folder, const std::string& reference) const {
        return m_registry->source_of(m_repository.url(folder, reference));
    }

    PackContext::Page ask(const std::string& reference) const {
        return m_registry->ask("GET", source_of("manifests", reference), k_manifest_types);
    }

    PackContext::Page require(const std::string& reference) const {
        auto page = ask(reference);
        if (page.head.status != 200) {
            throw m_registry->explain(page, reference);
        }
        return page;
    }

    PackContext::Page require_first(const std::string& reference) const {
        try {
            return require(reference);
        } catch (const util::Error& error) {
            throw error.about(
                m_image.str(),
                fmt::format("Check the name and your network. If the registry speaks plain http, give the "
                            "image's digest too, and --rewrite https://{0}/=http://{0}/",
                            m_repository.registry));
        }
    }

    static Manifest read(const PackContext::Page& page, const std::string& reference) {
        const auto digest = "sha256:" + util::sha256_hex(page.text);
        const auto promised = is_tag(reference) ? page.head.headers.get("Docker-Content-Digest") : reference;
        // Schema 1 has a digest of its own kind, and gets a better message below.
        if (!sha256_in(promised).empty() && promised != digest &&
            !util::contains(page.text, "\"fsLayers\"")) {
            throw util::Error(fmt::format("digest mismatch: expected {}, got {}", promised, digest),
                              k_wrong_digest_remedy);
        }
        try {
            return Manifest::parse(page.text, page.head.headers.get("Content-Type"));
        } catch (const util::Error& error) {
            throw error.about("the manifest " + reference, "Check that the host is a registry.");
        }
    }

    bool is_public(const std::string& reference) const {
        try {
            return Connection(m_repository, m_entry.access, false, m_context)
                       .ask("HEAD", source_of("manifests", reference), k_manifest_types)
                       .head.status == 200;
        } catch (const util::Error& error) {
            if (error.kind() == util::Error::Kind::local) {
                throw;
            }
            return false;
        }
    }

    /// A tag is pinned only on request, since a later bundle may move it.
    void add_document(const PackContext::Page& page, const Manifest& manifest, const std::string& reference,
                      bool is_pinned) {
        auto file = m_context.document(m_entry, m_repository.url("manifests", reference),
                                       source_of("manifests", reference), page.text);
        file.package = manifest.package(m_repository, reference);
        file.credentials = m_is_private;
        if (is_pinned) {
            file.pins = {{"sha256", sha256_in(manifest.digest)}};
        }
        m_files.push_back(std::move(file));
    }

    PinnedFile blob_file(const Descriptor& blob) const {
        constexpr std::size_t k_short_digest = 19;
        PinnedFile file;
        static_cast<model::Entry&>(file) = m_entry;
        file.label = fmt::format("{} {}", m_repository.name(), blob.digest.substr(0, k_short_digest));
        file.pins = {{"sha256", sha256_in(blob.digest)}};
        file.size = blob.size;
        // Clients fetch a foreign layer from its own URL. It is a plain file, so that only that host can
        // supply it.
        if (const auto foreign = blob.urls.empty() ? std::nullopt : util::Url::parse_http(blob.urls[0])) {
            file.urls = {*foreign};
            return file;
        }
        file.urls = {m_repository.url("blobs", blob.digest)};
        file.sources = {source_of("blobs", blob.digest)};
        file.package = blob_package(blob.digest);
        file.credentials = m_is_private;
        file.authorize = [registry = m_registry](bool was_refused) {
            return registry->authorize(was_refused);
        };
        return file;
    }

    void add(const PackContext::Page& page, const Manifest& manifest, Part part, int depth) {
        constexpr int k_deepest = 8;
        constexpr std::size_t k_most_manifests = 2000;
        if (!m_seen.insert(manifest.digest).second) {
            return;
        }
        if (depth > k_deepest || m_seen.size() > k_most_manifests) {
            throw util::Error(fmt::format("its manifests pass the limit of {}, or of {} levels",
                                          k_most_manifests, k_deepest),
                              "Name one platform's image by its digest.");
        }
        add_document(page, manifest, manifest.digest, true);
        std::ranges::transform(manifest.blobs, std::back_inserter(m_files),
                               [this](const auto& blob) { return blob_file(blob); });
        for (const auto& child : part == Part::image ? chosen_from(manifest) : manifest.manifests) {
            const auto child_page = require(child.digest);
            add(child_page, read(child_page, child.digest), child.attested.empty() ? part : Part::attachment,
                depth + 1);
        }
        if (part == Part::image) {
            add_attachments(manifest.digest, depth + 1);
        }
    }

    /// The images for the entry's platforms, their attestations, and whatever is for no platform.
    std::vector<Descriptor> chosen_from(const Manifest& index) {
        util::Strings wanted;
        std::ranges::transform(platforms_of(m_entry), std::back_inserter(wanted), platform_for);
        std::set<std::string> images;
        for (const auto& child : index.manifests) {
            if (!child.platform.empty()) {
                util::add_once(m_platforms, child.platform);
            }
            if (util::has(wanted, child.platform) || (child.platform.empty() && child.attested.empty())) {
                images.insert(child.digest);
            }
        }
        auto chosen = index.manifests;
        std::erase_if(chosen, [&](const Descriptor& child) {
            return !images.contains(child.digest) && !images.contains(child.attested);
        });
        return chosen;
    }

    /// Signatures, attestations and bills of materials, in each of the three ways that they are attached.
    void add_attachments(const std::string& digest, int depth) {
        const auto base = "sha256-" + sha256_in(digest);
        util::Strings tags = {base + ".sig", base + ".att", base + ".sbom"};
        if (!add_referrers(digest, depth)) {
            tags.push_back(base);
        }
        for (const auto& tag : tags) {
            if (const auto page = ask(tag); page.head.status == 200) {
                const auto manifest = read(page, tag);
                add_document(page, manifest, tag, false);
                add(page, manifest, Part::attachment, depth);
            }
        }
    }

    /// Returns false if the registry has no such API.
    bool add_referrers(const std::string& digest, int depth) {
        std::optional url = source_of("referrers", digest);
        for (std::set<std::string> pages; url && pages.insert(url->query).second;) {
            const auto page = m_registry->ask("GET", *url, k_index_type);
            if (page.head.status != 200 || !page.head.headers.get("Content-Type").starts_with(k_index_type)) {
                return false;
            }
            for (const auto& referrer : Manifest::parse(page.text, k_index_type).manifests) {
                const auto found = ask(referrer.digest);
                if (found.head.status != 200) {
                    m_context.progress.warn(
                        fmt::format("{}: the registry lists the attachment {}, but answers {} for it",
                                    m_image.str(), referrer.digest, found.head.status));
                    continue;
                }
                const bool is_new = !m_seen.contains(referrer.digest);
                add(found, read(found, referrer.digest), Part::attachment, depth);
                if (is_new) { // A bill of materials may have a signature of its own.
                    add_referrers(referrer.digest, depth + 1);
                }
            }
            const auto next = next_page(page.url, page.head.headers);
            url->query = next ? next->query : url->query;
        }
        return true;
    }

    void require_platforms(const Manifest& top) {
        if (top.is_container() && m_image.tag.empty()) { // Its digest leaves nothing to choose.
            return;
        }
        if (top.is_container()) {
            const auto content = m_context.fetch(blob_file(top.blobs[0]));
            const auto configuration = util::parse_json_object(text_of(content, k_largest_manifest));
            m_platforms = {platform_in(util::JsonFields(configuration))};
            std::erase(m_platforms, "");
        }
        for (const auto& platform : platforms_of(m_entry)) {
            if (m_platforms.empty() || util::has(m_platforms, platform_for(platform))) {
                continue;
            }
            const auto problem = fmt::format("it has no image for the platform {}, only for {}", platform,
                                             util::join(m_platforms, ", "));
            if (!top.is_container() || !m_entry.platforms.empty()) {
                throw util::Error(
                    problem,
                    "Choose another with --platform or \"platforms\", or name one image by its own digest.");
            }
            m_context.progress.warn(fmt::format("{}: {}", m_image.str(), problem));
        }
    }

    const model::PackageEntry& m_entry;
    const Reference& m_image;
    const Repository& m_repository;
    PackContext& m_context;
    /// The files' downloads need it later.
    std::shared_ptr<Connection> m_registry;
    bool m_is_private = false;
    /// Those that the image is built for.
    util::Strings m_platforms;
    std::set<std::string> m_seen;
    std::vector<PinnedFile> m_files;
};

/// Gives a layer that several images share one download, and all their URLs.
std::vector<PinnedFile> with_shared_layers(std::vector<PinnedFile> files) {
    std::vector<PinnedFile> merged;
    std::map<std::tuple<std::string, model::Access, bool>, std::size_t> positions;
    for (auto& file : files) {
        const bool is_layer = file.package && file.path.empty();
        const auto [position, is_new] =
            is_layer
                ? positions.try_emplace({file.package->name, file.access, file.credentials}, merged.size())
                : std::pair(positions.end(), true);
        if (is_new) {
            merged.push_back(std::move(file));
            continue;
        }
        auto& first = merged[position->second];
        first.urls.insert(first.urls.end(), file.urls.begin(), file.urls.end());
        first.optional &= file.optional;
    }
    return merged;
}

} // namespace

std::vector<PinnedFile> resolve(const std::vector<model::PackageEntry>& entries, PackContext& context) {
    std::vector<std::vector<PinnedFile>> of_entry(entries.size());
    context.jobs.for_each(entries.size(), [&](std::size_t i) {
        const auto& image = dynamic_cast<const ImageSpec&>(*entries[i].spec).image;
        context.attempt(entries[i], image.str(),
                        [&] { of_entry[i] = ImageWalk(entries[i], image, context).run(); });
    });
    std::vector<PinnedFile> files;
    for (auto& own : of_entry) {
        std::ranges::move(own, std::back_inserter(files));
    }
    return with_shared_layers(std::move(files));
}

} // namespace mirror::ecosystems::oci
