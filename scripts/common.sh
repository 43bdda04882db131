# Sourced by the other scripts: finds or installs Rust, and says where things are built.
# shellcheck shell=bash
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Outside the checkout, so that every clone shares the dependencies, which are slow to build.
dev_cache="${XDG_CACHE_HOME:-$HOME/.cache}/wadi-dev"
export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-$dev_cache/target}"

PATH="$PATH:${CARGO_HOME:-$HOME/.cargo}/bin:$dev_cache/rust/bin"
if ! command -v cargo >/dev/null; then
    if command -v micromamba >/dev/null; then
        micromamba create --yes --quiet --override-channels --channel conda-forge \
            --prefix "$dev_cache/rust" rust=1.96.0 rust-std-wasm32-unknown-unknown=1.96.0 >&2
    else
        curl --proto '=https' -sSf https://sh.rustup.rs | sh -s -- -y --no-modify-path >&2
    fi
fi

# Cargo knows a crate by its path inside the workspace and by its files' times, so it could take
# another checkout's build for this one's.
if [[ "$(cat "$CARGO_TARGET_DIR/last-checkout" 2>/dev/null)" != "$PWD" ]]; then
    for profile in dev release; do cargo clean --quiet --workspace --profile "$profile"; done
    mkdir -p "$CARGO_TARGET_DIR"
    echo "$PWD" >"$CARGO_TARGET_DIR/last-checkout"
fi

# Installs a requirements file in a virtual environment of this name, and prints that one's folder.
python_environment() {
    local folder="$dev_cache/python-$1"
    if ! cmp -s "$2" "$folder/requirements.txt"; then
        python3 -m venv --clear "$folder" >&2 &&
            "$folder/bin/pip" install --quiet --requirement "$2" >&2 &&
            cp "$2" "$folder/requirements.txt" || return
    fi
    echo "$folder"
}

# Builds the wheel, and installs it in a virtual environment that has maturin. Takes that, and Cargo's profile.
install_wheel() {
    rm -rf "$dev_cache/wheels"
    "$1/bin/maturin" build --quiet --profile "$2" --compatibility linux --out "$dev_cache/wheels"
    "$1/bin/pip" install --quiet --force-reinstall --no-deps "$dev_cache"/wheels/*.whl
}

# Installs what the playground's tests need: its packages, and Chromium.
web=host/playground/web
browser_tools() {
    PATH="$PATH:$(scripts/servers)/bin"
    if ! command -v chromium >/dev/null; then
        local as_root=()
        ((EUID == 0)) || as_root=(sudo)
        "${as_root[@]}" apt-get -qq update
        "${as_root[@]}" apt-get -qq install --yes --no-install-recommends chromium fonts-dejavu-core >/dev/null
    fi
    npm --prefix "$web" ci --ignore-scripts --no-audit --no-fund --loglevel error
}
