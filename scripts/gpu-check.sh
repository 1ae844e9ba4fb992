#!/usr/bin/env bash
# Checks a built caplab on a GPU: the demo, the benchmarks and a Flickr8k recipe.
#
#   scripts/gpu-check.sh CAPLAB FLICKR8K [FEATURES.npy]
#
# With FEATURES.npy, FLICKR8K needs only the captions and split lists, and the encoders are not timed.
# CAPLAB_DEVICE may name a plugin's path. Each step has LIMIT seconds, after which it prints its
# stacks and the next one starts. All output is kept in OUT.
set -uo pipefail
[ $# -ge 2 ] || { sed -n '2,8s/^# \?//p' "$0" >&2; exit 2; }
caplab=$1 data=$2 features=${3:-}
out=${OUT:-gpu-check} failed=0
export CAPLAB_DEVICE=${CAPLAB_DEVICE:-cuda} CAPLAB_RUNS=$out/runs
mkdir -p "$out"

step() {
  local name=$1 began=$SECONDS verdict=ok
  shift
  timeout -s QUIT "${LIMIT:-600}" "$caplab" "$@" >"$out/$name.txt" 2>"$out/$name.log" || { verdict="FAILED, see $out/$name.log"; failed=1; }
  echo "== $name: $verdict ($((SECONDS - began)) s)"
  cat "$out/$name.txt"
}

step demo demo
step steps bench transformer small lstm --repeats 20
step epoch bench epoch --data "$data"
step beam bench beam --images 1000
if [ -n "$features" ]; then
  step flickr8k train flickr8k --data "$data" --set "data.features=$features" --set score.metrics=quick
else
  step encoders bench siglip resnet files --images 1000 --data "$data"
  step flickr8k train flickr8k --data "$data" --set score.metrics=quick
fi
exit $failed
