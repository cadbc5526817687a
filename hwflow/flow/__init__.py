"""The order of the stages, their caching and the output folder."""
