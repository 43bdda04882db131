#!/usr/bin/env bash
# Installs wadi from a git URL, takes away every copy of its source, and starts a project with it.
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

cargo install --quiet --locked --git "file://$scratch/$name" --root "$scratch/installed"
remove_source

mkdir "$scratch/empty"
cd "$scratch/empty"
"$scratch/installed/bin/wadi" new demo
"$scratch/installed/bin/wadi" run -C demo | grep --fixed-strings -- '-1.06440537460975'
# Nodes are ordinary functions there too.
(cd demo && cargo test --quiet --release)
