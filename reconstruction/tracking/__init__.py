"""From a stream of frames to a volume, its interval and voids."""
