"""From a file's faces to meshes."""
