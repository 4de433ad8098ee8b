#!/bin/sh
set -e

# In an upgrade the old program serves on until the new one is in place.
if [ "$1" = remove ] && [ -d /run/systemd/system ]; then
  deb-systemd-invoke stop ramjet.service || true
fi
