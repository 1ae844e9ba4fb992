# A few dozen to a few hundred captions of your own, on the pretrained captioner.
# caplab review trains it on a GPU.
#
#   caplab train your-own --data my-photos
extends: smolvlm
data:
  test_share: 0
  val_share: 0.15
train:
  epochs: 4
  best_by: loss # CIDEr is noisy on so few images
