#!/usr/bin/env bash
# Checks a built caplab on a GPU, and ends within ten minutes with a table of what passed.
#
#   scripts/gpu-check.sh CAPLAB [FLICKR8K [FEATURES.npy]]
#
# With FEATURES.npy, FLICKR8K needs only the captions and split lists, and nothing is downloaded
# but the plugin. CAPLAB_DEVICE may name a plugin's path. A command that runs out of time prints
# its stacks. All output is kept in OUT, and BUDGET is the seconds for the whole.
# shellcheck disable=SC2317,SC2329 # the functions are called through step
set -uo pipefail
[ $# -ge 1 ] || { sed -n '2,8s/^# \?//p' "$0" >&2; exit 2; }
caplab=$1 data=${2:-} features=${3:-}
out=${OUT:-gpu-check} budget=${BUDGET:-570} gpu=${CAPLAB_DEVICE:-cuda}
mkdir -p "$out" && work=$(mktemp -d "$out/runs.XXXXXX") || exit 2
export TF_CPP_MIN_LOG_LEVEL=${TF_CPP_MIN_LOG_LEVEL:-1} # GoMLX would hide XLA's warnings
table='' failed=0 deadline=0

# run DEVICE RUNS ARGUMENT... is caplab, until the step's deadline.
run() {
  local left=$((deadline - SECONDS))
  [ "$left" -gt 0 ] && timeout -s QUIT -k 3 "$left" "$caplab" --device "$1" --runs "$work/$2" "${@:3}"
}

# step NAME SECONDS COMMAND... adds a row to the table.
step() {
  local name=$1 began=$SECONDS verdict=passed
  deadline=$((SECONDS + $2 < budget ? SECONDS + $2 : budget))
  if [ "$deadline" -le "$SECONDS" ]; then
    verdict='NOT RUN: no time was left'
  elif ! "${@:3}" >"$out/$name.txt" 2>"$out/$name.log"; then
    verdict="FAILED: see $out/$name.log"
    [ "$SECONDS" -lt "$deadline" ] || verdict="TIMED OUT: see $out/$name.log"
  fi
  [ "$verdict" = passed ] || failed=1
  echo "== $name: $verdict"
  [ "$deadline" -le "$began" ] || cat "$out/$name.txt"
  table+=$(printf '%-16s %4d s  %s' "$name" $((SECONDS - began)) "$verdict")$'\n'
}

# loss DEVICE RUNS FLAG... trains the demo for an epoch in float32, and prints its first model's validation loss.
loss() {
  run "$@" demo --precision float32 --set train.epochs=1 2>&1 | tee -a "$work/$2.log" | sed -n 's/^epoch 1\/1 val:.* loss \([0-9.]*\).*/\1/p' | sed -n 1p
  local status=${PIPESTATUS[0]}
  cat "$work/$2.log" >&2
  return "$status"
}

# agree A B succeeds if two losses are within a hundredth of each other.
agree() {
  echo "validation losses: $1 and $2"
  awk -v a="$1" -v b="$2" 'BEGIN { exit !(a > 0 && b > 0.99 * a && b < 1.01 * a) }'
}

same_loss() {
  local here
  reference=$(loss cpu cpu) && here=$(loss "$gpu" gpu) && agree "$reference" "$here"
}

two_devices() {
  local here
  here=$(loss "$gpu" two --devices 2) && agree "${reference:-0}" "$here"
}

# scenes prints the folder of the demo's images.
scenes() {
  run cpu cpu runs show demo-small --json | sed -n 's/.*"dir": "\(.*scenes.*\)".*/\1/p' | sed -n 1p
}

# visible_gpus counts those that this process may use; nvidia-smi lists them all, whatever CUDA_VISIBLE_DEVICES says.
visible_gpus() {
  if [ -n "${CUDA_VISIBLE_DEVICES+set}" ]; then
    tr ',' '\n' <<<"$CUDA_VISIBLE_DEVICES" | sed '/^-/,$d' | grep -c .
  else
    nvidia-smi --list-gpus 2>/dev/null | wc -l
  fi
}

# tuned DEVICE RUNS RECIPE tunes a tiny pretrained captioner with random weights, captions with it, and prints its last validation loss.
tuned() {
  local scenes
  scenes=$(scenes) && run "$1" "$2" train "$3" --data "$scenes" --precision float32 --set "model.name=$(dirname "$0")/tiny-captioner" \
    --set data.train_limit=32 --set data.val_limit=8 --set score.splits=val --set score.metrics=bleu1 --set train.epochs=2 >"$work/$2-$3.log" 2>&1
  local status=$?
  cat "$work/$2-$3.log" >&2
  [ "$status" = 0 ] && run "$1" "$2" caption "$3" "$scenes"/images/scene-0000?.png --best 2 >&2 &&
    sed -n 's/^epoch 2\/2 val:.* loss \([0-9.]*\).*/\1/p' "$work/$2-$3.log"
}

pretrained() {
  local recipe there here
  for recipe in your-own quick; do
    there=$(tuned cpu cpu "$recipe") && here=$(tuned "$gpu" gpu "$recipe") && agree "$there" "$here" || return
  done
}

# same_captions FLAG... has the CPU's model caption 100 scenes on each device. With --best, no caption comes from the cache.
same_captions() {
  local scenes device files=()
  scenes=$(scenes)
  for device in cpu "$gpu"; do
    files+=("$work/captions.${#files[@]}")
    run "$device" cpu caption demo-small "$scenes"/images/scene-000??.png --precision float32 --best 1 --json "$@" |
      grep '^    "caption"' >"${files[-1]}" || return
  done
  paste "${files[@]}" |
    awk -F'\t' '$1 == $2 { same++ } END { print same + 0, "of", NR, "captions are the same"; exit !(NR == 100 && same >= 98) }'
}

# A second demo loads its programs from the cache, and must learn just what the first did.
repeats() {
  run "$gpu" again demo 2>&1 | tee "$work/again.log" >&2 &&
    diff <(grep '^epoch .* val:' "$out/demo.log") <(grep '^epoch .* val:' "$work/again.log") >&2
}

step loss 200 same_loss
step captions 60 same_captions
step reranked 60 same_captions --set search.rerank=both --set "search.fit_model=$(dirname "$0")/tiny-siglip"
step demo 120 run "$gpu" demo demo
step repeats 60 repeats
step pretrained 150 pretrained
[ "$(visible_gpus)" -lt 2 ] || step two-devices 90 two_devices
step steps 120 run "$gpu" bench bench transformer small lstm --repeats 20
step beam 60 run "$gpu" bench bench beam --images 1000
if [ -n "$data" ]; then
  step epoch 120 run "$gpu" bench bench epoch --data "$data" --captions 6400
  recipe=(train flickr8k --data "$data" --set train.epochs=2 --set score.metrics=quick)
  if [ -n "$features" ]; then
    step flickr8k 120 run "$gpu" flickr8k "${recipe[@]}" --set "data.features=$features"
  else
    step flickr8k 180 run "$gpu" flickr8k "${recipe[@]}"
    step smolvlm 120 run "$gpu" bench bench vlm-caption --images 20 --repeats 1 --data "$data"
  fi
fi
printf '\n%s' "$table" | tee "$out/table.txt"
exit $failed
