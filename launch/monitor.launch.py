"""ros2 launch cc_monitor monitor.launch.py image_topic:=/front/image_raw rviz:=true"""

from pathlib import Path

from ament_index_python.packages import get_package_prefix, get_package_share_directory
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction
from launch_ros.actions import Node

from cc_monitor.launching import ARGUMENTS, plan
from launch import LaunchDescription

CONFIG = Path(get_package_share_directory("cc_monitor")) / "config"


def processes(context):
    given = {name: context.launch_configurations[name] for name in ARGUMENTS}
    steps = plan(given, CONFIG)
    actions = [
        Node(
            package="cc_monitor",
            executable=executable,
            namespace=given["namespace"] or None,
            parameters=[parameters],
            output="screen",
            respawn=True,
            respawn_delay=2.0,
        )
        for executable, parameters in steps.nodes.items()
    ]
    if steps.play:
        command = Path(get_package_prefix("cc_monitor")) / "lib" / "cc_monitor" / "cc-monitor"
        actions.append(ExecuteProcess(cmd=[str(command), *steps.play], output="screen"))
    if steps.rviz:
        actions.append(Node(package="rviz2", executable="rviz2", arguments=steps.rviz))
    return actions


def generate_launch_description():
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in ARGUMENTS.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=processes)])
