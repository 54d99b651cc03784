"""Meshes, materials, lights, cameras and nodes: plain data, shared by every backend."""
