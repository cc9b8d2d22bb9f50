#include "mirror/net/s3/keys.hpp"
#include "mirror/net/s3/location.hpp"
#include "mirror/util/folder.hpp"
#include "test.hpp"

namespace mirror::s3 {
namespace {

struct AwsHome {
    AwsHome() {
        fs::create_directory(folder.path() / ".aws");
        environment.set("HOME", folder.path().string());
    }

    std::string write(const std::string& name, std::string_view text) const {
        const auto path = folder.path() / ".aws" / name;
        util::write_file(path, text);
        return path;
    }

    std::string address(std::string_view url, std::string_view key = "k") const {
        return Location::parse(url).url_of(Settings::read(environment), key).str();
    }

    std::string keys() const {
        const auto found = KeySource(environment).current();
        return found.id + " " + found.secret + " " + found.token;
    }

    std::string failure() const {
        try {
            Settings::read(environment);
            keys();
        } catch (const util::Error& error) {
            return util::describe(error);
        }
        return "no error";
    }

    util::TempFolder folder;
    util::Environment environment;
};

TEST_CASE_METHOD(AwsHome, "a bucket's name goes in the host for AWS, and otherwise in the path") {
    CHECK(address("s3://lab") == "https://lab.s3.us-east-1.amazonaws.com/k");
    CHECK(address("s3://lab/p/", "") == "https://lab.s3.us-east-1.amazonaws.com/");
    CHECK(address("s3://lab.example/p") == "https://s3.us-east-1.amazonaws.com/lab.example/p/k");
    environment.set("AWS_REGION", "cn-north-1");
    write("config", "[default]\ns3 =\n  addressing_style = path\n");
    CHECK(address("s3://lab") == "https://s3.cn-north-1.amazonaws.com.cn/lab/k");

    environment.set("AWS_ENDPOINT_URL", "http://store.test:9000");
    write("config", "[default]\ns3 =\n  addressing_style = virtual\n");
    CHECK(address("s3://lab.example") == "http://lab.example.store.test:9000/k");
    environment.set("AWS_ENDPOINT_URL", "http://127.0.0.1:9000/under");
    CHECK(address("s3://lab") == "http://127.0.0.1:9000/under/lab/k");

    environment.set("AWS_ENDPOINT_URL", "http://store.test/");
    write("config", "");
    CHECK(address("s3://lab/a b+é%20/c/") == "http://store.test/lab/a%20b%2B%C3%A9%2520/c/k");
    CHECK(address("s3://lab/p", "") == "http://store.test/lab");
}

TEST_CASE("an s3 URL with no name, with keys or with dots is refused") {
    for (const auto* url : {"s3://", "s3:///p", "s3://id:hush@lab/p", "s3://lab/a/../b", "s3://lab//p"}) {
        const auto message = test::error_of([&] { Location::parse(url); });
        CHECK(message != "no error");
        CHECK_FALSE(util::contains(message, "hush"));
    }
}

TEST_CASE_METHOD(AwsHome, "the endpoint and the region follow the AWS CLI's precedence") {
    const auto seen = [&] {
        const auto settings = Settings::read(environment);
        return settings.endpoint.host + " " + settings.region;
    };
    write("config",
          "[default]\nendpoint_url = http://plain\nregion = r1\n"
          "[profile lab]\nendpoint_url = http://unused\nservices = own\nca_bundle = ~/ca.pem\n"
          "[services own]\nsqs =\n  endpoint_url = http://queue\ns3 =\n  endpoint_url = http://service\n");
    CHECK(seen() == "plain r1");
    environment.set("AWS_PROFILE", "lab");
    CHECK(seen() == "service us-east-1");
    CHECK(Settings::read(environment).ca_bundle == folder.path() / "ca.pem");
    environment.set("AWS_ENDPOINT_URL", "http://general");
    environment.set("AWS_DEFAULT_REGION", "r2");
    CHECK(seen() == "general r2");
    environment.set("AWS_ENDPOINT_URL_S3", "http://special");
    environment.set("AWS_REGION", "r3");
    environment.set("AWS_CA_BUNDLE", "/ca.pem");
    CHECK(seen() == "special r3");
    CHECK(Settings::read(environment).ca_bundle == "/ca.pem");
}

TEST_CASE_METHOD(AwsHome, "keys come whole from the variables, the credentials or the config") {
    write("config", "[default]\naws_access_key_id = c\naws_secret_access_key = cs\naws_session_token = ct\n");
    CHECK(keys() == "c cs ct");
    write("credentials", "[default]\naws_access_key_id = f\naws_secret_access_key = fs\n");
    CHECK(keys() == "f fs ");
    environment.set("AWS_SHARED_CREDENTIALS_FILE",
                    write("other", "[lab]\naws_access_key_id = o\naws_secret_access_key = os\n"));
    environment.set("AWS_PROFILE", "lab");
    CHECK(keys() == "o os ");
    environment.set("AWS_ACCESS_KEY_ID", "v");
    CHECK(util::contains(failure(), "AWS_SECRET_ACCESS_KEY is not set"));
    environment.set("AWS_SECRET_ACCESS_KEY", "vs\r\n");
    environment.set("AWS_SESSION_TOKEN", "vt");
    CHECK(keys() == "v vs vt");
}

TEST_CASE_METHOD(AwsHome, "AWS's files are read as people save them") {
    const std::string plain = "[default]\naws_access_key_id = id\naws_secret_access_key = a#b;c=\n";
    std::string utf16 = "\xFF\xFE";
    for (const char c : plain) {
        utf16 += {c, '\0'};
    }
    for (const auto& text : util::Strings{
             plain, utf16, "\xEF\xBB\xBF" + util::replace_all(plain, "\n", "\r\n"),
             "# mine\n[ default ] ; yes\n\tAWS_ACCESS_KEY_ID=id # old\n\taws_secret_access_key: \"a#b;c=\"",
             plain + "[other]\nnote = runs over\n  two lines\n"}) {
        write("credentials", text);
        CHECK(keys() == "id a#b;c= ");
    }
}

TEST_CASE_METHOD(AwsHome, "a fault in AWS's files is given by its line, and never quoted") {
    for (const auto* text :
         {"[default]\nhush\n", "\naws_secret_access_key = hush\n", "\n[hush\n",
          "[default]\naws_secret_access_key = hush\n", "[default]\nendpoint_url = http://id:hush@host\n",
          "[default]\naws_secret_access_key = “hush”\naws_access_key_id = id\n",
          "[default]\nservices = hush\n"}) {
        const auto file = write("config", text);
        CHECK(failure().starts_with(file + ":2: "));
        CHECK_FALSE(util::contains(failure(), "hush"));
    }
}

TEST_CASE_METHOD(AwsHome, "with no keys, the error says where they go") {
    CHECK(util::contains(failure(), "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"));
    CHECK(util::contains(failure(), (folder.path() / ".aws/credentials").string()));
    for (const std::string setting : {"role_arn", "sso_session", "credential_process"}) {
        write("config", "[default]\n" + setting + " = x\n");
        CHECK(util::contains(failure(), setting + ", which mirror does not support"));
        CHECK(util::contains(failure(), "aws configure export-credentials"));
    }
    environment.set("AWS_PROFILE", "typo");
    CHECK(failure().starts_with("AWS_PROFILE names the profile \"typo\""));
}

TEST_CASE_METHOD(AwsHome, "keys are read again when their file changes") {
    write("credentials", "[default]\naws_access_key_id = old\naws_secret_access_key = s\n");
    KeySource source(environment);
    write("credentials", "[default]\naws_access_key_id = ne");
    CHECK(source.current().id == "old");
    write("credentials", "[default]\naws_access_key_id = newer\naws_secret_access_key = s\n");
    CHECK(source.current().id == "newer");
}

} // namespace
} // namespace mirror::s3
