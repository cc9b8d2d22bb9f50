# shellcheck shell=bash
# The Debian and Ubuntu packages that the other scripts need. Sourced, not run.

library_packages=(
    libarchive-dev libbz2-dev libcli11-dev libcrypt-dev libfmt-dev liblzma-dev libspdlog-dev libsqlite3-dev
    libssl-dev libtomlplusplus-dev libyaml-dev libzstd-dev nettle-dev zlib1g-dev
)
build_packages=(ca-certificates ccache cmake g++ git ninja-build pkg-config "${library_packages[@]}")

is_installed() {
    [ "$(dpkg-query --show --showformat='${db:Status-Status}' "$1" 2>/dev/null)" = installed ]
}

apt_get() {
    local as_root=()
    if [ "$(id -u)" != 0 ]; then
        if ! command -v sudo >/dev/null; then
            echo "Packages are missing, and there is no sudo. As root, run: apt-get $*" >&2
            return 1
        fi
        as_root=(sudo)
    fi
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get --quiet --yes "$@"
}

update_package_lists() {
    if [ -z "${package_lists_updated-}" ]; then
        apt_get update
        package_lists_updated=yes
    fi
}

# Installs those of the named packages that are missing.
need_packages() {
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian or Ubuntu, so install the equivalents of these yourself: $*" >&2
        return
    fi
    local package missing=()
    for package in "$@"; do
        is_installed "$package" || missing+=("$package")
    done
    if [ ${#missing[@]} -gt 0 ]; then
        echo "Installing ${missing[*]}" >&2
        update_package_lists
        apt_get install --no-install-recommends "${missing[@]}"
    fi
}

# Prints the first of these packages that can be installed, and fails if none can.
first_available() {
    local package
    update_package_lists >&2
    for package in "$@"; do
        if LC_ALL=C apt-cache policy "$package" | grep 'Candidate: [0-9]' >/dev/null; then
            echo "$package"
            return
        fi
    done
    echo "This system has no package for: $*" >&2
    return 1
}

# Reads package names, and prints the oldest Boost version among them that has Boost.URL.
boost_version_among() {
    sed -nE 's/^libboost-url(1\.[0-9]+)-dev.*/\1/p' | sort --version-sort | head -n 1
}

# Debian 12's unversioned Boost is too old, so boost_packages are chosen by version.
find_boost_packages() {
    local version
    version=$(dpkg-query --show --showformat='${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p' |
        boost_version_among)
    if [ -z "$version" ]; then
        update_package_lists
        version=$(apt-cache pkgnames libboost-url | boost_version_among)
    fi
    if [ -z "$version" ]; then
        echo "This system has no Boost 1.81 or newer. Build on Debian 12, Ubuntu 24.04 or later." >&2
        return 1
    fi
    boost_packages=("libboost$version-dev" "libboost-"{container,json,url}"$version-dev")
}

need_build_packages() {
    need_packages "${build_packages[@]}"
    if command -v dpkg-query >/dev/null; then
        find_boost_packages
        need_packages "${boost_packages[@]}"
    fi
}

# need_venv FOLDER REQUIREMENTS_FILE
need_venv() {
    need_packages python3-venv
    if ! cmp --silent "$2" "$1/requirements.txt"; then
        /usr/bin/python3 -m venv "$1"
        "$1/bin/pip" install --quiet --requirement "$2"
        cp "$2" "$1/requirements.txt"
    fi
}

# need_conda_package FOLDER PACKAGE VERSION
need_conda_package() {
    if ! compgen -G "$1/conda-meta/$2-$3-*.json" >/dev/null; then
        echo "Installing $2 $3" >&2
        rm -rf "$1"
        micromamba create --quiet --yes --prefix "$PWD/$1" --override-channels -c conda-forge "$2==$3"
    fi
}

# need_program PROGRAM FOLDER PACKAGE...
# Takes one program out of the first package that exists, without installing that, which would start a server.
need_program() {
    local program=$1 folder=$2 package unpacked
    shift 2
    [ ! -x "$folder/$program" ] || return 0
    if command -v "$program" >/dev/null; then
        ln -sf "$(command -v "$program")" "$folder/$program"
        return
    fi
    package=$(first_available "$@")
    unpacked=$(mktemp -d)
    (cd "$unpacked" && apt-get --quiet -o APT::Sandbox::User="$(id -un)" download "$package" && dpkg-deb --extract ./*.deb .)
    install "$unpacked/usr/bin/$program" "$folder"
    rm -rf "$unpacked"
}
