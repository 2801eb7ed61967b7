#!/usr/bin/env bash
# Runs a command against a private Podman, for a Debian machine with no Docker engine or registry.
# The base images are stand-ins made from Debian's packages, and the containers live in a network
# namespace of their own. Run it as root, from the checkout, with docker-compose on the PATH and
# Debian's podman, runc, buildah, netavark, aardvark-dns, catatonit, iptables and debootstrap.
set -euo pipefail
work=${SON_ENGINE_DIR:-${TMPDIR:-/tmp}/son-engine}
export CONTAINERS_CONF=$work/containers.conf
podman=(podman --root "$work/storage" --runroot "$work/run" --cgroup-manager cgroupfs
  --events-backend file --network-backend netavark)

if [ "${1:-}" = --inside ]; then
  shift
  ip link set lo up
  "${podman[@]}" system service --time 0 "unix://$work/socket" 2>"$work/podman.log" &
  trap 'kill $!' EXIT
  until podman --url "unix://$work/socket" version >/dev/null 2>&1; do sleep 0.2; done
  DOCKER_HOST=unix://$work/socket SON_IMAGE=localhost/son-controller \
    SON_POSTGRES_IMAGE=localhost/postgres "$@"
  exit
fi

mkdir -p "$work"
cat >"$CONTAINERS_CONF" <<CONF
[containers]
default_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]
log_driver = "k8s-file"
[engine]
runtime = "runc"
CONF
build=("${podman[@]}" build --quiet --network host --ulimit nofile=1024:1024 --ulimit nproc=4096:4096)

if ! "${podman[@]}" image exists localhost/debian; then
  debootstrap --variant=minbase --include=python3,python3-venv,postgresql-15 bookworm "$work/root" \
    >"$work/debootstrap.log"
  tar -C "$work/root" --exclude='./var/cache/apt/*' -c . | "${podman[@]}" import - localhost/debian
  rm -rf "$work/root"
fi
"${build[@]}" --tag localhost/postgres --file deploy/offline/postgres.Dockerfile deploy/offline
python3 -m pip download --quiet --quiet --dest "$work/wheels" --constraint constraints.txt \
  hatchling '.[postgres,o1]'
printf '[global]\nno-index = true\nfind-links = /wheels\n' >"$work/pip.conf"
"${build[@]}" --tag localhost/son-controller --build-arg BASE=localhost/debian \
  --volume "$work/wheels:/wheels:ro" --volume "$work/pip.conf:/etc/pip.conf:ro" .
exec unshare --mount --net "$0" --inside "$@"
