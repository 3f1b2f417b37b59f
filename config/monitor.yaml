# The node's parameters, at their defaults. `cc-monitor run` and `fit` take this file as --config.
# docs/settings.md gives each one's range.
/**:
  ros__parameters:
    model: balanced       # fast, balanced, accurate, u3hs, p2f, or a model folder
    backend: auto         # or tensorrt, onnxruntime, openvino, torch
    precision: auto       # or fp32
    threads: 0            # most CPU threads for the network; 0 takes every core
    cameras: [camera]     # each name has a section like the one below

    camera:
      topic: ""           # Image or CompressedImage; empty means <name>/image_raw
      model: ""           # this camera's own fit; empty means the model above
      reliability: auto   # or reliable, best_effort
      max_rate: 0.0       # most frames scored a second; 0 is no limit
      output_scale: 1.0   # size of the published images, relative to the camera's
      stale_after: 2.0    # seconds with no scored frame before corner_case fails safe

      rotate: 0           # clockwise degrees that make the frame upright
      roi: [0.0, 0.0, 1.0, 1.0]  # x0, y0, x1, y1 as fractions; ROS wants a decimal point in all or none
      mask: ""            # a picture, black where nothing may be reported
      bit_depth: 16       # bits in use in 16-bit frames

      # These can be changed while the node runs, with `ros2 param set`.
      flag_on: [unknown_object, domain_shift, fog, low_light, overexposure, blur, noise, blockage, frozen]
      on_road_only: true        # objects count only on or next to the road
      min_area: 0               # smallest object, in camera pixels
      object_threshold: 0.0     # 0 takes the model's calibrated value
      shift_threshold: 1.0      # 0 is a typical frame, 1 the fitted threshold
      condition_threshold: 0.5
      semantic_rise: 0.5        # seconds for which one object must be tracked
      covariate_rise: 0.25      # seconds of evidence
      clear_after: 1.0          # seconds with no evidence

    # The recorder, which `record:=DIR` starts.
    record:
      directory: ""
      before: 5.0           # seconds kept before a flag rises
      after: 5.0            # and after it clears
      jpeg: false           # save raw frames as JPEG
      # topics: [/odom]     # further topics
      max_memory_mb: 1000.0
      max_disk_mb: 20000.0  # recording stops here
      delete_oldest: false  # unless this is true
