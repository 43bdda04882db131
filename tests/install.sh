#!/usr/bin/env bash
# Installs wadi from a git URL, with Cargo and with pip, takes away every copy of its source, and uses both.
set -euo pipefail
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
name="wadi-install-$$"
cargo_git="${CARGO_HOME:-$HOME/.cargo}/git"
remove_source() { rm -rf "${scratch:?}/$name" "$cargo_git"/{checkouts,db}/"$name"-*; }
trap 'remove_source; rm -rf "$scratch"' EXIT

# The working tree, committed or not.
mkdir "$scratch/$name"
git ls-files -z --cached --others --exclude-standard | tar --null --files-from=- --ignore-failed-read -c | tar -x -C "$scratch/$name"
git -C "$scratch/$name" init --quiet
git -C "$scratch/$name" add --all
git -C "$scratch/$name" -c user.name=test -c user.email=test@localhost commit --quiet --message=test

# With the tests' profile, so that their dependencies are not built again.
cargo install --quiet --locked --debug --git "file://$scratch/$name" --root "$scratch/installed"
python3 -m venv "$scratch/venv"
# pip builds in a checkout of its own, so the next script must not trust what is built: see scripts/common.sh.
rm -f "${CARGO_TARGET_DIR:-target}/last-checkout"
MATURIN_PEP517_ARGS="--profile dev" "$scratch/venv/bin/pip" install --quiet --no-cache-dir "git+file://$scratch/$name"
remove_source

mkdir "$scratch/empty"
cd "$scratch/empty"
"$scratch/installed/bin/wadi" new demo
"$scratch/installed/bin/wadi" run -C demo | grep --fixed-strings -- '-1.06440537460975'
# Nodes are ordinary functions there too.
(cd demo && cargo test --quiet)
"$scratch/installed/bin/wadi" inspect wadi:gcp | grep --word-regexp load
"$scratch/installed/bin/wadi" playground --export site && test -s site/bundled/core.wasm.js

"$scratch/venv/bin/wadi" run -C demo | grep --fixed-strings -- '-1.06440537460975'
"$scratch/venv/bin/python" -c 'import wadi; print(wadi.Builder().with_project("demo").build().execute("spend_z"))' |
    grep --fixed-strings -- '-1.06440537460975'
