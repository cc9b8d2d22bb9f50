# shellcheck shell=bash
# What the static program holds of other people's work. Sourced after scripts/packages.sh.

# shellcheck disable=SC2154 # scripts/packages.sh sets library_packages.
linked_packages=(libc6-dev "${library_packages[@]}")

# linked_sources [SYSROOT_FOLDER]: prints "SOURCE (= VERSION)" for each library, of this system or of a sysroot.
linked_sources() {
    # shellcheck disable=SC2016 # dpkg expands these.
    local package format='${source:Package} (= ${source:Version})\n' source version
    if [ $# = 0 ]; then
        dpkg-query --show --showformat="$format" "${linked_packages[@]}"
        return
    fi
    for package in "${linked_packages[@]}"; do
        # The Source field is absent, or lacks its version, where they are the package's own.
        read -r source version <<<"$(dpkg-deb --field "$1/apt/archives/${package}_"*.deb Source | tr -d '()')"
        echo "${source:-$package} (= ${version:-$(dpkg-deb --field "$1/apt/archives/${package}_"*.deb Version)})"
    done
}

# print_notices SOURCES_FILE
print_notices() {
    local package licence
    cat LICENSE
    cat <<END


The program is linked statically with these libraries, whose notices follow. Each is unchanged from the source
package of that name and version in $(. /etc/os-release && echo "$PRETTY_NAME"), which \`apt-get source\` fetches.
To link with another version of one, build mirror's source with scripts/build.

$(sed 's/^/    /' "$1")

It also holds parts of Boost and of GCC's runtime, whose licences ask for no notice with a compiled program.
END
    for package in "${linked_packages[@]}"; do
        printf '\n\n======== %s ========\n\n' "${package%-dev}"
        cat "/usr/share/doc/$package/copyright"
    done
    for licence in Apache-2.0 GPL-2 GPL-3 LGPL-2.1 LGPL-3; do
        printf '\n\n======== /usr/share/common-licenses/%s ========\n\n' $licence
        cat /usr/share/common-licenses/$licence
    done
}
