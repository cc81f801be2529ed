#!/usr/bin/env bash
# Build the image with buildah, which needs no container engine, and check that its user can train
# and score without compiling anything. Arguments go to `buildah build`. Nothing is left behind.
set -euo pipefail
cd "$(dirname "$0")/.."
export BUILDAH_ISOLATION=chroot

buildah build --file deploy/Dockerfile --ignorefile deploy/Dockerfile.dockerignore \
    --tag cautious-trial "$@" .
container=$(buildah from --pull-never cautious-trial)
trap 'buildah rm "$container"; buildah rmi cautious-trial' EXIT

buildah run "$container" -- \
    tini -s -- /opt/prefect/entrypoint.sh sh -euxc '
        test "$(id -u)" != 0
        cautious demo --month --out /tmp/tickets
        cautious train /tmp/tickets/data/past.csv --label queue --id ticket --model /data/model
        cautious score /tmp/tickets/data/2026-03-01.csv --model /data/model --out /data/result --workers 1
        test -e /data/result/_PASSED
        compiled=$(find "$HOME" /tmp -name "*.nbc")
        test -z "$compiled"
    '
echo "The image trains and scores as $(buildah run "$container" -- id), and compiles nothing."
