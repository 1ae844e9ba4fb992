# SigLIP and flickr8k's Transformer, enlarged for COCO's 118,000 training images.
# It has been run only on a sample of 80 images (docs/results.md); the full set needs a GPU.
#
#   caplab train coco
extends: flickr8k
data:
  dir: data/coco
  source: COCO 2017 from cocodataset.org, a folder with train2017/, val2017/ and annotations/
  min_count: 5
encoder:
  name: google/siglip-base-patch16-224
  grid: 4 # a third of the cache that 7 would take
decoder:
  layers: 4
  width: 512
  dropout: 0.1
train:
  epochs: 10
  batch: 64
  learning_rate: 5e-4
