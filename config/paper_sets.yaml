# The paper's data sets in their official layouts: cc-monitor eval paper THIS_FILE --root DATA
# Fog comes from cityscapes/disparity and lostandfound/disparity, with their camera folders.
fit: cityscapes/leftImg8bit/train
ordinary: cityscapes/leftImg8bit/test
shifted:
  IDD: IDD_Segmentation/leftImg8bit
  A2D2: a2d2/camera_lidar_semantic/*/camera/cam_front_center/*.png
  ACDC: acdc/rgb_anon/*/*/*/*_rgb_anon.png
rainy: cityscapes/leftImg8bit_rain/val
segmentation: cityscapes
segmentation_split: val
anomaly: lostandfound
