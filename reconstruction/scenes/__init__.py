"""Scenes: what is measured, with which electrodes, and what varies. Each is a TOML file."""

from reconstruction.scenes.scene import Scene, built_in_scenes, load_scene

__all__ = ["Scene", "built_in_scenes", "load_scene"]
