# Sourced by the other scripts: creates the conda-forge environments, and builds in them.
#
#   OSGAR_ENV=cpu|cuda   the LibTorch variant (default: cuda if an NVIDIA GPU is present)
#   OSGAR_CACHE=DIR      the directory of the environments (default: ~/.cache/osgar)
#   OSGAR_JOBS=N         parallel compile jobs (default: one per core, at most one per 2 GB of RAM)

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=$(realpath -ms "${OSGAR_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/osgar}")
mkdir -p "$cache"

# Prints the path of micromamba, mamba or conda. Downloads micromamba if none is installed.
find_package_manager() {
  type -P micromamba || type -P mamba || type -P conda || {
    if [ ! -x "$cache/micromamba" ]; then
      curl -fsSL -o "$cache/micromamba.partial" \
        https://github.com/mamba-org/micromamba-releases/releases/latest/download/micromamba-linux-64 || return
      chmod +x "$cache/micromamba.partial" && mv "$cache/micromamba.partial" "$cache/micromamba"
    fi
    echo "$cache/micromamba"
  }
}

# ensure_environment FILE: prints the prefix of FILE's environment, creating it if it is missing.
# The prefix contains a hash of FILE's non-comment lines, so a change creates a new environment.
ensure_environment() {
  local file=$root/$1 prefix manager
  prefix=$cache/${1%.yml}-$(grep -v '^#' "$file" | sha256sum | cut -c1-10)
  (
    flock 9
    [ ! -e "$prefix/.complete" ] || exit 0
    echo "Creating $prefix from $1. This happens once." >&2
    manager=$(find_package_manager) && rm -rf "$prefix" &&
      CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true CONDA_OVERRIDE_CUDA=${CONDA_OVERRIDE_CUDA:-12.9} \
        "$manager" env create --prefix "$prefix" --file "$file" >&2 &&
      touch "$prefix/.complete"
  ) 9>"$prefix.lock" && echo "$prefix"
}

# Prints the prefix of the environment that OSGAR_ENV selects, creating it if it is missing.
ensure_build_environment() {
  local variant=${OSGAR_ENV:-$(nvidia-smi -L 2>/dev/null | grep -q '^GPU' && echo cuda || echo cpu)}
  case $variant in
    cpu) ensure_environment environment.yml ;;
    cuda) ensure_environment environment-cuda.yml ;;
    *) echo "error: OSGAR_ENV is \"$variant\", but must be cpu or cuda." >&2 && return 2 ;;
  esac
}

# build_preset PRESET [CMAKE_OPTION...]: updates build/, and prints nothing if it is up to date.
build_preset() (
  local preset=$1 prefix job_count
  shift
  prefix=$(ensure_build_environment) || exit
  job_count=$(awk -v core_count="$(nproc)" '/MemTotal/ { job_limit = int($2 / 2e6) + 1; print job_limit < core_count ? job_limit : core_count }' /proc/meminfo)
  export PATH=$prefix/bin:$PATH
  unset CXXFLAGS CPPFLAGS LDFLAGS # an activated environment's flags would point at other libraries
  cd "$root" && mkdir -p build
  exec 9>build/.lock >&2
  flock 9
  local configure_command=(cmake --preset "$preset" --log-level=WARNING -DCMAKE_PREFIX_PATH="$prefix"
    -DCMAKE_CXX_COMPILER="$prefix/bin/g++" "$@")
  if ! grep -qsF "=$prefix/bin/g++" build/CMakeCache.txt; then
    "${configure_command[@]}" --fresh || { rm -f build/CMakeCache.txt && exit 1; }
  elif [ $# -gt 0 ] || [ ! -e build/build.ninja ]; then
    "${configure_command[@]}" || exit
  fi
  cmake --build --preset "$preset" --parallel "${OSGAR_JOBS:-$job_count}" |
    sed -u -E '/^ninja: no work to do|Re-checking globbed/d'
)
