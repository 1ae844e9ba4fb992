# The best recipe for VOC: frozen SigLIP features and a small Transformer.
# Object F1 0.83, in two minutes of two cores once the images are encoded (docs/results.md).
#
#   caplab train voc
data:
  dir: data/voc2012
  source: PASCAL VOC 2012, from DatasetNinja (Supervisely's layout) or as VOCdevkit/VOC2012
  style: fluent
encoder:
  name: google/siglip-base-patch16-224
  grid: 4
decoder:
  name: transformer
  layers: 2
  width: 128
  heads: 4
train:
  epochs: 20
score:
  protocol: nltk
  splits: [val]
