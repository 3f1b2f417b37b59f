"""From the network's maps to tracked unknown objects."""
