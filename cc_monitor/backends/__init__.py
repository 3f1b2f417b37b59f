"""The runtimes that execute the network, behind one interface."""
