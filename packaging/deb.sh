# shellcheck shell=bash
# Makes the Debian package from what `cmake --install` installs. Sourced by scripts/release.

# Moves things to where Debian keeps them, in the folder that will be the package's root.
arrange_for_debian() (
    cd "$1" || exit
    install -D -m 644 usr/share/mirror/mirror.toml etc/mirror/mirror.toml
    mkdir etc/mirror/manifests
    # Ubuntu 16.04's deb-systemd-helper does not look in /usr/lib.
    mkdir -p lib/systemd
    mv usr/lib/systemd/system lib/systemd/
    mv usr/share/systemd/user usr/lib/systemd/
    rmdir usr/share/systemd
    mv usr/share/zsh/{site-functions,vendor-completions}
    ln --symbolic --force copyright usr/share/doc/mirror/LICENSE # The README links to it.
    gzip -9n usr/share/man/man1/mirror.1 usr/share/doc/mirror/{changelog,NOTICES.txt}
)

# make_deb BUILD_FOLDER ARCHITECTURE DEBIAN_ARCHITECTURE SOURCES_FILE OUTPUT_FOLDER
# OUTPUT_FOLDER already holds the programs and NOTICES.txt.
make_deb() {
    local root=$1/deb output=$5 version program maintainer
    local doc=$root/usr/share/doc/mirror
    version=$(sed -n 's/^CMAKE_PROJECT_VERSION:STATIC=//p' "$1/CMakeCache.txt")
    maintainer=${MAINTAINER:-The mirror authors <nobody@mirror.invalid>}

    rm -rf "$root"
    DESTDIR=$root cmake --install "$1" --prefix /usr >/dev/null
    install "$output/mirror-linux-$2" "$root/usr/bin/mirror"
    for program in "$output"/mirror-linux-*; do # For --with-tool.
        [ "$program" = "$output/mirror-linux-$2" ] || install -D -t "$root/usr/lib/mirror" "$program"
    done
    install -m 644 "$output/NOTICES.txt" "$doc"
    { cat LICENSE && printf '\nNOTICES.txt.gz has the notices of the libraries that are linked in.\n'; } >"$doc/copyright"
    printf 'mirror (%s) unstable; urgency=medium\n\n  * Release %s.\n\n -- %s  %s\n' \
        "$version" "$version" "$maintainer" "$(date --utc --rfc-email --date="@$SOURCE_DATE_EPOCH")" >"$doc/changelog"
    install -D -m 644 packaging/deb/lintian-overrides "$root/usr/share/lintian/overrides/mirror"
    arrange_for_debian "$root"

    local size sums
    size=$(find "$root" -type f -printf '%s\n' | awk '{ sum += int(($1 + 1023) / 1024) } END { print sum }')
    sums=$(cd "$root" && find lib usr -type f | sort | xargs md5sum)
    install -D -t "$root/DEBIAN" packaging/deb/{postinst,prerm,postrm}
    echo "$sums" >"$root/DEBIAN/md5sums"
    echo /etc/mirror/mirror.toml >"$root/DEBIAN/conffiles"
    cat - packaging/deb/control >"$root/DEBIAN/control" <<END
Package: mirror
Version: $version
Architecture: $3
Maintainer: $maintainer
Installed-Size: $size
Built-Using: $(paste --serial --delimiters=, "$4" | sed 's/,/, /g')
END
    # Not zstd, which Ubuntu's dpkg-deb would choose and 16.04's cannot read.
    dpkg-deb --root-owner-group -Zxz --build "$root" "$output/mirror_${version}_$3.deb" >/dev/null
}
