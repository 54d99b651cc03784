"""The interface for drawing: `Renderer`, and the frames that it gives."""
