data:
  path: images.parquet
  model: siglip-base-patch16-224 at 128 px
out: out
summary:
  prototypes: 60
importance:
  concepts: {path: concepts.npy, names: concepts.txt}
  classes: {path: classes.npy, names: classes.txt}
  # Similar concepts leave each other little to explain, so the conditional test needs long games.
  max_steps: 1200
  repeats: 4
gates:
  must_matter:
    - {class: dress, concept: skirt, test: conditional}
