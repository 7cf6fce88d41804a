"""What a bed says and is told, as versioned JSON: the same on MQTT, on the page and in the recording."""
