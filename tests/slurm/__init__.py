"""Tests on a real Slurm, which runs in namespaces of its own."""
