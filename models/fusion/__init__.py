"""The recipe for the network that weighs the inputs of a fusion."""
