"""What users build: meshes, materials, lights, cameras, animations, and a tree of nodes."""
