"""How unusual a frame is as a whole, and in what way."""
