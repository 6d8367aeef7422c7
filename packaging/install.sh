#!/bin/sh
# Installs the kubemoor binary from a release, after checking it against the release's SHA256SUMS.
# If anything fails, a kubemoor that is already installed stays as it is.
#
#   KUBEMOOR_INSTALL_DIR   Where the binary goes. The default is ~/.local/bin.
#   KUBEMOOR_VERSION       Another version than the one that this script was released with
#   KUBEMOOR_REPOSITORY    The URL of a mirror, which has releases/download/vVERSION

# The shell reads a whole group before it runs any of it, so a script that is cut short does nothing.
{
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
    # The binary is static, so it also runs where the C library is musl.
    Linux) target=$processor-unknown-linux-gnu ;;
    Darwin)
      # Under Rosetta, uname names the emulated processor.
      [ "$(PATH=$PATH:/usr/sbin sysctl -n sysctl.proc_translated 2>/dev/null)" != 1 ] || processor=aarch64
      target=$processor-apple-darwin
      ;;
    MINGW* | MSYS* | CYGWIN*) target=$processor-pc-windows-msvc program=kubemoor.exe ;;
    *) fail "there is no release for $(uname -s)" "build kubemoor from its source" ;;
  esac
}

# Usage: download FILE
# The checksums come the same way as the binary, so neither may be redirected to a connection without TLS.
download() {
  if has curl; then
    curl --fail --silent --show-error --location --proto-redir =https \
      --connect-timeout 30 --speed-limit 1 --speed-time 60 "$release/$1" >"$scratch/$1"
  elif has wget; then
    download_with_wget "$1"
  else
    fail "neither curl nor wget is installed" "install one of them"
  fi || fail "cannot download $(printf '%s\n' "$release" | sed 's|//[^/]*@|//|')/$1" \
    "nothing was installed; check the version and the network, and that any redirect leads to https"
}

# Usage: download_with_wget FILE
# wget cannot refuse a redirect, and some builds of BusyBox check no certificate, so the log is read
# afterwards. There is no -T, on which Debian's BusyBox crashes.
download_with_wget() {
  if ! wget -S -t 1 -O - "$release/$1" >"$scratch/$1" 2>"$scratch/log"; then
    grep -E '^wget:|ERROR|failed' "$scratch/log" >&2
    return 1
  elif grep -Eiq '^ *location: *(http|ftp):' "$scratch/log"; then
    return 1
  elif grep -q 'certificate validation not implemented' "$scratch/log"; then
    fail "this wget does not check certificates" "nothing was installed; install curl, and try again"
  fi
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
  binary=$scratch/$program
  # Through stdout, because under sudo tar would give the file the owner that it has in the archive.
  (cd "$scratch" && tar -xzOf "$name.tar.gz" "$name/bin/$program") >"$binary" ||
    fail "cannot unpack $name.tar.gz" "nothing was installed; check that tar and gzip are installed and the disk is not full"
  chmod 755 "$binary"
  installed=$("$binary" --version </dev/null) ||
    fail "the new kubemoor does not run here" "nothing was installed; choose a directory that allows programs, or build from source"
  mv -f "$binary" "$directory/$program" ||
    fail "cannot replace $directory/$program" "nothing was installed; check who owns it, and on Windows end every kubemoor first"

  printf 'Installed %s as %s\n' "$installed" "$directory/$program"
  explain_path
}

main
}
