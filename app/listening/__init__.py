"""The describer network, and the pass in which it hears a recording."""
