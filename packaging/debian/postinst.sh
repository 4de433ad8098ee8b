#!/bin/sh
set -e

[ "$1" = configure ] || exit 0

if ! getent passwd ramjet >/dev/null; then
  adduser --quiet --system --group --home /var/lib/ramjet --no-create-home ramjet
fi
[ -e /var/lib/ramjet ] || install -d -o ramjet -g ramjet -m 0750 /var/lib/ramjet

# Notes the link that enabling makes, so that a purge can remove it.
deb-systemd-helper update-state ramjet.service >/dev/null || true

if [ -d /run/systemd/system ]; then
  systemctl daemon-reload || true
  deb-systemd-invoke try-restart ramjet.service || true
fi

# A first install starts nothing: RocketMQ may still have the ports, and the sizes of a store's
# files are fixed at its first start.
if [ -z "$2" ]; then
  echo "See /etc/ramjet/ramjet.toml, then start Ramjet with: systemctl enable --now ramjet"
fi
