# shellcheck shell=bash
# Functions that the scripts share. Call them from the root of the repository.

# The scripts expect build outputs at fixed paths under target/.
export CARGO_TARGET_DIR=$PWD/target

has() {
  command -v "$1" >/dev/null
}

# Fails unless the command $4... prints a version of at least $2. $1 names the tool, and $3 says
# how to install it. These toolchains are not installed from Debian, whose versions are too old.
check_version() {
  local output found=none
  if output=$("${@:4}" 2>/dev/null) && [[ $output =~ [0-9]+(\.[0-9]+)* ]]; then
    found=${BASH_REMATCH[0]}
    printf '%s\n' "$2" "$found" | sort --check=quiet --version-sort && return
  fi
  echo "error: $1 $2 or later is required, but the PATH has $found; $3" >&2
  return 1
}

check_python() {
  check_version Python 3.15 'install it from https://www.python.org/downloads/' python3 --version
}

# $1 is java or javac.
check_java() {
  check_version Java 25 'install a JDK from https://adoptium.net/' "$1" --version
}

# Installs Debian packages. On another system it fails, and names them.
install_packages() {
  if ! has apt-get; then
    echo "error: install your system's equivalent of: $*" >&2
    return 1
  fi
  local as_root=()
  ((EUID == 0)) || as_root=(sudo)
  echo "installing $*" >&2
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

need_rust() {
  PATH=$PATH:${CARGO_HOME-$HOME/.cargo}/bin
  has cc || install_packages build-essential
  if ! has cargo; then
    has curl || install_packages curl ca-certificates
    curl --proto '=https' -fsS https://sh.rustup.rs | sh -s -- -y --no-modify-path
  fi
  check_version Rust 1.100 'run: rustup update' rustc --version
  [[ -d $(rustc --print target-libdir --target wasm32-wasip2) ]] || rustup target add wasm32-wasip2
}

# Builds each crate in the directory $1 as $2/NAME.wasm.
build_jobs() {
  local names=() manifest name
  for manifest in "$1"/*/Cargo.toml; do
    names+=("$(basename "$(dirname "$manifest")")")
  done
  cargo build --profile job --locked --target wasm32-wasip2 "${names[@]/#/--package=}"
  mkdir -p "$2"
  for name in "${names[@]}"; do
    local built=target/wasm32-wasip2/job/${name//-/_}.wasm
    cmp -s "$built" "$2/$name.wasm" || cp "$built" "$2/$name.wasm"
  done
}

# Puts Python, with the packages that scripts/requirements.txt pins, first on the PATH.
need_python() {
  local venv=$PWD/target/venv
  if ! cmp -s scripts/requirements.txt "$venv/requirements.txt"; then
    check_python
    python3 -m venv --clear "$venv"
    "$venv/bin/pip" install --quiet --requirement scripts/requirements.txt
    cp scripts/requirements.txt "$venv"
  fi
  PATH=$venv/bin:$PATH
}

# Installs the packages that package-lock.json pins, and puts their commands on the PATH.
need_node() {
  check_version Node.js 26 'install it from https://nodejs.org/' node --version
  if ! cmp -s package-lock.json node_modules/.installed; then
    npm ci --silent --no-audit --no-fund >&2
    cp package-lock.json node_modules/.installed
  fi
  PATH=$PWD/node_modules/.bin:$PATH
}

need_spark() {
  check_java java
  need_python
  SPARK_HOME=$(echo "$PWD"/target/venv/lib/python3*/site-packages/pyspark)
  export SPARK_HOME PYSPARK_PYTHON=$PWD/target/venv/bin/python
}

# Builds the project in the directory $1 as $2, with `mapwasm build`. That takes seconds, so it is
# skipped unless the project or the SDKs have changed.
build_project() {
  local copy
  copy=target/projects/$(basename "$2" .wasm)
  [[ -f $2 && -z $(find "$1" sdk/{c,js,python} wit -type f -newer "$2") ]] && return
  rm -rf "$copy" && mkdir -p target/projects && cp -R "$1" "$copy"
  target/release/mapwasm build "$copy" >&2
  mv "$copy"/*.wasm "$2"
}

need_toolchains() {
  need_python
  need_node
  if ! [[ -f $(clang --target=wasm32-wasi --print-libgcc-file-name 2>/dev/null) ]]; then
    install_packages clang lld wasi-libc libclang-rt-dev-wasm32
  fi
}

build_other_languages() {
  local language
  need_toolchains
  for language in python js c; do
    build_project sdk/$language/template target/jobs/wordcount-$language.wasm
  done
}

# Prints $1 free loopback ports.
free_ports() {
  check_python
  python3 -c '
import socket, sys
sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(int(sys.argv[1]))]
print(*(each.getsockname()[1] for each in sockets))' "$1"
}

# Waits until the command $3... succeeds. Fails and prints the log $2 if the process $1 exits first,
# or after a timeout of two minutes.
await_server() {
  local deadline=$((SECONDS + 120))
  until "${@:3}" >/dev/null 2>&1; do
    if ! kill -0 "$1" 2>/dev/null || ((SECONDS > deadline)); then
      tail -n 40 "$2" >&2
      echo "error: the server did not start" >&2
      return 1
    fi
    sleep 0.2
  done
}

# When the script exits, kills the processes or process groups $1 and removes the directory $2.
stop_at_exit() {
  # shellcheck disable=SC2064 # The arguments are out of scope when the trap runs.
  trap "kill -KILL -- $1 2>/dev/null || true; wait ${1//-/} 2>/dev/null || true; rm -rf '$2'" EXIT
}

# Downloads Hadoop into target/hadoop, and compiles the Java jobs of the tests there.
need_hadoop() {
  if ! cmp -s tests/hadoop/pom.xml target/hadoop/pom.xml; then
    check_java javac
    check_version Maven 3.10 'install it from https://maven.apache.org/' mvn --batch-mode --version
    rm -rf target/hadoop
    mvn --quiet --batch-mode --file tests/hadoop/pom.xml dependency:copy-dependencies \
      -DoutputDirectory="$PWD/target/hadoop/jars" >&2
    cp tests/hadoop/pom.xml target/hadoop
  fi
  local sources=(tests/hadoop/*.java)
  if ! cksum "${sources[@]}" | cmp -s - target/hadoop/sources; then
    check_java javac
    javac --release 25 -Xlint:all,-path,-classfile -Werror -proc:none -cp 'target/hadoop/jars/*' \
      -d target/hadoop/classes "${sources[@]}"
    cksum "${sources[@]}" >target/hadoop/sources
  fi
}

# Installs micromamba's own release as target/micromamba/bin/micromamba.
install_micromamba() {
  local platform checksum archive=target/micromamba/package.tar.bz2
  case $(uname -sm) in
    'Linux x86_64')
      platform=linux-64
      checksum=8761c382127e6363bd9e0a2451aa3ef90d071a79133f736e2f759a3bf13040dd
      ;;
    'Linux aarch64')
      platform=linux-aarch64
      checksum=e705ffeed90ce0659eb546e4b1e1028c9eaf0bc9cc854867b19ac5ce0ba5852f
      ;;
    *)
      echo "error: install micromamba or conda, or put SeaweedFS's weed on the PATH" >&2
      return 1
      ;;
  esac
  has curl || install_packages curl ca-certificates
  has bzip2 || install_packages bzip2
  local url=https://github.com/mamba-org/micromamba-releases/releases/download/2.9.0-0/micromamba-$platform.tar.bz2
  echo "installing micromamba in target/micromamba" >&2
  curl --fail --silent --show-error --location --create-dirs --output "$archive" "$url"
  if ! sha256sum --check --status <<<"$checksum  $archive"; then
    echo "error: $url does not have the SHA-256 $checksum; install micromamba yourself" >&2
    return 1
  fi
  tar -xjf "$archive" -C target/micromamba bin/micromamba
  rm "$archive"
}

# Puts SeaweedFS's `weed` on the PATH. If it is missing, installs it from conda-forge.
need_seaweedfs() {
  local installer prefix=$PWD/target/seaweedfs
  PATH=$PATH:$prefix/bin:$PWD/target/micromamba/bin
  has weed && return
  if ! installer=$(command -v micromamba || command -v mamba || command -v conda); then
    install_micromamba
    installer=micromamba
  fi
  "$installer" create --quiet --yes --prefix "$prefix" --override-channels -c conda-forge \
    seaweedfs=4.18 >&2
}
