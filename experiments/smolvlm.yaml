# SmolVLM-256M, a pretrained captioner, fine-tuned with LoRA on any data set.
# docs/pretrained.md has its scores and its times. With train.epochs=0 it is only scored.
#
#   caplab train smolvlm --data my-photos
model:
  name: HuggingFaceTB/SmolVLM-256M-Instruct
data:
  dir: data/mine
  source: your own images, in a folder with a captions.csv whose columns are image and caption
train:
  epochs: 2
  batch: 4
  learning_rate: 5e-4
  warmup: 0.1
  weight_decay: 0
  beta2: 0.999
  label_smoothing: 0
search:
  beam: 1
