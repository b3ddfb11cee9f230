"""Assemblies: sums of products of small parts, which take a large target apart."""
