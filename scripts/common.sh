# What the scripts share. Source it; it is not a program.
# shellcheck shell=bash

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=${FEEDLINE_VENV:-${XDG_CACHE_HOME:-$HOME/.cache}/feedline/venv}
python=$venv/bin/python

build_packages=(g++ cmake ninja-build ccache libtbb-dev libboost-dev libhwy-dev libjpeg-dev
  libpng-dev libdeflate-dev libwebp-dev libtiff-dev libgif-dev zlib1g-dev nlohmann-json3-dev
  libxxhash-dev libsimdjson-dev libcurl4-openssl-dev libssl-dev libexpat1-dev libcli11-dev
  libbenchmark-dev libsnappy-dev libzstd-dev libisal-dev libyaml-dev)
# Only video and audio need these.
media_packages=(pkgconf libavformat-dev libswscale-dev libsndfile1 libmpg123-0)
# Only AVIF, JPEG XL and HEIC need these. The first two bring libraries whose names have a version.
photo_packages=(libavif-bin libjxl-tools libheif1)
# shellcheck disable=SC2034  # The scripts that source this file use it.
test_packages=("${build_packages[@]}" "${media_packages[@]}" "${photo_packages[@]}" ffmpeg
  libgmock-dev libopencv-imgproc-dev python3-dev python3-venv nginx-light libnginx-mod-http-echo
  openssl)

# NVIDIA's installers leave the toolkit off the PATH.
if [[ -x /usr/local/cuda/bin/nvcc ]]; then PATH=$PATH:/usr/local/cuda/bin; fi

# Without nvcc the builds have no GPU path, and device="auto" would refuse to pass over a GPU.
if [[ -e /dev/nvidiactl && ${CUDA_VISIBLE_DEVICES-all} ]] &&
  ! command -v "${CUDACXX:-nvcc}" >/dev/null; then
  echo "${0##*/}: there is no nvcc on the PATH, so this machine's GPUs will not be used." >&2
  export CUDA_VISIBLE_DEVICES=
fi

# Left alone, CMake picks c++ and pip picks g++, which ccache takes for two compilers.
export CXX=${CXX:-c++}

say() { printf '\n== %s\n' "$*" >&2; }

fail() {
  printf '%s: %s\n' "${0##*/}" "$*" >&2
  exit 1
}

# Ends a script that cannot run here, through no fault of the project's. `step` says so.
skipped_status=77
give_up() {
  printf '%s: %s\n' "${0##*/}" "$*" >&2
  exit "$skipped_status"
}

# Installs those of the given Debian packages that are missing.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    say "This system has no apt-get. It needs its own equivalents of: $*"
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    if [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) != installed* ]]; then
      missing+=("$package")
    fi
  done
  ((${#missing[@]} > 0)) || return 0
  if ((EUID != 0)); then
    command -v sudo >/dev/null || fail "as root, run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  say "Installing with apt-get: ${missing[*]}"
  # One unreachable repository fails the update, though the others may have all that we need.
  "${as_root[@]}" apt-get update -qq || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# Makes the virtual environment satisfy requirements.txt. It lies outside the clone, so that a new
# clone need not fetch PyTorch again.
install_python_tools() {
  local wanted=$root/scripts/requirements.txt installed=$venv/feedline-requirements.txt
  if [[ -x $python ]] && cmp -s "$wanted" "$installed"; then return; fi
  say "Installing what $venv lacks of: $(grep -v '^#' "$wanted" | xargs)"
  if ! "$python" -m pip --version &>/dev/null; then
    # Debian's interpreter is the one whose headers and venv module were installed above.
    PATH=/usr/bin:$PATH python3 -m venv "$venv"
  fi
  "$python" -m pip install --quiet --no-compile --disable-pip-version-check -r "$wanted"
  cp "$wanted" "$installed"
}

# Puts SeaweedFS, the tests' S3 server, on the PATH. Debian has none, so it takes micromamba.
install_s3_server() {
  local prefix=${XDG_CACHE_HOME:-$HOME/.cache}/feedline/seaweedfs
  if ! command -v weed >/dev/null && [[ ! -x $prefix/bin/weed ]] &&
    command -v micromamba >/dev/null; then
    say "Installing SeaweedFS in $prefix"
    micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge seaweedfs ||
      say "That failed, so the S3 tests will be skipped."
  fi
  PATH=$PATH:$prefix/bin
}

# Runs a command that calls CMake, so that it compiles through ccache if there is one.
with_ccache() {
  if command -v ccache >/dev/null; then
    CMAKE_CXX_COMPILER_LAUNCHER=ccache CMAKE_CUDA_COMPILER_LAUNCHER=ccache "$@"
  else
    "$@"
  fi
}

# Warnings are errors only on request, as in CI, since each new compiler brings new ones. All builds
# must agree on it to share their objects through ccache.
werror=${FEEDLINE_WERROR:-OFF}

# configure FOLDER [CMAKE_OPTION...]
configure() {
  with_ccache cmake -S "$root" -G Ninja -DFEEDLINE_WERROR="$werror" -B "$@"
}

# The build that the tests run and the linters read.
test_build=${FEEDLINE_BUILD_DIR:-$root/build/test}
configure_test_build() {
  configure "$test_build" --preset dev -DPython_EXECUTABLE="$python"
}

# step NAME COMMAND...: a failure is kept for report_steps, so that one run shows every fault.
failed_steps=()
skipped_steps=()
step() {
  say "$1"
  local start=$SECONDS status=0
  "${@:2}" || status=$?
  case $status in
    0) ;;
    "$skipped_status") skipped_steps+=("$1") ;;
    *) failed_steps+=("$1") ;;
  esac
  echo "$1: $((SECONDS - start)) s" >&2
}

report_steps() {
  ((${#failed_steps[@]} == 0)) || fail "failed:$(printf '\n  %s' "${failed_steps[@]}")"
  if ((${#skipped_steps[@]} > 0)); then
    say "${0##*/}: the rest passed, but these were skipped:$(printf '\n  %s' "${skipped_steps[@]}")"
  else
    say "${0##*/}: all passed"
  fi
}
