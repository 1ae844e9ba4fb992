# The published VOC baseline: a frozen ResNet-50 and an LSTM, on template captions.
# BLEU-4 0.24 on the published captions, in 20 seconds of two cores once the images are encoded (docs/results.md).
#
#   caplab train voc-lstm
data:
  dir: data/voc2012
  source: PASCAL VOC 2012, from DatasetNinja (Supervisely's layout) or as VOCdevkit/VOC2012
  style: baseline
  min_count: 1
  max_words: 30
encoder:
  name: microsoft/resnet-50
  resize: squash
  grid: 0
  standardize: false
decoder:
  name: lstm
  embedding: 256
  hidden: 512
train:
  epochs: 5
  batch: 32
  captions: 1
  learning_rate: 1e-3
  warmup: 0
  schedule: constant
  weight_decay: 0
  beta2: 0.999
  clip_norm: 5
  label_smoothing: 0
  best_by: loss
search:
  beam: 1
  max_words: 20
score:
  protocol: nltk
  splits: [val]
