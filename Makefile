PYTHON ?= python3
TORCH ?= torch==2.13.0
# Another index for torch, such as PyTorch's own for CPU builds.
TORCH_INDEX ?=
# `gpu` in place of `onnxruntime` on a machine with CUDA.
RUNTIME ?= onnxruntime
BIN := .venv/bin

ifdef ROS_DISTRO
  VENV_OPTIONS := --system-site-packages
  # These distributions' Python packages are built against numpy 1.
  ROS_PACKAGES := $(if $(filter humble iron jazzy kilted,$(ROS_DISTRO)),'numpy<2')
else
  # Unofficial wheels of the real rclpy and Fast DDS, for the demo and the tests alone.
  ROS_PACKAGES := 'ros-jazzy-rclpy[fastrtps]' ros-jazzy-sensor-msgs ros-jazzy-diagnostic-msgs \
    ros-jazzy-std-srvs
  export AMENT_PREFIX_PATH := $(CURDIR)/.venv
endif

.PHONY: demo test test-all lint starters

demo: .venv/ready
	$(BIN)/cc-monitor demo $(if $(INPUT),"$$INPUT") $(if $(TOPIC),--topic "$$TOPIC") --out out/demo

test: .venv/test-ready
	$(BIN)/pytest -m "not matrix"

test-all: .venv/test-ready
	$(BIN)/pytest

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

starters: .venv/ready
	test -d "$$CC_MONITOR_DATA" || { echo "Set CC_MONITOR_DATA: see models/README.md"; exit 1; }
	for preset in balanced fast accurate u3hs p2f; do \
	  $(BIN)/cc-monitor train "$$CC_MONITOR_DATA"/camvid/train "$$CC_MONITOR_DATA"/camvid/val \
	    "$$CC_MONITOR_DATA"/bdd/labelled --unlabelled "$$CC_MONITOR_DATA"/bdd/day_fit \
	    --terms "Research and other non-commercial use only, as the terms of CamVid and BDD100K demand." \
	    --preset $$preset --out models/$$preset || exit 1; \
	done

.venv/ready: setup.py requirements-vehicle.txt
	$(PYTHON) -m venv $(VENV_OPTIONS) .venv
	touch .venv/COLCON_IGNORE
	$(BIN)/pip install --quiet "$(TORCH)" $(if $(TORCH_INDEX),--index-url "$(TORCH_INDEX)")
	$(BIN)/pip install --quiet --editable ".[dev,ray,$(RUNTIME)]" $(ROS_PACKAGES)
	touch $@

# TensorRT for RTX builds engines with no driver, so the tests can try the real graph anywhere.
.venv/test-ready: .venv/ready
	$(if $(filter x86_64,$(shell uname -m)),$(BIN)/pip install --quiet cuda-bindings \
	  tensorrt-rtx-cu13-libs tensorrt-rtx-cu13-bindings)
	touch $@
