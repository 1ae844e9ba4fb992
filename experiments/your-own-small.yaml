# A small, quick model for captions of your own, starting from the weights of the run named flickr8k.
# It knows only the world of that run; your-own starts from a pretrained captioner.
#
#   caplab train your-own-small --data my-photos
extends: flickr8k
data:
  dir: data/mine
  source: your own images, in a folder with a captions.csv whose columns are image and caption
  min_count: 1
  test_share: 0
  val_share: 0.15
train:
  init: flickr8k
  epochs: 10
  batch: 16
  learning_rate: 3e-4
  average: 0
  best_by: loss
