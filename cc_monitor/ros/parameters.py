"""The node's ROS parameters, made from the settings' declaration."""

from array import array
from collections.abc import Callable
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult

from cc_monitor.errors import SettingsError
from cc_monitor.rig import Rig
from cc_monitor.settings import FlagSettings, Settings


def _plain(parameter: Any) -> Any:
    return list(parameter.value) if isinstance(parameter.value, array) else parameter.value


def _current(node: Any) -> dict[str, Any]:
    return {
        name: _plain(parameter) for name, parameter in node.get_parameters_by_prefix("").items()
    }


def _declare(node: Any, prefix: str, settings: Settings) -> None:
    for name, field in type(settings).model_fields.items():
        # Dynamic typing lets users write 1 for 1.0; the settings check the values.
        descriptor = ParameterDescriptor(
            description=field.description or "",
            dynamic_typing=True,
            read_only=name not in FlagSettings.model_fields,
        )
        if node.has_parameter(prefix + name):
            node.set_descriptor(prefix + name, descriptor)
        else:
            node.declare_parameter(prefix + name, getattr(settings, name), descriptor)


def read_rig(node: Any) -> Rig:
    """`node` must declare its overrides automatically, so that a mistyped name is noticed."""
    return Rig.from_parameters(_current(node))


def declare_rig(node: Any, on_change: Callable[[Rig], None]) -> Rig:
    rig = read_rig(node)
    _declare(node, "", rig.node)
    for name, camera in rig.cameras.items():
        _declare(node, f"{name}.", camera)

    def check(parameters: list[Any]) -> Any:
        try:
            on_change(Rig.from_parameters(_current(node) | {p.name: _plain(p) for p in parameters}))
        except SettingsError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    node.add_on_set_parameters_callback(check)
    return rig
