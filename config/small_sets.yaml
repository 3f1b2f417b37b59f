# A small stand-in for the paper's sets, from the data that models/README.md lays out.
fit: camvid/train/images
ordinary: camvid/test/images/Seq05VD_*
shifted:
  IDD: idd
  BDD night: bdd/night
  DAWN: dawn
segmentation: camvid
segmentation_split: test
anomaly: anomaly/fishyscapes_laf
max_frames: 120
max_map_frames: 30
max_sweep_frames: 12
