"""Telling shadows and pools of light from objects, by block NMF."""
