"""Pretrained text models: vectors and three-way sentiment."""
