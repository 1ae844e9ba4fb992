# The published Flickr8k baseline: CLIP's image embedding and a six-layer Transformer.
# Its width, rate, batch, epochs, patience and word threshold were not published.
# It was published with CIDEr 0.61. It has been run only briefly, without CLIP's weights (docs/results.md).
#
#   caplab train flickr8k-clip
data:
  dir: data/flickr8k
  source: Flickr8k from Kaggle (adityajn105/flickr8k), a folder with Images/ and captions.txt
  min_count: 5
  max_words: 38 # 40 positions, with the start and end tokens
encoder:
  name: openai/clip-vit-base-patch32
  grid: 0
  standardize: false
decoder:
  name: transformer
  layers: 6
  width: 512
  heads: 8
  feed_forward: 2048
  activation: relu
  norm: post
  positions: sinusoidal
  tied: false
  init_range: 0.1
  dropout: 0.1
  feature_dropout: 0
train:
  epochs: 20
  batch: 32
  captions: 1
  learning_rate: 1e-4
  warmup: 0
  schedule: constant
  weight_decay: 0.01
  beta2: 0.999
  clip_norm: 1
  label_smoothing: 0
  best_by: cider
  stop_by: loss
  patience: 3
  keep_epochs: true
