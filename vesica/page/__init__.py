"""The bedside page: `static/` runs in the browser, and the rest serves it from the daemon."""
