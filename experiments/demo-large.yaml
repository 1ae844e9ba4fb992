# The larger of the demo's two models.
# Object F1 0.99 on unseen scenes.
#
#   caplab demo
extends: demo-small
encoder:
  width: 64
decoder:
  layers: 2
  width: 64
  heads: 4
train:
  learning_rate: 3e-3
