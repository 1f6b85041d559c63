"""The whole main job on real samples, with nothing to set up."""
