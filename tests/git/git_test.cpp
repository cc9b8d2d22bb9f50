#include "mirror/git/full_clone.hpp"
#include "mirror/git/listing.hpp"
#include "mirror/git/protocol.hpp"
#include "mirror/git/view.hpp"
#include "test.hpp"

namespace mirror::git {
namespace {

std::string id(char digit) {
    std::string text(40, digit);
    return text;
}

Contents part(Refs refs, char head, bool submodule = false) {
    return {std::move(refs), id(head), "main", {}, {}, submodule};
}

Advertisement unite(const std::vector<Contents>& parts) {
    return unite_refs(parts);
}

} // namespace

TEST_CASE("HEAD is the default branch, put at the head") {
    const auto united =
        unite({part({{"refs/tags/v1", id('1')}}, '1'), part({{"refs/tags/v2", id('2')}}, '2')});
    CHECK(united.head == "refs/heads/main");
    CHECK(united.head_commit() == id('2'));
    CHECK(united.refs ==
          Refs{{"refs/heads/main", id('2')}, {"refs/tags/v1", id('1')}, {"refs/tags/v2", id('2')}});
}

TEST_CASE("a default branch packed at another commit keeps its value") {
    const auto united = unite({part({{"refs/heads/main", id('9')}}, '9'), part({}, '1')});
    CHECK(united.head == id('1'));
    CHECK(united.head_commit() == id('1'));
    CHECK(united.refs == Refs{{"refs/heads/main", id('9')}});
}

TEST_CASE("a submodule's head yields to a repository packed in its own right") {
    CHECK(unite({part({}, '1'), part({}, '2', true)}).refs.at("refs/heads/main") == id('1'));
    CHECK(unite({part({}, '1', true), part({}, '2', true)}).refs.at("refs/heads/main") == id('2'));
}

TEST_CASE("a later ref displaces one that git could not hold beside it") {
    const auto earlier =
        part({{"refs/heads/a", id('1')}, {"refs/heads/b/c", id('1')}, {"refs/heads/b-c", id('1')}}, '1');
    CHECK(unite({earlier, part({{"refs/heads/a/x", id('2')}, {"refs/heads/b", id('2')}}, '2')}).refs ==
          Refs{{"refs/heads/a/x", id('2')},
               {"refs/heads/b", id('2')},
               {"refs/heads/b-c", id('1')},
               {"refs/heads/main", id('2')}});
}

TEST_CASE("ref names follow git's rules") {
    CHECK(is_ref_name("refs/tags/v1.0+离线"));
    for (const auto* name :
         {"HEAD", "refs/heads/../x", "refs/heads/a b", "refs/heads/a\nb", "refs/heads/.a",
          "refs/heads/a.lock", "refs/heads//a", "refs/heads/", "refs/heads/a@{1}", "refs/heads/a^"}) {
        CHECK_FALSE(is_ref_name(name));
    }
}

TEST_CASE("a depth is relative only if the client says so in the right place") {
    const auto depth_after = [](const std::string& line) {
        return UploadRequest::parse(pkt_line(line) + pkt_line("deepen 2\n")).value().depth;
    };
    CHECK_FALSE(depth_after("deepen-relative\n"));
    CHECK_FALSE(depth_after("want " + id('a') + " ofs-delta deepen-relative\n"));
    CHECK(depth_after("want " + id('a') + " agent=deepen-relative\n") == 2U);
    CHECK(depth_after("want-ref refs/heads/deepen-relative\n") == 2U);
}

TEST_CASE("wants and filters are read from both protocols") {
    const auto v0 = UploadRequest::parse(pkt_line("want " + id('2') + " filter ofs-delta\n") +
                                         pkt_line("deepen 1") + "0000")
                        .value();
    CHECK(v0.wants == util::Strings{id('2')});
    CHECK((!v0.filtered && v0.knows_of_shallow));

    const auto want = pkt_line("want " + id('1') + "\n");
    const auto v2 = UploadRequest::parse(pkt_line("command=fetch") + "0001" + want + want +
                                         pkt_line("filter blob:none") + "0000")
                        .value();
    CHECK(v2.wants == util::Strings{id('1')});
    CHECK((v2.filtered && !v2.knows_of_shallow));

    for (const auto* body : {"00", "zzzz", "0003", "00ffshort", "000ewant --all"}) {
        CHECK_FALSE(UploadRequest::parse(body));
    }
}

TEST_CASE("a normalised request is the same request, without the client's name") {
    const auto want = "want " + id('1');
    const auto rest = pkt_line("want " + id('2') + "\n") + "0000" + pkt_line("done\n");
    CHECK(normalized_request(pkt_line(want + " ofs-delta agent=git/2.7 thin-pack\n") + rest) ==
          pkt_line(want + " ofs-delta thin-pack\n") + rest);

    const auto command = pkt_line("command=fetch");
    const auto arguments = "0001" + pkt_line("agent=no capability") + rest;
    CHECK(normalized_request(command + pkt_line("agent=git/2.39") + pkt_line("session-id=1") + arguments) ==
          command + arguments);
}

TEST_CASE("ids are sorted as text, however much of their start they share") {
    const auto late = id('1').replace(39, 1, "2");
    const util::Strings ids = {id('a'), late, id('1'), id('a'), "", id('0')};
    CHECK(sorted_ids({ids.begin(), ids.end()}) == util::Strings{"", id('0'), id('1'), late, id('a')});
}

TEST_CASE("only a request with nothing but wants is a full clone") {
    const auto v2 = [](const util::Strings& arguments) {
        auto body = pkt_line("command=fetch") + pkt_line("agent=git") + "0001" + pkt_line("want " + id('1'));
        for (const auto& argument : arguments) {
            body += pkt_line(argument + "\n");
        }
        return body + "0000";
    };
    const auto clone =
        FullClone::parse(v2({"want " + id('0'), "ofs-delta", "include-tag", "done"}), true).value();
    CHECK(clone.wants == util::Strings{id('0'), id('1')});
    CHECK(clone.includes_tags);
    CHECK_FALSE(FullClone::parse(v2({"ofs-delta", "done"}), false));
    CHECK_FALSE(FullClone::parse(v2({"ofs-delta"}), true));
    CHECK_FALSE(FullClone::parse(v2({"done"}), true));
    for (const auto& more :
         util::Strings{"have " + id('2'), "deepen 1", "filter blob:none", "sideband-all", "want x"}) {
        CHECK_FALSE(FullClone::parse(v2({"ofs-delta", more, "done"}), true));
    }

    const auto v0 = [](const std::string& capabilities, const std::string& rest) {
        return FullClone::parse(pkt_line("want " + id('1') + capabilities + "\n") + rest + pkt_line("done\n"),
                                false);
    };
    CHECK(v0(" side-band-64k ofs-delta deepen-since", "0000").value().wants == util::Strings{id('1')});
    CHECK_FALSE(v0(" side-band ofs-delta", "0000"));
    CHECK_FALSE(v0(" side-band-64k", "0000"));
    CHECK_FALSE(v0(" side-band-64k ofs-delta", pkt_line("deepen 1\n") + "0000"));
    CHECK_FALSE(v0(" side-band-64k ofs-delta", "0000" + pkt_line("have " + id('2') + "\n")));
}

TEST_CASE("a server's refs are read from both protocols, but only from a whole answer") {
    const Listing listing = {
        {{"refs/heads/a", id('1')}, {"refs/heads/b", id('1')}, {"refs/tags/v1", id('2')}},
        {{"refs/tags/v1", id('1')}},
        id('1'),
        "b"};
    const auto v0 = advertise_refs(listing);
    const auto v2 = list_refs(listing, {});
    for (const auto& parsed : {parse_advertisement(v0).value(), parse_ls_refs(v2).value()}) {
        CHECK(std::tie(parsed.refs, parsed.peeled, parsed.head, parsed.default_branch) ==
              std::tie(listing.refs, listing.peeled, listing.head, listing.default_branch));
    }
    for (std::size_t size = 0; size < v0.size(); ++size) {
        CHECK_FALSE(parse_advertisement(v0.substr(0, size)));
        CHECK_FALSE(parse_ls_refs(v2.substr(0, std::min(size, v2.size() - 1))));
    }
    CHECK_FALSE(parse_ls_refs(error_packet("no") + "0000"));
    CHECK_FALSE(parse_ls_refs(pkt_line(std::string(64, '1') + " HEAD\n") + "0000"));

    CHECK(offers_ls_refs(advertise_commands()));
    CHECK(offers_ls_refs(advertisement_opening() + advertise_commands()));
    CHECK_FALSE(offers_ls_refs(v0));
    CHECK_FALSE(offers_ls_refs(pkt_line("version 2\n") + pkt_line("ls-refs\n") +
                               pkt_line("object-format=sha256\n") + "0000"));
}

} // namespace mirror::git
