#!/bin/sh
# Build the real Tailscale and the tests' control server into .cache/tailnet.
# Tailscale goes into a signed apt repository that is laid out like the vendor's.
# Exits 77 where the tools to build it are missing.
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)
source=$root/tests/tailnet
output=$root/.cache/tailnet
stamp=$(cat "$0" "$source"/go.* "$source"/control/* "$source"/tailscaled.defaults | cksum)
[ "$(cat "$output/built" 2>/dev/null)" != "$stamp" ] || exit 0

for tool in go gpg dpkg-deb dpkg-scanpackages; do
    command -v $tool >/dev/null && continue
    echo "The tailnet tests cannot run here: they need Go, gnupg and dpkg-dev, and $tool is missing." >&2
    exit 77
done

work=$(mktemp -d)
export GNUPGHOME="$work/gnupg"
trap 'gpgconf --kill all; rm -rf "$work"' EXIT
mkdir -m 700 "$GNUPGHOME"
cd "$source"

# The first four would contact outside hosts. Leaving out the rest, and the optimiser, saves build time.
omitted="cloud captiveportal portmapper clientupdate
    ace acme appconnectors aws bird capture conn25 debugportmapper drive flashappliance identityfederation kube
    oauthkey qrcodes relayserver serve synology systray taildrop tap tpm webclient"
echo "Building Tailscale, which takes a few minutes the first time"
# shellcheck disable=SC2086  # one word a feature
CGO_ENABLED=0 GOOS=linux go build -o "$work/" -tags "$(printf 'ts_omit_%s,' $omitted)" \
    -gcflags='all=-N -l -dwarf=false' -ldflags='-s -w' \
    ./control tailscale.com/cmd/tailscale tailscale.com/cmd/tailscaled

module=$(go list -m -f '{{.Dir}}' tailscale.com)
version=$(go list -m -f '{{.Version}}' tailscale.com)
architecture=$(dpkg --print-architecture)
package=$work/package
install -D "$work/tailscale" "$package/usr/bin/tailscale"
install -D "$work/tailscaled" "$package/usr/sbin/tailscaled"
install -D -m 644 "$module/cmd/tailscaled/tailscaled.service" "$package/lib/systemd/system/tailscaled.service"
install -D -m 644 tailscaled.defaults "$package/etc/default/tailscaled"
install -D "$module/release/deb/debian.postinst.sh" "$package/DEBIAN/postinst"
printf '%s\n' "Package: tailscale" "Version: ${version#v}" "Architecture: $architecture" "Depends: iptables" \
    "Maintainer: pi-hive tests" "Description: Tailscale, built for the tests" >"$package/DEBIAN/control"

rm -rf "$output"
mkdir -p "$output/packages/debian/pool" "$output/packages/debian/dists/bookworm/main/binary-$architecture"
mv "$work/control" "$output/"
cd "$output/packages/debian"
dpkg-deb -Znone --root-owner-group --build "$package" pool >/dev/null
gpg --quiet --batch --passphrase '' --quick-generate-key 'pi-hive tests' ed25519 sign never
gpg --export >bookworm.noarmor.gpg
index=main/binary-$architecture/Packages
dpkg-scanpackages pool >"dists/bookworm/$index"
cd dists/bookworm
printf '%s\n' "Codename: bookworm" "Components: main" "Architectures: $architecture" "Date: $(date -Ru)" "SHA256:" \
    " $(sha256sum <"$index" | cut -d' ' -f1) $(wc -c <"$index") $index" | gpg --clearsign >InRelease
echo "$stamp" >"$output/built"
