# your-own with less arithmetic, for a person who waits for each round of drafting and tuning.
# docs/pretrained.md has what it saves in time, and what it costs in quality.
#
#   caplab train quick --data my-photos
extends: your-own
model:
  detail: fast
lora:
  from: answer
