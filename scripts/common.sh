# What the packaging scripts share. Their tools and builds are kept under target/packaging.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
root=$PWD
tools=$root/target/packaging
export CARGO_TARGET_DIR=$tools/cargo PIP_DISABLE_PIP_VERSION_CHECK=1
# Flags such as target-cpu=native would tie a wheel to this machine. Empty overrides all settings.
export CARGO_ENCODED_RUSTFLAGS=

# conda_tools NAME PACKAGE...: installs packages from conda-forge in $tools/NAME, once.
conda_tools() {
    [ -d "$tools/$1/bin" ] || micromamba create --quiet --yes -c conda-forge -p "$tools/$1" "${@:2}"
}

# build_wheel FOLDER [OPTION...]: Zig links against glibc 2.17, whatever this machine has.
build_wheel() {
    [ -d "$tools/maturin" ] || python3 -m venv "$tools/maturin"
    "$tools/maturin/bin/pip" install --quiet "maturin[zig]>=1.9.4,<2"
    rm -f "$1"/haar_rs-*.whl
    PATH=$tools/maturin/bin:$PATH maturin build --release --locked --zig \
        --compatibility manylinux2014 --out "$@"
}
