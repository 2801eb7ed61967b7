#!/bin/sh
# Writes the Python stubs under the given folder (the project's root by default).
set -eu
cd "$(dirname "$0")/.."
out="${1:-.}"
mkdir -p "$out/son_wire/v1"
: > "$out/son_wire/v1/__init__.py"
python -m grpc_tools.protoc -I proto --python_out="$out" --pyi_out="$out" proto/son_wire/v1/*.proto
