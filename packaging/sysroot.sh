# shellcheck shell=bash
# Another architecture's libraries, unpacked into a folder. Sourced after scripts/packages.sh.

# make_sysroot FOLDER DEBIAN_ARCHITECTURE PACKAGE...
# FOLDER/root gets the packages and all that they depend on, and FOLDER/apt/archives keeps their files. Apt has a
# state of its own here, so the system gains no architecture.
make_sysroot() {
    local folder=$1 architecture=$2 link package
    mkdir -p "$folder"/apt/{lists,archives}/partial
    : >"$folder/apt/status"
    local apt=(apt-get -qq -o "Dir::State=$folder/apt" -o "Dir::State::status=$folder/apt/status"
        -o "Dir::Cache=$folder/apt" -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture"
        -o Debug::NoLocking=true -o "APT::Sandbox::User=$(id -un)")
    "${apt[@]}" update
    local wanted
    wanted=$("${apt[@]}" install --simulate --no-install-recommends "${@:3}" | grep '^Inst ' | sort)
    [ "$wanted" != "$(cat "$folder/unpacked" 2>/dev/null)" ] || return 0

    rm -rf "$folder"/{root,unpacked} "$folder"/apt/archives/*.deb
    "${apt[@]}" install --download-only --no-install-recommends "${@:3}"
    for package in "$folder"/apt/archives/*.deb; do
        dpkg-deb --extract "$package" "$folder/root"
    done
    find "$folder/root" -lname '/*' -print0 | while IFS= read -r -d '' link; do
        ln --symbolic --force --no-target-directory "$folder/root$(readlink "$link")" "$link"
    done
    echo "$wanted" >"$folder/unpacked"
}
