set -euo pipefail
fail() { echo "$1" >&2; exit 1; }
# ringkit is not on PyPI, where anyone could take its name: only a commit or a hash will do.
pin="${RINGKIT_INSTALL:-${PINNED:-}}"
pinned='^(ringkit(\[[a-z,]+\])? @ )?(git\+[a-z]+://[^ #]+@[0-9a-f]{40}|[a-z]+://[^ #]+\.whl#sha256=[0-9a-f]{64})$'
if [[ -z "$pin" && -n "${OWN_SOURCE:-}" ]]; then
  pin="$OWN_SOURCE"
elif [[ ! "$pin" =~ $pinned ]]; then
  fail "No pinned ringkit to install. Set the variable RINGKIT_INSTALL to git+https://HOST/PATH@FULL_COMMIT or to https://HOST/FILE.whl#sha256=HASH."
fi
command -v helm >/dev/null || fail "helm is not on PATH. Install Helm 3 or 4 in an earlier step."
python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
  fail "ringkit needs Python 3.11 or later as python3. Install it in an earlier step."
home="${AGENT_TEMPDIRECTORY:-$RUNNER_TEMP}/ringkit-$(cksum <<<"$pin" | tr ' ' -)"
if [[ ! -x "$home/path/ringkit" ]]; then
  python3 -I -m venv "$home"
  "$home/bin/pip" install --quiet --no-input --no-compile --disable-pip-version-check "$pin" ||
    fail "Could not install ringkit. Set the variable RINGKIT_INSTALL to a pin that this runner can read."
  # Only ringkit goes on PATH: later steps keep their own python and pip.
  mkdir -p "$home/path"
  ln -s ../bin/ringkit "$home/path/ringkit"
fi
if [[ -n "${RINGKIT_EXTRA:-}" ]]; then
  # ringkit is installed by now, so this fetches only what the extra adds.
  "$home/bin/pip" install --quiet --no-input --no-compile --disable-pip-version-check "ringkit[$RINGKIT_EXTRA]"
fi
if [[ -n "${GITHUB_PATH:-}" ]]; then
  echo "$home/path" >>"$GITHUB_PATH"
else
  echo "##vso[task.prependpath]$home/path"
fi
