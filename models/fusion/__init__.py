"""The recipe for the judge that weighs the inputs of a fusion."""
