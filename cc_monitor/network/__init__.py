"""The network in torch, and its export. Running an exported model imports none of this."""
