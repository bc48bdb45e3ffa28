"""Implements the world of job.wit. It needs the bindings that `mapwasm build` generates."""
