<?xml version="1.0"?>
<package format="3">
  <name>cc_monitor</name>
  <version>0.1.0</version>
  <description>
    Tells a vehicle when its camera sees something that its training data did not cover.
    The Python libraries come from pip: see README.md.
  </description>
  <maintainer email="maintainers@users.noreply.ccmonitor.example">cc_monitor maintainers</maintainer>
  <license file="LICENSE">Apache-2.0</license>
  <license file="models/README.md">Starter models in models/: research and other non-commercial use only</license>

  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>

  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
