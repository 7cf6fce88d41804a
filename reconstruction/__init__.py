"""Numbers only: scenes, the forward model, classifiers and the volume tracker."""
