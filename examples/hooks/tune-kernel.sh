#!/bin/bash
# Runs on each node at every boot, before the kubelet starts.
set -euo pipefail

sysctl --load /etc/sysctl.d/90-workers.conf
echo madvise > /sys/kernel/mm/transparent_hugepage/enabled
