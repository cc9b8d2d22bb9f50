#pragma once

#include "mirror/ecosystems/held_files.hpp"
#include "mirror/serve/holdings.hpp"
#include "mirror/serve/route.hpp"

namespace mirror::serve {

/// A few results that were slow to make. Safe to use from several threads, of which one makes at a time.
class Memo {
public:
    using Result = ecosystems::HeldFiles::AnyResult;

    Result get(const std::string& key, const std::function<Result()>& make);

private:
    std::mutex m_mutex;
    std::map<std::string, Result> m_results;
};

/// Shows a store to the ecosystems, for one request. Its functions block. An index serves a file under any
/// host and path, so what the rules refuse under its own URL is hidden.
class StoredFiles : public ecosystems::HeldFiles {
public:
    using HeldFile = ecosystems::HeldFile;
    using Record = std::variant<model::File, store::CacheEntry>;
    struct Refusal {
        util::Url url;
        std::string reason;
    };

    StoredFiles(Holdings holdings, Memo& memo, Route::Kind route = Route::Kind::mirrored)
        : m_holdings(std::move(holdings)), m_memo(memo), m_route(route) {}

    std::vector<HeldFile> packages(const std::string& key) override;
    std::vector<HeldFile> packages_under(const std::string& prefix) override;
    std::vector<HeldFile> at(const util::Url& url) override;
    std::vector<HeldFile> under(const util::Url& folder) override;
    std::optional<util::FileSlice> open(const HeldFile& file) override;
    AnyResult remember_any(const std::string& key, const std::function<AnyResult()>& make) override {
        return m_memo.get(key, make);
    }

    const Record& record_of(const HeldFile& file) const { return m_records.at(file.id); }
    /// Why the last file that was hidden was so.
    const std::optional<Refusal>& refusal() const { return m_refusal; }

private:
    bool hides(const util::Strings& urls);
    void add(model::File file, std::string url, std::vector<HeldFile>& list);
    /// `entries` has the newest first.
    void add(std::vector<store::CacheEntry> entries, std::vector<HeldFile>& list);
    void add_from_snapshots(const util::Url& url, int redirects, std::vector<HeldFile>& list);
    std::vector<util::Url> cached_spellings(const util::Url& url) const;
    bool may_answer(const model::File& file, const util::Url& url) const;

    Holdings m_holdings;
    Memo& m_memo;
    Route::Kind m_route;
    std::vector<Record> m_records;
    std::optional<Refusal> m_refusal;
};

} // namespace mirror::serve
