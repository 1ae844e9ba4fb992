# The flickr8k recipe, enlarged for Flickr30k's 31,000 images.
# It has been run only on a sample of 40 images (docs/results.md).
#
#   caplab train flickr30k
extends: flickr8k
data:
  dir: data/flickr30k
  source: Flickr30k from Kaggle (hsankesara/flickr-image-dataset), a folder with the images and results.csv
  min_count: 4
  max_words: 40
decoder:
  layers: 3
  width: 384
train:
  epochs: 10
  learning_rate: 7e-4
