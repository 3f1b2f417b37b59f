"""From single frames' evidence to stream-level flags and events."""
