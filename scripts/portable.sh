# What scripts/wheel and scripts/gpu-kit share: both build for another machine. Source it after
# common.sh.
# shellcheck shell=bash

cache=${XDG_CACHE_HOME:-$HOME/.cache}/feedline
lean=$cache/lean-libraries

version_of() { "$1" -c 'import sys; print("%d.%d" % sys.version_info[:2])' 2>/dev/null; }

# find_python VERSION|PATH
find_python() {
  local wanted=$1 candidate
  if [[ $wanted == */* ]]; then
    version_of "$wanted" >/dev/null || fail "$wanted is not a Python interpreter"
    realpath --no-symlinks "$wanted"
    return
  fi
  [[ $wanted =~ ^3\.[0-9]+$ ]] || fail "--python takes a version such as 3.12, or a path"
  for candidate in "python$wanted" python3 "$(uv python find "$wanted" 2>/dev/null)" \
    "${PYENV_ROOT:-$HOME/.pyenv}/versions/$wanted".*/bin/python \
    "$HOME"/{miniforge3,miniconda3,anaconda3,micromamba}/{.,envs/*}/bin/"python$wanted"; do
    if [[ $(version_of "$candidate") == "$wanted" ]]; then
      command -v "$candidate"
      return
    fi
  done
  fail "found no Python $wanted on the PATH, nor of uv, pyenv or conda. Install one, with its" \
    "headers (\`uv python install $wanted\` does), or give --python its path."
}

# choose_python VERSION|PATH: sets $interpreter, its $version, a virtual environment of packaging
# $tools, and the $builder, a Python that has the build's requirements.
# shellcheck disable=SC2034
choose_python() {
  interpreter=$(find_python "$1")
  version=$(version_of "$interpreter")
  tools=$cache/packaging-$version
  say "Installing what $tools lacks"
  "$tools/bin/python" -m pip --version &>/dev/null || "$interpreter" -m venv --clear "$tools"
  "$tools/bin/python" -m pip install --quiet --disable-pip-version-check \
    -r <(grep -E '^(nanobind|scikit-build-core|numpy|pillow|pytest)\b' "$root/scripts/requirements.txt") \
    auditwheel patchelf wheel 'pip>=22.3'
  # With nanobind's headers at the same path as in an earlier build, ccache has the bindings.
  builder=$interpreter
  "$builder" -c 'import nanobind, scikit_build_core' 2>/dev/null || builder=$tools/bin/python
}

# CUDA 13 would drop Pascal and Volta, and the drivers before 580. Blackwell needs 12.8.
portable_cuda=12.9
# Pascal to Blackwell. Code for X.0 runs on every X.y, and the last also goes in as PTX.
portable_architectures='60-real;70-real;80-real;90-real;100-real;120'

cuda_release() { "$1" --version 2>/dev/null | grep -oP 'release \K[0-9.]+'; }

is_portable_nvcc() { [[ $(cuda_release "$1") == 12.[89] ]]; }

# Installs the compiler, the static runtime and cuobjdump, once, and prints the path of nvcc.
install_portable_cuda() {
  local prefix=$cache/cuda-$portable_cuda installer
  if [[ ! -e $prefix/complete ]]; then
    installer=$(type -P micromamba mamba conda | head -n 1)
    [[ -n $installer ]] || return 1
    say "Installing CUDA $portable_cuda in $prefix"
    rm -rf "$prefix"
    "$installer" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
      "cuda-version=$portable_cuda" cuda-nvcc-impl cuda-nvtx-dev cuda-cuobjdump >&2 || return 1
    touch "$prefix/complete"
  fi
  echo "$prefix/bin/nvcc"
}

# Has CMake compile with CUDA 12 for every GPU that it supports from Pascal on. If it cannot, it
# returns 1, and $why_no_portable_cuda says why.
# shellcheck disable=SC2034
use_portable_cuda() {
  local nvcc log
  nvcc=$(command -v "${CUDACXX:-nvcc}") || true
  if ! is_portable_nvcc "$nvcc" && ! nvcc=$(install_portable_cuda); then
    why_no_portable_cuda="there is no nvcc of CUDA 12.8 or 12.9, and none could be installed. Name"
    why_no_portable_cuda+=" one in CUDACXX, or put micromamba, mamba or conda on the PATH"
    return 1
  fi
  mkdir -p "$cache"
  if ! log=$("$nvcc" -ccbin "$CXX" -arch=sm_80 -x cu -c /dev/null -o "$cache/probe.o" 2>&1); then
    why_no_portable_cuda="$nvcc does not work with this system's compiler and C library, as it does"
    why_no_portable_cuda+=" with Debian 12's: $(grep -m 1 error <<<"$log")"
    return 1
  fi
  export CUDACXX=$nvcc CUDAHOSTCXX=$CXX CUDAARCHS=${CUDAARCHS:-$portable_architectures}
  unset CUDAToolkit_ROOT
}

# Calls apt-get or apt-cache with the distribution's source packages, and leaves the system's own
# lists alone.
with_sources() {
  local state=$lean/work/apt
  "$1" -o Dir::Etc::SourceList="$state/sources.list" -o Dir::Etc::SourceParts="$state/none" \
    -o Dir::State::Lists="$state/lists" -o Dir::Cache="$state" "${@:2}"
}

list_source_packages() {
  local state=$lean/work/apt origin
  mkdir -p "$state"/{none,lists/partial}
  for origin in Debian Ubuntu; do
    # shellcheck disable=SC2016  # These are apt's fields.
    apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' \
      'Created-By: Packages' "Origin: $origin" 'Component: main'
  done | sort -u >"$state/sources.list"
  [[ -s $state/sources.list ]] || fail "apt has no list of packages. As root, run: apt-get update"
  with_sources apt-get update -qq
}

# Unpacks the newest release of a source package that the mirror can deliver.
unpack_source() {
  local name=$1 release
  for release in $(with_sources apt-cache madison "$name" | cut -d'|' -f2 | sort -ruV); do
    if (cd "$lean/work" && with_sources apt-get source -qq --download-only "$name=$release"); then
      dpkg-source --no-check -x "$lean/work/${name}_${release#*:}.dsc" "$lean/work/$name" >/dev/null
      echo "$name $release" >>"$lean/releases"
      return
    fi
    echo "Warning: the mirror did not deliver $name $release, so its fixes are not in this build." |
      tee -a "$lean/warnings" >&2
  done
  give_up "the mirror delivered no source package of $name"
}

# build_lean FOLDER TARGET [CMAKE_OPTION...]
build_lean() {
  local build=$lean/work/build-$2 log=$lean/work/$2.log
  {
    cmake -S "$lean/work/$1" -B "$build" -G Ninja -DCMAKE_BUILD_TYPE=Release \
      -DCMAKE_C_FLAGS_RELEASE='-O2 -DNDEBUG -fPIC -fstack-protector-strong -D_FORTIFY_SOURCE=2' \
      -DCMAKE_C_FLAGS= -DCMAKE_SKIP_RPATH=ON \
      -DCMAKE_{LIBRARY,ARCHIVE}_OUTPUT_DIRECTORY="$lean/lib" "${@:3}" &&
      cmake --build "$build" --target "$2"
  } &>"$log" || fail "$2 did not build. The end of $log:"$'\n'"$(tail -n 20 "$log")"
}

build_lean_libraries() {
  # The distribution's links JBIG-KIT, which is under the GPL.
  unpack_source tiff
  build_lean tiff tiff -Djbig=OFF -Dcxx=OFF -Dtiff-{tools,tests,contrib,docs}=OFF

  # The distribution's brings two dozen libraries, for protocols that we never speak.
  # The target is named by its file, since releases of curl differ in its own name.
  unpack_source curl
  build_lean curl libcurl.so -DHTTP_ONLY=ON -DCURL_USE_OPENSSL=ON -DCURL_CA_{BUNDLE,PATH}=none \
    -DCURL_USE_{LIBPSL,LIBSSH2}=OFF -DUSE_{LIBIDN2,NGHTTP2}=OFF -DCURL_{BROTLI,ZSTD}=OFF \
    -DBUILD_{CURL_EXE,TESTING}=OFF -DENABLE_MANUAL=OFF

  # Static, since auditwheel counts on hosts to have it, and slim containers do not. With arc4random
  # it would need glibc 2.36. XML_DTD brings its limits on entities, and Debian's patches compile
  # only if that has a value, which the option does not give it.
  unpack_source expat
  build_lean expat/expat expat -DEXPAT_SHARED_LIBS=OFF -DHAVE_ARC4RANDOM{,_BUF}=OFF \
    -DEXPAT_DTD=OFF -DCMAKE_C_FLAGS=-DXML_DTD=1 -DEXPAT_BUILD_{TOOLS,EXAMPLES,TESTS,DOCS}=OFF
}

# Rebuilds three of the distribution's libraries in $lean/lib, once, and has CMake link those. The
# headers stay the system's, so our own objects are those of any other build.
use_lean_libraries() {
  command -v apt-get >/dev/null || give_up "it needs Debian or Ubuntu, whose source packages it builds"
  install_packages dpkg-dev bzip2 xz-utils
  local stamp
  stamp=$(dpkg-query -W libtiff-dev libcurl4-openssl-dev libexpat1-dev &&
    declare -f build_lean build_lean_libraries)
  if [[ $(cat "$lean/stamp" 2>/dev/null) != "$stamp" ]]; then
    say "Building libtiff, libcurl and Expat in $lean"
    rm -rf "$lean"
    list_source_packages
    build_lean_libraries
    rm -rf "$lean/work"
    echo "$stamp" >"$lean/stamp"
  elif [[ -f $lean/warnings ]]; then
    cat "$lean/warnings" >&2
    echo "Remove $lean to try again." >&2
  fi
  export CMAKE_LIBRARY_PATH=$lean/lib
}
