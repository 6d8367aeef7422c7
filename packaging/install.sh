#!/bin/sh
# Installs the kubemoor binary from a release, after checking it against the release's SHA256SUMS.
# If anything fails, a kubemoor that is already installed stays as it is.
#
#   KUBEMOOR_INSTALL_DIR   Where the binary goes. The default is ~/.local/bin.
#   KUBEMOOR_VERSION       Another version than the one that this script was released with
#   KUBEMOOR_REPOSITORY    The URL of a mirror, which has releases/download/vVERSION
set -eu

fail() {
  printf 'error: %s\nhint: %s\n' "$1" "$2" >&2
  exit 1
}

has() {
  command -v "$1" >/dev/null
}

find_target() {
  case $(uname -m) in
    x86_64 | amd64) processor=x86_64 ;;
    aarch64 | arm64) processor=aarch64 ;;
    *) fail "there is no release for the processor $(uname -m)" "build kubemoor from its source" ;;
  esac
  program=kubemoor
  case $(uname -s) in
    Linux) target=$processor-unknown-linux-gnu ;;
    Darwin) target=$processor-apple-darwin ;;
    MINGW* | MSYS* | CYGWIN*) target=$processor-pc-windows-msvc program=kubemoor.exe ;;
    *) fail "there is no release for $(uname -s)" "build kubemoor from its source" ;;
  esac
}

# Usage: download FILE
download() {
  if has curl; then
    curl --fail --silent --show-error --location --proto-redir =https \
      --connect-timeout 30 --speed-limit 1 --speed-time 60 "$release/$1" >"$scratch/$1"
  elif has wget; then
    wget -q -t 1 -T 60 -O - "$release/$1" >"$scratch/$1"
  else
    fail "neither curl nor wget is installed" "install one of them"
  fi || fail "cannot download $release/$1" "nothing was installed; check the version and the network, and try again"
}

# Usage: verify FILE
verify() {
  if has sha256sum; then
    actual=$(sha256sum <"$scratch/$1")
  elif has shasum; then
    actual=$(shasum -a 256 <"$scratch/$1")
  else
    fail "neither sha256sum nor shasum is installed, so the download cannot be checked" "install one of them"
  fi
  grep -Fqx "${actual%% *}  $1" "$scratch/SHA256SUMS" ||
    fail "$1 does not have the checksum that SHA256SUMS lists" "nothing was installed; try again, and report it if it fails again"
}

explain_path() {
  [ "$(command -v kubemoor || true)" != "$directory/kubemoor" ] || return 0
  quoted=$(printf '%s\n' "$directory" | sed "s/'/'\\\\''/g")
  echo "Your PATH does not find it yet. Run this line, and add it to your shell's start-up file:"
  printf "  export PATH='%s':\"\$PATH\"\n" "$quoted"
}

main() {
  version=${KUBEMOOR_VERSION:-@VERSION@}
  version=${version#v}
  repository=${KUBEMOOR_REPOSITORY:-@REPOSITORY@}
  case $repository in
    http://* | https://*) release=${repository%/}/releases/download/v$version ;;
    *) fail "'$repository' is not the URL of a repository" "use the install.sh of a release, or set KUBEMOOR_REPOSITORY" ;;
  esac
  find_target
  name=kubemoor-$version-$target

  directory=${KUBEMOOR_INSTALL_DIR:-${HOME:?set HOME or KUBEMOOR_INSTALL_DIR}/.local/bin}
  # The new binary is prepared beside the old one, so that one rename replaces it.
  { mkdir -p -- "$directory" && [ ! -d "$directory/$program" ] && scratch=$(mktemp -d -- "$directory/.kubemoor-XXXXXX"); } ||
    fail "cannot write $directory/$program" "set KUBEMOOR_INSTALL_DIR to a directory that you can write"
  trap 'rm -rf -- "$scratch"' EXIT
  trap 'exit 1' HUP INT TERM
  directory=$(CDPATH='' cd -- "$directory" && pwd)
  scratch=$directory/${scratch##*/}

  download SHA256SUMS
  download "$name.tar.gz"
  verify "$name.tar.gz"
  binary=$scratch/$name/bin/$program
  (cd "$scratch" && tar -xzf "$name.tar.gz" "$name/bin/$program") ||
    fail "cannot unpack $name.tar.gz" "nothing was installed; check that tar and gzip are installed and the disk is not full"
  chmod 755 "$binary"
  installed=$("$binary" --version </dev/null) ||
    fail "the new kubemoor does not run here" "nothing was installed; choose a directory that allows programs, or build from source"
  mv -f "$binary" "$directory/$program"

  printf 'Installed %s as %s\n' "$installed" "$directory/$program"
  explain_path
}

# Nothing runs before this line, so a download of this script that is cut short does nothing.
main
