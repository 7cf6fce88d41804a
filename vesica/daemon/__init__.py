"""The shell around the monitor: settings, clock, beds and the ward."""
