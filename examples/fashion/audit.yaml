data:
  path: images.parquet
  model: siglip-base-patch16-224 at 128 px
out: out
summary:
  prototypes: 60
importance:
  concepts: {path: concepts.npy, names: concepts.txt}
  classes: {path: classes.npy, names: classes.txt}
gates:
  must_matter:
    - {class: dress, concept: skirt, test: conditional}
