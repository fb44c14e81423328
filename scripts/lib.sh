# shellcheck shell=bash
# Installing and building, shared by the scripts. Sourcing it changes to the repository's root.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
tools=$PWD/.tools
PATH=$tools/bin:$PATH:/usr/sbin:/sbin # Debian keeps nginx and runc in sbin

die() {
  echo "$*" >&2
  exit 1
}

has_command() {
  command -v "$1" >/dev/null
}

# run_logged COMMAND... prints COMMAND and runs it. Both go to stderr, so stdout is free for the caller's result.
run_logged() {
  echo "+ $*" >&2
  "$@" >&2
}

run_as_root() {
  if [[ $EUID -eq 0 ]]; then
    run_logged "$@"
  elif has_command sudo; then
    run_logged sudo "$@"
  else
    die "cannot install without root or sudo: run '$*' as root, then try again"
  fi
}

detect_package_manager() {
  local manager
  for manager in apt-get dnf apk pacman brew; do
    if has_command "$manager"; then
      echo "$manager"
      return
    fi
  done
}

# The require functions only record missing packages, which install_missing_packages installs in one call.
missing_packages=

# require_package PACKAGE [MANAGER=PACKAGE...] takes Debian's name, then those of managers that differ.
require_package() {
  local package=$1 manager override
  manager=$(detect_package_manager)
  for override in "${@:2}"; do
    if [[ $override == "$manager="* ]]; then package=${override#*=}; fi
  done
  [[ "$missing_packages " == *" $package "* ]] || missing_packages+=" $package"
}

# require_program PROGRAM [PACKAGE [MANAGER=PACKAGE...]]
require_program() {
  has_command "$1" || require_package "${2:-$1}" "${@:3}"
}

install_missing_packages() {
  [[ -n $missing_packages ]] || return 0
  local names
  read -ra names <<<"$missing_packages"
  case $(detect_package_manager) in
    apt-get) run_as_root scripts/apt-install "${names[@]}" ;;
    dnf) run_as_root dnf install -y "${names[@]}" ;;
    apk) run_as_root apk add "${names[@]}" ;;
    pacman) run_as_root pacman -S --needed --noconfirm "${names[@]}" ;;
    brew) run_logged brew install "${names[@]}" ;;
    *) false ;;
  esac || die "cannot install$missing_packages: install them yourself, then try again"
  missing_packages=
  find_postgres
}

# install_conda_program PROGRAM [PACKAGE[=VERSION]] prints the path of conda-forge's build, installing it once.
# Each package has its own directory outside PATH, since it brings other programs (Valkey a redis-server).
install_conda_program() {
  local package=${2:-$1}
  local prefix=$tools/${package/=/-}
  if [[ ! -x $prefix/bin/$1 ]]; then
    has_command micromamba || die "cannot install $package from conda-forge: install micromamba, then try again"
    run_logged micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$package" ||
      die "cannot install $package from conda-forge"
  fi
  echo "$prefix/bin/$1"
}

# require_conda_program PROGRAM [PACKAGE[=VERSION]] puts conda-forge's PROGRAM on PATH at once, unless one is there.
require_conda_program() {
  has_command "$1" && return
  local program
  program=$(install_conda_program "$@") || exit
  mkdir -p "$tools/bin"
  ln -sf "$program" "$tools/bin/$1"
}

# install_go_program PACKAGE VERSION prints the path of a Go program, building it once.
install_go_program() {
  local name=${1##*/}
  local directory=$tools/$name-$2
  [[ -x $directory/$name ]] || run_logged env GOBIN="$directory" go install "$1@$2" || die "cannot build $1@$2"
  echo "$directory/$name"
}

find_redis_server() {
  command -v redis-server || command -v valkey-server
}

require_redis() {
  find_redis_server >/dev/null || require_package redis-server dnf=redis apk=redis pacman=valkey brew=redis
}

# What scripts/own-podman uses. Containers are tested on Linux only.
require_podman() {
  [[ $OSTYPE == linux* ]] || return 0
  require_program runc
  require_program podman
  [[ -x /usr/libexec/podman/catatonit ]] || require_program catatonit
  if ! has_command busybox || ldd "$(command -v busybox)" &>/dev/null; then
    require_package busybox-static dnf=busybox pacman=busybox
  fi
}

# Debian keeps the server's programs off PATH.
find_postgres() {
  local debian
  debian=$(compgen -G '/usr/lib/postgresql/*/bin/initdb' | sort -V | tail -n 1) || return 0
  has_command initdb || PATH=$PATH:${debian%/*}
}

require_postgres() {
  find_postgres
  has_command initdb || require_package postgresql dnf=postgresql-server
}

# The race detector needs cgo.
require_c_compiler() {
  require_program cc gcc
}

require_interpreters() {
  require_program node nodejs brew=node
  require_program npm npm brew=node
  require_program python3 python3 pacman=python
}

require_bench_programs() {
  require_redis
  require_postgres
  require_podman
  require_conda_program rclone
  require_interpreters
  require_program wrk
  require_program parallel
}

# One line for each program that the tests run.
require_test_programs() {
  require_redis
  require_postgres
  require_podman
  require_conda_program rclone
  require_c_compiler
  require_program redis-sentinel redis-sentinel dnf=redis apk=redis pacman=valkey brew=redis
  require_program nginx nginx-light dnf=nginx apk=nginx pacman=nginx brew=nginx
  require_program jq jq
  require_interpreters
  require_program chromium
  require_program promtool prometheus
  [[ $OSTYPE != linux* ]] || require_program unshare util-linux
  [[ $OSTYPE != linux* ]] || require_program nsenter util-linux
}

require_go() {
  has_command go || die "cannot find go: install Go $(sed -n 's/^go //p' go.mod) or later, then try again"
}

build_workaholic() {
  require_go
  run_logged env CGO_ENABLED=0 go build -o bin/workaholic .
}
