#!/bin/sh
set -e

if [ "$1" = remove ] && [ -d /run/systemd/system ]; then
  systemctl daemon-reload || true
fi

# Even a purge keeps the messages, and so the user that owns them.
if [ "$1" = purge ]; then
  deb-systemd-helper purge ramjet.service >/dev/null || true
  if [ -d /var/lib/ramjet ] && ! rmdir /var/lib/ramjet 2>/dev/null; then
    echo "Ramjet's messages are kept in /var/lib/ramjet."
  fi
fi
