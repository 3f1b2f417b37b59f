"""Overlays, table rows and messages, for the node and for saved runs alike."""
