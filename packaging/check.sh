#!/usr/bin/env bash
# check.sh DEB unpacks the package, and passes a message through its program on its settings.
# It installs nothing.
set -euo pipefail

work=$(mktemp -d)
server=
trap '[[ -z $server ]] || kill "$server" 2>/dev/null || true; wait; rm -rf "$work"' EXIT
dpkg-deb --raw-extract "${1:?usage: packaging/check.sh DEB}" "$work/root"
cd "$work"

fail() {
  echo "packaging/check.sh: $1" >&2
  exit 1
}

for file in DEBIAN/{conffiles,postinst,prerm,postrm} etc/ramjet/ramjet.toml \
  usr/lib/systemd/system/ramjet.service usr/share/bash-completion/completions/ramjet \
  usr/share/doc/ramjet/{docs/operating.md,examples/alerts.yml}; do
  [[ -s root/$file ]] || fail "the package lacks $file"
done

ramjet=root/usr/bin/ramjet

# A broker cannot take just any free port, since it needs its neighbours too.
start() {
  : >banner
  "$ramjet" serve --config root/etc/ramjet/ramjet.toml --set store.dir=store \
    --set store.segment_size=8MiB --set nameserver.listen=127.0.0.1:0 \
    --set http.listen=127.0.0.1:0 --set broker.listen=127.0.0.1:$((12000 + RANDOM % 7000)) >banner &
  server=$!
  until NAMESRV_ADDR=$(grep -oP 'Name server +\K\S+' banner); do
    kill -0 "$server" 2>/dev/null || return 1
    ((SECONDS < 60)) || fail "the program is not ready after a minute"
    sleep 0.1
  done
}
start || start || start || fail "the program does not start"
export NAMESRV_ADDR

"$ramjet" topic create demo
"$ramjet" message send demo hello
[[ $("$ramjet" message consume demo) == hello ]] || fail "the message did not come back"

kill "$server"
wait "$server" || fail "the program stopped with status $?"
server=
echo "The package of $("$ramjet" --version) works"
