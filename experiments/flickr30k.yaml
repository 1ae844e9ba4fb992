# SigLIP and flickr8k's Transformer, enlarged for Flickr30k's 31,000 images.
# It has been run only on a sample of 40 images (docs/results.md).
#
#   caplab train flickr30k
extends: flickr8k
data:
  dir: data/flickr30k
  source: Flickr30k from Kaggle (hsankesara/flickr-image-dataset), a folder with the images and results.csv
  min_count: 4
  max_words: 40
encoder:
  name: google/siglip-base-patch16-224
  grid: 4 # a third of the cache that 7 would take
decoder:
  layers: 3
  width: 384
train:
  epochs: 10
  learning_rate: 7e-4
