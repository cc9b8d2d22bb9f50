#include "mirror/util/xml.hpp"

#include "test.hpp"

namespace mirror::util {
namespace {

TEST_CASE("XML keeps the spaces in its text, and undoes escapes") {
    const auto root = Xml::parse("\n<?xml version=\"1.0\"?>\n<A xmlns=\"x\"><B> &#34;é " + xml_escape("<&>") +
                                 "</B><!-- c --><C/></A>");
    CHECK(root.name == "A");
    CHECK(root.children.size() == 2);
    CHECK(root.text_of("B") == " \"é <&>");
    CHECK(root.text_of("D").empty());
}

TEST_CASE("what is not XML has no root") {
    for (const auto& text :
         Strings{"", "plain", "<A><B>", replace_all(std::string(500'000, 'x'), "x", "<a>")}) {
        CHECK(Xml::parse(text).name.empty());
    }
}

} // namespace
} // namespace mirror::util
