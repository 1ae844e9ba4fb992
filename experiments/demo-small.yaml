# The smaller of the demo's two models, trained from scratch on generated scenes.
# Object F1 about 0.75 on unseen scenes.
#
#   caplab demo
data:
  dir: data/scenes
  source: generated scenes, which caplab demo draws for itself and dataset.DrawScenes writes to a folder
  max_words: 12
encoder:
  name: conv
  size: 48
  width: 32
  grid: 6
decoder:
  name: transformer
  layers: 1
  width: 32
  heads: 2
  dropout: 0
  feature_dropout: 0
train:
  epochs: 8
  learning_rate: 5e-3
  label_smoothing: 0
score:
  metrics: [quick]
