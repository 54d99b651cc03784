"""What a frame reads and writes on the device."""
