#include "scanned.hpp"

namespace mirror::scan {
namespace {

using util::Strings;

Strings in_shell(const std::string& text) {
    return test::scanned({{"a.sh", text}});
}

} // namespace

TEST_CASE("wget and curl are read through options, variables, loops and functions") {
    CHECK(in_shell(R"sh(
export V=${V:-1.2.3}
sudo -E wget -q --header "Referer: https://r/x" -O out \
    "https://h/a-${V%.*}.tgz" 2>/dev/null || exit 1
curl -fsSLo b https://h/b-${V//./_}.tgz
bash -c "$(curl -x http://proxy:1 https://h/c.sh)"
NAMES=(d e)
for n in "${NAMES[@]}"; do wget https://h/$n.zip; done
get() { local url="${1:?}"; curl -O "$url"; }
get https://h/f.zip
)sh") == Strings{"h/a-1.2.tgz", "h/b-1_2_3.tgz", "h/c.sh", "h/d.zip", "h/e.zip", "h/f.zip"});
}

TEST_CASE("a shell's branches keep each file with its own checksum") {
    CHECK(in_shell(R"sh(
case "$(uname -m)" in
  x86_64|amd64) A=x64; SUM=SHA256_1 ;;
  aarch64) A=arm; SUM=SHA256_2 ;;
  *) echo no >&2; exit 1 ;;
esac
wget -O tool.tgz https://h/$A.tgz
echo "$SUM  tool.tgz" | sha256sum -c -
if [[ -z $X && $A == arm ]]; then wget https://h/then; elif true; then :; else wget https://h/else; fi
)sh") == Strings{"h/arm.tgz sha256:2", "h/else", "h/then", "h/x64.tgz sha256:1"});
}

TEST_CASE("a clone takes the ref that is checked out afterwards") {
    CHECK(in_shell(R"sh(
git clone --depth 1 -b v1 --recursive https://h/a.git
git clone https://h/b.git $HOME/src && cd $HOME/src && git checkout -q v2 && git submodule update --init
git clone git@h.test:c.git
git -C c checkout -b mine
)sh") == Strings{"git@h.test:c.git@ alone", "h/a.git@v1", "h/b.git@v2"});
}

TEST_CASE("text, uploads and the unknown are not taken for downloads") {
    CHECK(in_shell(R"sh(echo "run wget https://h/a" # wget https://h/b
cat <<-'END'
	wget https://h/c
	END
curl -X POST https://h/d; curl --data x https://h/e
wget https://h/$(uname -m).tgz
curl http://169.254.169.254/latest
wget ftp://h/f
)sh") == Strings{"? a.sh:6", "? a.sh:7", "? a.sh:8"});
}

TEST_CASE("a script is known by its first line, and what it sources is read") {
    CHECK(test::scanned({{"bin/install",
                          "#!/usr/bin/env bash\r\n. \"$(dirname \"$0\")/versions\"\r\nwget https://h/$V\r\n"},
                         {"bin/versions", "V=7"},
                         {"README", "wget https://h/readme"}}) == Strings{"h/7"});
}

TEST_CASE("a checksum goes to the download that last wrote the file") {
    CHECK(in_shell(R"sh(
wget -O x https://h/a
curl https://h/b > x
echo "SHA256_1  x" | sha256sum -c
wget -P one https://h/1/c; wget -P two https://h/2/c
printf '%s  %s\n' SHA256_2 one/c | sha256sum -c
curl -o d https://h/d -o e https://h/e
sha256sum -c <<< "SHA256_3  d"
md5sum -c <<END
MD5_4  e
END
wget https://h/f; wget https://h/g
F=$(sha256sum f | cut -d' ' -f1); G=$(sha256sum g | cut -d' ' -f1)
[ "$F" = SHA256_5 ] || exit
)sh") == Strings{"h/1/c sha256:2", "h/2/c", "h/a", "h/b sha256:1", "h/d sha256:3", "h/e md5:4",
                 "h/f sha256:5", "h/g"});
}

TEST_CASE("only what git is asked for becomes a ref") {
    CHECK(in_shell(R"sh(
git clone https://h/a.git; cd a; git fetch origin v1; git checkout FETCH_HEAD; cd ..
git clone https://h/b.git; pushd b; git checkout x y; git reset --hard HEAD~; popd; git checkout main
git clone -b v1 https://h/c.git; git -C c switch v2
git clone https://h/d.git .; git checkout v3
git init e; cd e; git remote add origin https://h/e.git; git fetch --depth 1 origin v4
)sh") == Strings{"h/a.git@v1 alone", "h/b.git@ alone", "h/c.git@v1 alone", "h/c.git@v2 alone",
                 "h/d.git@v3 alone", "h/e.git@v4 alone"});
}

TEST_CASE("downloads are found behind variables, launchers, strings and other programs") {
    CHECK(in_shell(R"sh(xargs wget < list
wget -r https://h/folder/
V=1 make; wget https://h/$V
$WGET https://h/a
with_retries wget https://h/b
bash -c "wget https://h/c"
wget h.test/d
get_verified https://h/e.bin SHA256_1
pip install https://h/f.whl git+https://h/g.git@v1
apt-get install wget curl $MORE
basename https://h/no.zip; curl -I https://h/no
I_URL=https://h/i.zip I_MD5=MD5_2
)sh") == Strings{"? a.sh:1", "? a.sh:2", "? a.sh:3", "h/a", "h/b", "h/c", "h/e.bin sha256:1", "h/f.whl",
                 "h/g.git@v1", "h/i.zip md5:2", "http://h.test/d"});
}

TEST_CASE("what a function sets before it returns early reaches its caller") {
    CHECK(in_shell(R"sh(
pick() {
  S=MD5_1
  if is_mac; then U=https://h/mac; return; fi
  if is_bsd; then U=https://h/bsd; S=MD5_2; return; fi
  U=https://h/linux; S=MD5_3
}
pick; wget -O x $U; echo "$S x" | md5sum -c
)sh") == Strings{"h/bsd md5:2", "h/linux md5:3", "h/mac md5:1"});
}

TEST_CASE("names do not pair across functions, nor a checksum with any URL at all") {
    CHECK(in_shell("a() { url=https://h/a.zip; }\nb() { md5=MD5_1; }\nPAPER=https://h/b.pdf\nSUM=MD5_2")
              .empty());
}

} // namespace mirror::scan
